"""Long chains of operators, against the same steps taken on plain arrays of values."""

import operator
import pickle

import numpy as np
import oracle
import pytest
from solids import assert_sound

import metaballs as mb
from metaballs import limits

STEPS = {
    operator.or_: np.maximum,
    operator.sub: np.subtract,
    operator.add: np.add,
    operator.and_: np.minimum,
}


def history(seed, length, points):
    random, dim = np.random.default_rng(seed), points.shape[-1]
    field = mb.ball([4] * dim, 2)
    values = oracle.value(field, points)
    for n in range(length):
        step = [*STEPS][3 if n % 41 == 20 else n % 2 if seed % 2 else random.integers(3)]
        here = random.uniform(0, 8, dim)
        other = mb.ball(here, 5 if step is operator.and_ else random.uniform(0.3, 0.9))
        field, values = step(field, other), STEPS[step](values, oracle.value(other, points))
    return field, values


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("length", [17, 45, 600])
def test_hundreds_of_steps_give_the_values_of_each_in_turn(seed, length):
    dim = 2 + seed // 2
    points = np.indices([17] * dim).reshape(dim, -1).T / 2
    field, values = history(seed, length, points)
    assert field(points) == pytest.approx(values, abs=3e-3)
    assert field.sample(17, ([0] * dim, [8] * dim)).ravel() == pytest.approx(values, abs=3e-3)
    assert (-field)(points) == pytest.approx(-values, abs=3e-3)
    assert pickle.loads(pickle.dumps(field)).grouping == field.moved([1] * dim).grouping


def test_a_long_history_meshes_draws_and_is_stored(tmp_path):
    points = np.random.default_rng(0).uniform(0, 8, (500, 3))
    field, values = history(1, 100, points)
    mesh = mb.mesh(field, 0.1)
    assert_sound(mesh)
    assert np.median(field(mesh.vertices)) == pytest.approx(1, abs=0.02)
    assert np.asarray(mb.render(field, size=32))[..., 3].any()
    mb.Scene(field).save(tmp_path / "a.toml")
    assert mb.Scene.load(tmp_path / "a.toml").field(points) == pytest.approx(values, abs=3e-3)


@pytest.mark.parametrize("step", [operator.add, operator.or_])
def test_a_chain_is_put_together_once_and_leaves_its_links_as_they_were(step):
    field, kept = mb.ball((0, 0)), {}
    for n in range(1, 3000):
        field = step(
            field, mb.ball((5 * n, 0), color="red" if n == 7 else None, attributes={"n": n})
        )
        kept[n] = field
    assert "centers" not in vars(field)
    assert field.attributes["n"].tolist() == [*range(3000)]
    assert (field.colors[:, 0] == 1).nonzero()[0].tolist() == [7]
    assert (len(kept[99]), len(kept[99] + kept[199])) == (100, 300)
    with pytest.raises(ValueError, match="a 2D field with a 3D one"):
        step(kept[500], mb.ball((0, 0, 0)))


def test_the_limit_on_balls_holds_for_a_sum(monkeypatch):
    monkeypatch.setattr(limits, "ROWS", limits.ROWS._replace(most=150))
    hundred = mb.Field(np.zeros((100, 2)))
    with pytest.raises(ValueError, match="has 200 rows, and the limit is 150"):
        hundred + hundred


def test_a_history_of_every_operator_waits_until_it_is_used():
    field, window = mb.ball((0, 0), color="red"), mb.ball((0, 0), 40)
    for n in range(200):
        before = field
        field = ((field | mb.ball((n, 0))) - mb.ball((n, 9))) & window
    assert "centers" not in vars(before)
    assert len(field) == 601

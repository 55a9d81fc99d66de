import numpy as np
import pytest

import metaballs as mb


@pytest.mark.parametrize("dim", [2, 3])
def test_a_survey_of_several_runs_agrees_with_numpy(dim):
    random, count = np.random.default_rng(dim), 150_000
    centers, strengths = random.normal(0, 50, (count, dim)), random.choice([-1, 0, 2], count)
    radii = random.lognormal(0, 0.5, count)
    survey = mb.Field(centers, radii, strengths=strengths, reach=2).survey
    supports, positive = 2 * radii[strengths != 0], strengths > 0
    lows, highs = (centers[positive] + side * radii[positive, None] for side in (-2, 2))
    assert survey.box[:, :dim] == pytest.approx(np.array([lows.min(0), highs.max(0)]), rel=1e-4)
    assert survey.typical_support**dim == pytest.approx((supports**dim).sum() / count, rel=1e-4)
    assert survey.squared_supports == pytest.approx((supports**2).sum(), rel=1e-4)
    ends = survey.least_support, survey.greatest_support
    assert ends == pytest.approx((supports.min(), supports.max()), rel=1e-4)
    assert survey.mean_weight / survey.least_weight == pytest.approx(-0.5, rel=0.05)
    assert survey.live == len(supports)


def test_a_long_array_is_checked_to_its_end_and_again_once_it_may_have_changed():
    centers = np.zeros((50_000, 3))
    centers.setflags(write=False)
    mb.Field(centers)
    centers.setflags(write=True)
    centers[-1, 2] = np.nan
    centers.setflags(write=False)
    with pytest.raises(ValueError, match=r"centers\[49999, 2\] is nan"):
        mb.Field(centers)

"""No launch may come near a display driver's watchdog. Time is simulated here."""

import numpy as np
import pytest

from metaballs.gpu import pacing
from metaballs.gpu.pacing import PHASE, item_of, paced, phases_for

WIDTH, HEIGHT = 2048, 1024
"""A row is a whole number of groups, and so is a stretch: the worst case for sampling."""


def launches(monkeypatch, costs, most=10**6):
    """The items of each launch, where each item costs so many seconds."""
    clock, count, made = [0.0], len(costs), []
    monkeypatch.setattr(pacing, "perf_counter", lambda: clock[0])
    for first, taken in paced(phases_for(count), most, lambda: None):
        items = item_of(np.arange(taken * PHASE), count, first, taken)
        made.append(items[items < count])
        clock[0] += costs[made[-1]].sum()
    return made


@pytest.mark.parametrize("count", [1, 129, PHASE, PHASE + 1, 777_777])
@pytest.mark.parametrize("cost", [0, 1e-6, 1])
def test_each_item_is_run_once(monkeypatch, count, cost):
    items = np.concatenate(launches(monkeypatch, np.full(count, cost)))
    assert np.array_equal(np.sort(items), np.arange(count))


def test_a_light_frame_takes_three_launches(monkeypatch):
    assert len(launches(monkeypatch, np.zeros(3840 * 2160))) == 3


def test_a_launch_takes_no_more_than_the_device_allows(monkeypatch):
    assert max(map(len, launches(monkeypatch, np.zeros(2**20), most=8))) == 8 * PHASE


@pytest.mark.parametrize("seed", range(12))
def test_a_frame_of_twenty_seconds_spent_in_one_spot_has_no_launch_over_two(monkeypatch, seed):
    random, (y, x) = np.random.default_rng(seed), np.ogrid[:HEIGHT, :WIDTH]
    (left, top), radius = random.uniform(0.2, 0.8, 2) * (WIDTH, HEIGHT), random.uniform(150, 600)
    spot = (np.hypot(x - left, y - top) < radius).ravel()
    costs = spot * (20 / spot.sum())
    assert max(costs[items].sum() for items in launches(monkeypatch, costs)) < 2


def test_a_device_runs_each_item_once_however_it_is_paced(device, monkeypatch):
    from metaballs.gpu.buffers import Buffer
    from metaballs.gpu.launching import kernel

    @kernel
    def count(item, counts):
        counts[item] += 1

    counts, items = Buffer((300_000,), np.int32), 250_001
    for seconds in 1e-9, 1e9:
        monkeypatch.setattr(pacing, "_SECONDS", seconds)
        count(items, counts)
    assert np.array_equal(counts.read(), 2 * (np.arange(300_000) < items))

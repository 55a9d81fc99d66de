import inspect
import os
import subprocess
import sys

import numpy as np
import pytest

import metaballs as mb
from metaballs.formulas import ops
from metaballs.formulas.ops import exp, floor, halvings, rsqrt, where
from metaballs.formulas.ranges import clamp


def applied(function, numbers):
    from metaballs.gpu.binder import bound
    from metaballs.gpu.buffers import Buffer
    from metaballs.gpu.launching import kernel
    from metaballs.gpu.tracer import Fixed

    @kernel
    def each(item, formula, numbers, out):
        out[item] = formula(numbers[item])

    out = Buffer(numbers.shape)
    each(len(numbers), Fixed(bound(function)), numbers, out)
    return out.read()


def test_the_gpu_supplies_every_operation(device):
    from metaballs.gpu.values import SUPPLIED

    functions = inspect.getmembers(ops, inspect.isfunction)
    assert {function for name, function in functions if name != "__annotate__"} <= SUPPLIED.keys()


def helper(x):
    total = 0
    total += exp(-x) + halvings(x) * rsqrt(x)
    return total - floor(x) ** 2


def test_a_function_and_all_that_it_calls_agree_with_numpy(device):
    def formula(x):
        chosen = where(~(x > 2) & (x > 1) | (x == 3), 1, 0)
        chosen = chosen + abs(1 - x) / 3
        return chosen + clamp(helper(x), -4, 4)

    numbers = np.arange(1, 40) / 8
    assert applied(formula, numbers) == pytest.approx(formula(numbers), abs=1e-5)


@pytest.mark.parametrize(
    ("formula", "message"),
    [(lambda x: x if x > 0 else -x, "cannot branch"), (lambda x: np.sin(x), "ufunc")],
)
def test_what_the_gpu_cannot_follow_is_an_error(device, formula, message):
    with pytest.raises(Exception, match=message):
        applied(formula, np.ones(3))


def test_an_array_too_large_to_address_is_refused(device):
    from metaballs.gpu.buffers import Buffer

    with pytest.raises(ValueError, match="smaller size"):
        Buffer((30_000, 30_000))


def test_an_unknown_device_is_refused():
    with pytest.raises(ValueError, match="cpu, gpu, cuda, metal, vulkan, not 'opencl'"):
        mb.render(mb.ball((0, 0), 1), device="opencl")


def test_an_absent_device_says_what_it_needs(device):
    absent, needs = ("cuda", "NVIDIA") if sys.platform == "darwin" else ("metal", "Mac")
    with pytest.raises(OSError, match=f"'{absent}' was not found.*{needs}"):
        mb.render(mb.ball((0, 0), 1), device=absent)


def test_a_forked_process_is_refused_and_does_not_hang(device, monkeypatch):
    monkeypatch.setattr(os, "getpid", os.getppid)
    with pytest.raises(OSError, match="spawn"):
        mb.render(mb.ball((0, 0), 1), device=device)


def test_the_cpu_imports_none_of_it_and_the_gpu_starts_in_silence(device):
    script = f"""
import sys, metaballs as mb
mb.render(mb.ball((0, 0), 1))
assert not [name for name in sys.modules if "quadrants" in name or "metaballs.gpu" in name]
mb.render(mb.ball((0, 0), 1), device={device!r})"""
    own = {k: v for k, v in os.environ.items() if "QUADRANTS" not in k}
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, env=own)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")

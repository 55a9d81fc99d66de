"""Which back end `"gpu"` takes. Each case needs a process of its own."""

import os
import shutil
import subprocess
import sys

import pytest

from metaballs.gpu.drivers import has_vulkan_card

ASK = """
import sys
from metaballs.gpu.devices import start
for name in sys.argv[1:]:
    try:
        print(start(name))
    except OSError as error:
        print(error)
"""
CARDLESS_DRIVER = 'extern "C" int cuInit(unsigned) { return 100; }'


@pytest.fixture
def answers(device, tmp_path):
    """With a CUDA driver that finds no card, under these names."""
    if device != "vulkan" or has_vulkan_card() or not shutil.which("c++"):
        pytest.skip("this needs a C++ compiler, and a machine with only software Vulkan")

    def ask(names, *devices):
        for name in names:
            build = ["c++", "-shared", "-fPIC", "-xc++", "-", "-o", tmp_path / name]
            subprocess.run(build, input=CARDLESS_DRIVER, text=True, check=True)
        environment = os.environ | {"LD_LIBRARY_PATH": str(tmp_path)}
        command = [sys.executable, "-c", ASK, *devices]
        return subprocess.check_output(command, env=environment, text=True).splitlines()

    return ask


def test_a_driver_with_no_card_is_passed_over_and_software_is_taken_only_by_name(answers):
    refusal, chosen = answers(["libcuda.so", "libcuda.so.1"], "gpu", "vulkan")
    assert "cuda has a driver but no card" in refusal
    assert "vulkan has only a software driver" in refusal
    assert chosen == "vulkan"


def test_a_driver_under_the_name_that_wsl_gives_it_says_what_to_set(answers):
    (refusal,) = answers(["libcuda.so.1"], "cuda")
    assert "set LD_LIBRARY_PATH" in refusal
    assert "/usr/lib/wsl/lib" in refusal

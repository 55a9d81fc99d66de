import pytest


@pytest.fixture(scope="session")
def device():
    """The best GPU here. Under CI that is Mesa's software Vulkan."""
    from metaballs.gpu.devices import start

    for name in ("gpu", "vulkan"):
        try:
            return start(name)
        except (ImportError, OSError) as error:
            reason = str(error)
    pytest.skip(reason)

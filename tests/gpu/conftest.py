import pytest


@pytest.fixture(scope="session")
def device():
    """The best GPU here. Under CI that is Mesa's software Vulkan."""
    from metaballs.gpu.devices import start

    try:
        return start("gpu")
    except (ImportError, OSError) as error:
        pytest.skip(str(error))

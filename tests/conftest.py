"""Keeps the tests away from the user's keys, endpoints and cache, and offers each sandbox back end."""

import os
import re
from pathlib import Path

import pytest

# Done on import, since importing `schemes` already fixes where compiled kernels go.
_SERVICE_SETTING = re.compile(
    r"^(OPENAI|ANTHROPIC|GEMINI|AZURE_OPENAI|CLAUDE|CODEX|AUTOMARK(?!_BASE_IMAGE|_TEST_))_|(API_KEY|API_BASE|BASE_URL|_TOKEN)$"
)
for _name in list(filter(_SERVICE_SETTING.search, os.environ)):
    del os.environ[_name]
os.environ["AUTOMARK_CACHE"] = str(Path(__file__).parents[1] / ".pytest_cache" / "automark")
os.environ["HF_HUB_DISABLE_IMPLICIT_TOKEN"] = "1"


def pytest_collection_modifyitems(items):
    """The quick files go last, so that no core idles while another ends a long one."""
    items.sort(key=lambda item: item.nodeid.startswith("tests/schemes") and item.path.stem != "test_planting")


def _unavailable(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session", params=["cpu", "cuda"])
def device(request):
    """Each kind of device that this machine has. `pytest -k cuda` runs the tests of the GPU paths alone."""
    import torch

    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("There is no GPU.")
    return request.param


@pytest.fixture(scope="session")
def backend_named():
    """Gives a prepared back end by name. Without it the test is skipped, or fails in CI."""
    from sandbox import choose_backend, why_unavailable

    prepared = {}

    def get(name):
        if name not in prepared:
            if problem := why_unavailable(name):
                _unavailable(problem)
            prepared[name] = choose_backend(name)
        prepared[name].prepare()
        return prepared[name]

    return get


@pytest.fixture(scope="session", params=["docker", "bubblewrap"])
def backend(request, backend_named):
    return backend_named(request.param)


@pytest.fixture(scope="session")
def bubblewrap(backend_named):
    """For slow tests that need a sandbox, but not each kind."""
    return backend_named("bubblewrap")

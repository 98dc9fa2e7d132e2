import uuid

import pytest

from sandbox import Workers


@pytest.fixture
def label():
    return f"test-{uuid.uuid4().hex}"


@pytest.fixture(params=["docker", "bubblewrap", "plain"])
def any_backend(request, backend_named):
    return None if request.param == "plain" else backend_named(request.param)


@pytest.fixture
def any_workers(any_backend, label):
    return Workers(any_backend, label, trust=any_backend is None)

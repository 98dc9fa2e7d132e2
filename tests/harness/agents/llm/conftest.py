import pytest

from tests.harness.agents.llm.rig import Rig
from tests.harness.llm.fixtures import loopback_only, new_account, serve  # noqa: F401


@pytest.fixture
def rig(bubblewrap, new_account, tmp_path_factory):  # noqa: F811
    return lambda backend=bubblewrap, **caps: Rig(backend, new_account(**caps), tmp_path_factory.mktemp("rig"))

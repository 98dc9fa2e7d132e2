from tests.harness.llm.fixtures import loopback_only, new_account, serve  # noqa: F401

import pytest
import torch


@pytest.fixture(autouse=True)
def one_thread():
    """The tensors here are small, and on a busy machine torch's threads mostly wait for one another."""
    usual = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(usual)

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from harness.store import Store
from harness.store.models import Campaign
from tests.harness.accounts import open_account


def test_writers_with_connections_of_their_own_lose_no_update(location):
    """Two stores share no lock in this process, as two machines would not."""
    both_have_read = threading.Barrier(2)

    def add_a_token(store):
        with store.write() as session:
            campaign = session.get_one(Campaign, 1)
            with suppress(threading.BrokenBarrierError):
                both_have_read.wait(0.5)
            campaign.tokens += 1

    with Store(location, create=True) as one, Store(location) as other, ThreadPoolExecutor(2) as threads:
        open_account(one)
        list(threads.map(add_a_token, [one, other]))
        with one.read() as session:
            assert session.get_one(Campaign, 1).tokens == 2

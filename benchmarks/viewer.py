"""How long each page takes with 10,000 submissions and a 50 MB transcript: python -m benchmarks.viewer

The peer is what `automark leaderboard` does, which is to read and rank the campaign afresh.
"""

import argparse
import gc
import statistics
import tempfile
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from harness.results.leaderboard import Leaderboard
from harness.results.review import paired_history
from harness.store import Store, queries
from harness.store.models import Agent
from tests.harness.viewer.example import code, evaluation, large_campaign, submit
from tests.harness.viewer.serving import get, serving

ROUNDS = 3
LIMIT_MS = 300


def timed(work: Callable[[], object]) -> tuple[float, float]:
    """Milliseconds on the clock, and of this process, which holds the server."""
    clock, cpu = time.perf_counter(), time.process_time()
    work()
    return 1e3 * (time.perf_counter() - clock), 1e3 * (time.process_time() - cpu)


def fetch(url: str) -> None:
    assert get(url)[0] == 200, url


def rank_afresh(store: Store) -> None:
    with store.read() as session:
        Leaderboard(paired_history(session, queries.seen_by(1))).places()


def add_result(store: Store, agent_id: int) -> None:
    with store.write() as session:
        agent = session.get_one(Agent, agent_id)
        submit(session, agent.lineup.campaign, agent, code("new", time.time_ns()), evaluation(50, 5.0))


def measure(store: Store, agent: int, submissions: int) -> None:
    gc.set_threshold(50_000)  # As the command line sets it.
    peer = timed(partial(rank_afresh, store))[1]
    print(f"The peer takes {peer:,.0f} ms of CPU.")
    paths = [
        "",
        "history/1",
        "report/1",
        "leaderboard/1",
        "leaderboard/1?rates=guaranteed&sort=paraphrase&page=50",
        "compare/1",
        "agents/1",
        f"submission/{submissions}",
        f"agent/{agent}",
        f"agent/{agent}?page=200",
        f"agent/{agent}?q=candidates",
        f"agent/{agent}?q=nowhere+to+be+found",
        "components",
    ]
    start, slowest = time.process_time(), 0.0
    with serving(store) as url:
        print(f"The server starts in {time.process_time() - start:.1f} s of CPU.")
        fetch(f"{url}/")
        print(f"Its first page comes after {time.process_time() - start:.1f} s.")
        while "still being read" in get(f"{url}/")[1]:
            time.sleep(2)  # As an open page does.
        print(f"It says who leads after {time.process_time() - start:.1f} s.")
        for thread in threading.enumerate():
            if thread.name == "warm-up":
                thread.join()
        print(f"It has read the results under every rule after {time.process_time() - start:.1f} s.\n")
        gc.freeze()
        print(f"{'Milliseconds, on the clock and of CPU':58}{'after a new result':>20}{'again':>14}{'peer / CPU':>12}")
        for path in paths:
            add_result(store, agent)
            first, *rest = (timed(partial(fetch, f"{url}/{path}")) for _ in range(1 + ROUNDS))
            again = [statistics.median(times) for times in zip(*rest, strict=True)]
            slowest = max(slowest, first[0], again[0])
            print(f"/{path:57}{first[0]:13.0f}{first[1]:7.0f}{again[0]:7.0f}{again[1]:7.0f}{peer / again[1]:11.1f}×")
    print(f"\nThe slowest answer took {slowest:.0f} ms on the clock; the target is {LIMIT_MS}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--submissions", type=int, default=10_000)
    parser.add_argument("--megabytes", type=float, default=50)
    parser.add_argument("--db", type=Path, help="Keep the invented campaign here, or use the one kept before.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        file = options.db or Path(folder, "results.db")
        kept = file.exists()
        with Store(file, create=True) as store:
            if not kept:
                large_campaign(store, options.submissions, options.megabytes * 1e6)
            with store.read() as session:
                if queries.find_campaign(session, 1).label != "large":
                    parser.error(f"{file} holds real results, and the benchmark would add invented ones.")
            measure(store, options.submissions, options.submissions)


if __name__ == "__main__":
    main()

"""Holds the rematch, once every line-up has finished."""

import time
from dataclasses import replace

from harness.campaign.queue import add_stage
from harness.campaign.run import Run
from harness.cancellation import CapReached, Paused
from harness.results.leaderboard import Leaderboard
from harness.results.rematch import contenders, latest_rematch, rematch_row
from harness.results.review import paired_history
from harness.store.queries import seen_by
from harness.store.specs import spec_of


def hold_rematch(run: Run) -> None:
    """Measure the front again, unless that is done. The campaign is over, so it does not wait at a cap."""
    with run.store.read() as session:
        board = Leaderboard(paired_history(session, seen_by(run.campaign_id)))
        ids = [entry.id for entry in contenders(board, run.plan.profile.rematch_schemes)]
        if set(ids) <= latest_rematch(session, run.campaign_id).keys():
            return
    run.operator.say(f"Measuring {', '.join(f'#{id}' for id in ids)} again, on fresh prompts and keys.")
    run.payer.set(replace(run.account(run.cancellation), wait_at_cap=False))
    started = time.monotonic()
    try:
        found = run.grader.rematch([spec_of(run.store, id) for id in ids])
    except (Paused, CapReached) as cap:
        run.cancellation.check()
        run.operator.say(f"There is no budget for that. {cap} To have it, raise the cap and `automark resume`.")
        return
    finally:
        run.end_tasks()
    run.cancellation.check()  # Shutting down kills workers, and that must not count against their scheme.
    with run.store.write() as session:
        for id, own in zip(ids, found, strict=True):
            add_stage(session, run, id, rematch_row(own, ids, (time.monotonic() - started) / len(ids)))

"""The search loop. It remembers nothing but the line-up's history, so a fresh or resumed agent needs nothing else."""

import json
from dataclasses import replace
from random import Random

from harness.agents.base import AgentContext, Ending
from harness.agents.search import writing
from harness.agents.search.designs import Design
from harness.agents.search.explaining import validity
from harness.agents.search.screening import Screening
from harness.agents.search.worth import Worth
from harness.endpoint.archive import NOTES, VALIDITY, Upload, pack
from harness.endpoint.client import Client
from harness.results.entries import Entry
from harness.results.leaderboard import Leaderboard
from harness.store.states import PENDING, Role, Status
from schemes.spec import read_spec

# The points of the metric that ranks that a submission would give for one of the second. Taking these in turn spreads
# the submissions along the Pareto front.
PRICES = (2, 0.3, 6, 0, 1)
MOST_SETBACKS = 3  # Rounds in which nothing got into the queue.


class SearchAgent:
    """Recombines the library's components, with no language model. It is the control that one must beat."""

    def run(self, context: AgentContext) -> Ending:
        return _Search(context).run()


class _Search:
    def __init__(self, context: AgentContext) -> None:
        self._context = context
        self._client = Client(context.endpoint.path)
        self._designs: dict[int, Design | None] = {}  # By submission; None for code.
        self._passed_over: set[Design] = set()

    def run(self) -> Ending:
        setbacks = 0
        while True:
            history = [
                self._verdict(entry.id) if entry.status in PENDING else entry
                for entry in map(Entry.from_json, self._client.ask("/history"))
            ]
            if self._context.account.left().submissions < 1:
                return Ending.SUBMITTED
            if setbacks == MOST_SETBACKS:
                return Ending.EXHAUSTED
            upload = self._propose(history)
            if not (upload and self._submit(upload, len(history))):
                setbacks += 1

    def _propose(self, history: list[Entry]) -> Upload | None:
        results = {
            design: entry for entry in history if entry.status != Status.FAULT and (design := self._design(entry))
        }
        context, facts = self._context, self._context.facts
        random = Random(json.dumps([facts.lineup, facts.number, [entry.to_json() for entry in history]]))
        price = PRICES[sum(entry.role == Role.SUBMISSION for entry in history) % len(PRICES)]
        worth, profile = Worth(facts.objective, facts.aims, price), facts.profile
        screening = Screening(context.trials, worth, context.cancellation.check)
        tried = results.keys() | self._passed_over
        winner = screening.run(self._parents(results), tried, profile.search_designs, profile.model_schemes, random)
        self._passed_over.update(screening.passed_over)
        context.transcript.append("note", writing.summary(screening, winner), {"designs": len(screening.origins)})
        if not winner:
            return None
        return Upload(
            winner.design.spec(name=winner.design.name, multiplier=winner.multiplier),
            writing.notes(screening, winner),
            validity(winner.design, winner.multiplier),
        )

    def _parents(self, results: dict[Design, Entry]) -> dict[Design, str]:
        """The Pareto front, and the scheme that the researcher asked to start from."""
        front = Leaderboard(results.values()).front
        parents = {design: f"#{entry.id} ({entry.name})" for design, entry in results.items() if entry in front}
        start = self._context.facts.start_from
        if start and not (spec := read_spec(self._context.workspace / start)).has_code:
            parents.setdefault(Design.of_spec(spec), "the starting scheme")
        return parents

    def _verdict(self, id: int) -> Entry:
        return Entry.from_json(self._client.verdict(id))

    def _design(self, entry: Entry) -> Design | None:
        if entry.id not in self._designs:
            spec = self._client.scheme(entry.id)
            self._designs[entry.id] = None if spec.has_code else Design.of_spec(spec)
        return self._designs[entry.id]

    def _submit(self, upload: Upload, number: int) -> bool:
        # Only this agent ever writes in a search's workspace, so there are no links to fear.
        folder = self._context.workspace / f"{number:03}-{upload.spec.name[:100].replace(' ', '')}"
        prose = {NOTES: upload.notes.encode(), VALIDITY: upload.validity.encode()}
        replace(upload.spec, files={**upload.spec.files, **prose}).write(folder)
        transcript = self._context.transcript
        transcript.append("reply", upload.notes)
        transcript.append("command", f"automark submit {folder.name}")
        receipt = self._client.ask("/submit", pack(upload))
        if receipt["outcome"] != "queued":
            self._passed_over.add(Design.of_spec(upload.spec))
            transcript.append("output", f"Not accepted: {receipt['outcome']}. {receipt.get('message', '')}")
            return False
        transcript.append("output", self._verdict(receipt["id"]).one_line())
        return True

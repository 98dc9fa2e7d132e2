"""The search loop. It remembers nothing but the line-up's history, so a fresh or resumed agent needs nothing else."""

import json
from dataclasses import replace
from random import Random

import numpy as np

from harness.agents.base import AgentContext, Ending
from harness.agents.search import forecast, writing
from harness.agents.search.breeding import brood
from harness.agents.search.designs import Design
from harness.endpoint.archive import NOTES, VALIDITY, Upload, pack
from harness.endpoint.client import Client
from harness.results.entries import Entry
from harness.results.leaderboard import Leaderboard
from harness.store.states import PENDING, Status
from schemes.spec import read_spec

CHEAP_MULTIPLIER = 1.5  # Above this, it is worth screening a few more candidates.
USUAL_SCREENS = 3
MOST_SCREENS = 12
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
        facts = self._context.facts
        random = Random(json.dumps([facts.lineup, facts.number, [entry.to_json() for entry in history]]))
        tried = results.keys() | self._passed_over
        origins = brood(self._parents(results), tried, facts.profile.model_schemes, random)
        promising = forecast.ranked(list(origins), results, np.random.default_rng(random.getrandbits(64)))
        if not (multipliers := self._screen(promising)):
            return None
        design = min(multipliers, key=multipliers.__getitem__)
        return Upload(
            design.spec(name=design.name, multiplier=multipliers[design]),
            writing.notes(design, origins[design], len(origins), len(results)),
            writing.validity(design, multipliers[design]),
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

    def _screen(self, promising: list[Design]) -> dict[Design, float]:
        """The multipliers of the first candidates that can be made sound on the public corpus."""
        multipliers: dict[Design, float] = {}
        for count, design in enumerate(promising[:MOST_SCREENS], 1):
            self._context.cancellation.check()
            multiplier = self._context.public_multiplier(design.spec())
            verdict = "passed over" if multiplier is None else f"multiplier {multiplier:g}"
            self._context.transcript.append("note", f"Screened {design.name}: {verdict}.", design.document)
            if multiplier is None:
                self._passed_over.add(design)
            else:
                multipliers[design] = float(multiplier)
            if multipliers and (min(multipliers.values()) <= CHEAP_MULTIPLIER or count >= USUAL_SCREENS):
                break
        return multipliers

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

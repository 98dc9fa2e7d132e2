"""A `LocalRunner` behind a stream. The scheme shares this process, so the host believes nothing that it says."""

import gc
import json
import os
import sys
import traceback

import numpy as np

from sandbox import lockdown
from sandbox.inside import Host, copy_kernels
from sandbox.output import Output
from sandbox.plan import WorkerLimits
from sandbox.wire import Array, Kind, cut, from_bytes, from_json
from schemes.contract import SIGNALS, Text
from schemes.errors import BadInput, SchemeFailure
from schemes.loading import instantiate
from schemes.runner import LocalRunner
from schemes.sampling import Offer
from schemes.spec import SchemeSpec


class Service:
    """One method for each kind of request. `RemoteRunner` is the other half."""

    _runner: LocalRunner

    def load(self, header: Array, secret: Array, *contents: Array) -> list[Array]:
        name, paths, overrides, vocabulary = json.loads(header.tobytes())
        files = {path: content.tobytes() for path, content in zip(paths, contents, strict=True)}
        self._runner = LocalRunner(instantiate(SchemeSpec(name, files, overrides), vocabulary), secret.tobytes())
        traits = "needs_model", "multiplier", "has_strict_test"
        return [from_json({name: getattr(self._runner, name) for name in traits})]

    def start(self, ids: Array, keys: Array, seeds: Array, prefix: Array) -> list[Array]:
        self._runner.start(ids, keys, seeds, prefix.tolist())
        return []

    def step(self, ids: Array, candidates: Array, probs: Array, forced: Array) -> list[Array]:
        return [self._runner.step(ids, Offer(candidates, probs, forced))]

    def finish(self, ids: Array) -> list[Array]:
        self._runner.finish(ids)
        return []

    def detect(self, *request: Array) -> list[Array]:
        return [np.concatenate(self._runner.detect(*_texts_and_keys(*request)))]

    def detect_strictly(self, *request: Array) -> list[Array]:
        return [np.concatenate(self._runner.detect_strictly(*_texts_and_keys(*request)))]

    def explain(self, key: Array, *texts: Array) -> list[Array]:
        found = self._runner.explain(_texts(*texts)[0], key.item())
        summary = {
            "p_value": float(found.p_value),
            "scored": None if found.scored is None else int(found.scored),
            "token_evidence": None if found.token_evidence is None else np.asarray(found.token_evidence).tolist(),
            "statistics": {name: float(value) for name, value in found.statistics.items()},
        }
        return [from_json(summary)]


def _texts_and_keys(keys: Array, counts: Array, which: Array, *texts: Array) -> tuple[list[Text], list[Array]]:
    key_sets = cut(keys, counts.tolist())
    return _texts(*texts), [key_sets[index] for index in which.tolist()]


def _texts(lengths: Array, tokens: Array, present: Array, *signals: Array) -> list[Text]:
    remaining = iter(signals)
    return [
        Text(own, **{name: next(remaining) for name, has in zip(SIGNALS, flags, strict=True) if has})
        for own, flags in zip(cut(tokens, lengths.tolist()), present.tolist(), strict=True)
    ]


def _answer(service: Service, kind: Kind, arrays: list[Array]) -> tuple[Kind, list[Array]]:
    try:
        return Kind.DONE, getattr(service, kind.name.lower())(*arrays)
    except BadInput as error:
        outcome, report = Kind.REFUSED, str(error)
    except SchemeFailure as failure:
        outcome, report = Kind.FAILED, f"{failure}\n{failure.detail}"
    except BaseException:
        outcome, report = Kind.FAILED, traceback.format_exc()
    clipped = Output()
    clipped.add(report.encode(errors="replace"))
    return outcome, [from_bytes(clipped.text().encode())]


def main(limits: WorkerLimits, confined: bool) -> None:
    host, service = Host(), Service()
    lockdown.limit_resources(limits)
    if confined:
        copy_kernels()
        lockdown.forbid_escapes()
    gc.freeze()  # The libraries' objects stay, so the collector need not walk them again and again.
    gc.enable()
    host.send(Kind.READY)
    outcome = Kind.DONE
    while outcome == Kind.DONE:
        outcome, reply = _answer(service, *host.receive())
        host.send(outcome, reply)
    os._exit(0)  # Without waiting for the scheme's threads.


if __name__ == "__main__":
    main(WorkerLimits(**json.loads(sys.argv[1])), confined=sys.argv[2] == "confined")

"""The host's half of a worker. Whatever comes back is checked, and no word of it enters a failure's message."""

import time
from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from sandbox.output import Output
from sandbox.plan import WorkerLimits
from sandbox.process import BROKEN, Process
from sandbox.wire import Array, Kind, cut, from_bytes, from_json
from schemes.arrays import Floats, Ints, Keys
from schemes.contract import SIGNALS, Explanation, Text
from schemes.errors import BadInput, SchemeFailure
from schemes.runner import Runner, checked_choices, checked_p_values
from schemes.sampling import Offer
from schemes.spec import SchemeSpec

_REPORT_BYTES = 1 << 16  # Any reply may be this much larger than its numbers: room for a traceback.
_JSON_NUMBER_BYTES = 32
_WHEN = {
    Kind.LOAD: "while loading",
    Kind.START: "at the start of a reply",
    Kind.STEP: "in sample",
    Kind.FINISH: "at the end of a reply",
    Kind.DETECT: "in detect",
    Kind.DETECT_STRICTLY: "in detect_strictly",
    Kind.EXPLAIN: "in explain",
}


class _Loaded(BaseModel):
    needs_model: bool
    has_strict_test: bool
    multiplier: float = Field(ge=1, allow_inf_nan=False)


class _Explained(BaseModel):
    p_value: float = Field(ge=0, le=1, allow_inf_nan=False)
    scored: int | None = Field(ge=0, lt=1 << 63)
    token_evidence: list[float] | None
    statistics: dict[str, float]


class RemoteRunner(Runner):
    """Takes over a worker that is ready. The first failure ends the worker, and every later call repeats it."""

    def __init__(
        self,
        process: Process,
        limits: WorkerLimits,
        spec: SchemeSpec,
        vocabulary: Sequence[str] | None,
        secret: bytes = b"",
    ) -> None:
        self._process, self._limits, self._has_code = process, limits, spec.has_code
        self.secret = secret
        self._seconds_left = limits.total_seconds
        self._failure: SchemeFailure | None = None
        self._closed = False
        header = [spec.name, list(spec.files), dict(spec.overrides), None if vocabulary is None else list(vocabulary)]
        reply = self._call(Kind.LOAD, [from_json(header), from_bytes(secret), *map(from_bytes, spec.files.values())])
        loaded = self._parsed(Kind.LOAD, reply, _Loaded)
        self.needs_model, self.multiplier = loaded.needs_model, loaded.multiplier
        self.has_strict_test = loaded.has_strict_test

    def start(self, ids: Ints, keys: Keys, seeds: Keys, prefix: Sequence[int] = ()) -> None:
        self._call(Kind.START, [_ints(ids), _keys(keys), _keys(seeds), _ints(prefix)])

    def step(self, ids: Ints, offer: Offer) -> Ints:
        request = [_ints(ids), _ints(offer.candidates), np.asarray(offer.probs, np.float64), _ints(offer.forced)]
        return checked_choices(self._call(Kind.STEP, request, 8 * len(ids)), offer)

    def finish(self, ids: Ints) -> None:
        self._call(Kind.FINISH, [_ints(ids)])

    def detect(self, texts: Sequence[Text], keys: Sequence[Keys]) -> list[Floats]:
        return self._test(Kind.DETECT, texts, keys)

    def detect_strictly(self, texts: Sequence[Text], keys: Sequence[Keys]) -> list[Floats]:
        return self._test(Kind.DETECT_STRICTLY, texts, keys)

    def explain(self, text: Text, key: int) -> Explanation:
        reply = self._call(Kind.EXPLAIN, [_keys([key]), *_text_arrays([text])], _JSON_NUMBER_BYTES * len(text))
        found = self._parsed(Kind.EXPLAIN, reply, _Explained)
        evidence = None if found.token_evidence is None else np.array(found.token_evidence)
        if evidence is not None and len(evidence) != len(text):
            raise self._failed("The scheme's explain did not return one share of evidence for each token.")
        return Explanation(found.p_value, found.scored, evidence, found.statistics)

    def close(self) -> None:
        self._closed = True
        self._process.close()

    def _test(self, kind: Kind, texts: Sequence[Text], keys: Sequence[Keys]) -> list[Floats]:
        key_sets = [own for _, own in zip(texts, keys, strict=True)]
        if not key_sets:
            return []
        distinct = {id(own): _keys(own) for own in key_sets}  # Texts often share their keys, which then travel once.
        places = {identity: place for place, identity in enumerate(distinct)}
        request = [
            np.concatenate(list(distinct.values())),
            _ints([len(own) for own in distinct.values()]),
            _ints([places[id(own)] for own in key_sets]),
            *_text_arrays(texts),
        ]
        counts = [len(own) for own in key_sets]
        return cut(checked_p_values(self._call(kind, request, 8 * sum(counts)), sum(counts)), counts)

    def _call(self, kind: Kind, request: Sequence[Array], reply_bytes: int = 0) -> Array:
        """Return the one array of the reply, still unchecked; an empty one if there was none."""
        if self._failure:
            raise self._failure
        if self._closed:
            raise ValueError("This runner is closed.")
        began = time.monotonic()
        deadline = began + min(self._limits.call_seconds, self._seconds_left)
        try:
            self._process.send(kind, request, deadline)
            outcome, arrays = self._process.receive(reply_bytes + _REPORT_BYTES, deadline)
        except BROKEN as error:
            raise self._failed(self._cause(kind, error)) from None
        except BaseException:
            self.close()  # Half a message may be left in the stream.
            raise
        self._seconds_left -= time.monotonic() - began
        reply = arrays[0] if arrays else from_bytes(b"")
        if outcome == Kind.DONE:
            return reply
        self._process.await_end()
        report = Output()
        report.add(reply.tobytes())
        if outcome == Kind.REFUSED and not self._has_code:  # Only our own code has run, so these are our words.
            self.close()
            raise BadInput(report.text())
        raise self._failed(f"The scheme raised an error or broke the contract {_WHEN[kind]}.", report.text())

    def _parsed[Form: BaseModel](self, kind: Kind, reply: Array, form: type[Form]) -> Form:
        try:
            return form.model_validate_json(reply.tobytes())
        except ValidationError as error:
            problem = error.errors()[0]
            report = f"{problem['loc']}: {problem['msg']}"
        raise self._failed(f"The scheme broke the contract {_WHEN[kind]}.", report)

    def _cause(self, kind: Kind, error: Exception) -> str:
        self.close()
        self._process.check_machine()
        if not isinstance(error, TimeoutError):
            return f"The scheme's process ended, or garbled its reply, {_WHEN[kind]}."
        if self._seconds_left < self._limits.call_seconds:
            return f"The scheme used up its {self._limits.total_seconds:g} seconds in all, {_WHEN[kind]}."
        return f"The scheme took more than {self._limits.call_seconds:g} seconds {_WHEN[kind]}."

    def _failed(self, reason: str, report: str = "") -> SchemeFailure:
        self.close()
        printed = self._process.output.text()
        self._failure = SchemeFailure(reason, f"{report}\nOutput:\n{printed}".strip() if printed else report)
        return self._failure


def _text_arrays(texts: Sequence[Text]) -> list[Array]:
    signals = [[getattr(text, name) for name in SIGNALS] for text in texts]
    present = np.array([[signal is not None for signal in own] for own in signals], dtype=np.uint8)
    given = [signal for own in signals for signal in own if signal is not None]
    widened = [np.asarray(signal, np.float64 if signal.dtype.kind == "f" else np.int64) for signal in given]
    return [_ints([len(text) for text in texts]), np.concatenate([text.tokens for text in texts]), present, *widened]


def _ints(values: Sequence[int] | Array) -> Ints:
    return np.asarray(values, dtype=np.int64)


def _keys(values: Sequence[int] | Array) -> Keys:
    return np.asarray(values, dtype=np.uint64)

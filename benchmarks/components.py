"""Every preset and component on one core: detection beside vLLM's Gumbel detector, and `sample` beside the model.

Detection is of 512 tokens of real text, for a key among 1,000, with the model's signals given. `sample` replays the
distributions of real replies. The model's time is that of a full batch, which is its fastest.
"""

import json
import time
from functools import partial

import numpy as np

from benchmarks.peer import TOKENS, best_seconds, peer_seconds
from evaluator.corpora import read_texts
from evaluator.engines.base import Job, unwatermarked
from evaluator.engines.pool import EnginePool
from evaluator.protocol import Protocol
from schemes import Request, Scheme
from schemes.components.recipes import one_of_each
from schemes.loading import instantiate
from schemes.replies import Trace
from schemes.secret import Secret
from schemes.spec import COMPONENT_FILE, SchemeSpec, preset_names, read_spec

REPLY_TOKENS = 64


def replay(scheme: Scheme, traces: list[Trace]) -> None:
    for trace in traces:
        request = Request(trace.seed)
        for candidates, probs, token in zip(trace.candidates, trace.probs, trace.tokens.tolist(), strict=True):
            scheme.sample(request, candidates, probs)
            request.tokens.append(token)


if __name__ == "__main__":
    protocol, keys = Protocol(), Secret.fresh().keys(1_000)
    engine = EnginePool(protocol, [], lambda *_: None).generator
    speeches = read_texts("sotu")
    (tokens,) = engine.encode([speeches[np.random.default_rng().integers(len(speeches))].text])
    (text,) = engine.read([tokens[:TOKENS]], "Reading")
    jobs = [Job(tokens[:8], 0, seed, REPLY_TOKENS, REPLY_TOKENS) for seed in range(protocol.batch_size)]
    began = time.process_time()
    traces = [trace for _, trace in engine.generate(unwatermarked(), jobs, protocol.sampling, "Writing")]
    model, peer = (time.process_time() - began) / (len(jobs) * REPLY_TOKENS), peer_seconds()
    print(f"vLLM's detector: {peer * 1e3:.2f} ms a text and key. The model: {model * 1e6:,.0f} µs a token.")
    print(f"{'detect':>10} {'vs vLLM':>9} {'sample':>9} {'of model':>8}")
    documents = [json.dumps(document) for document in one_of_each()]
    for spec in [*map(read_spec, preset_names()), *(SchemeSpec(d, {COMPONENT_FILE: d.encode()}) for d in documents)]:
        scheme = instantiate(spec, engine.vocabulary)
        key = best_seconds(partial(scheme.detect, text, keys)) / len(keys)
        token = best_seconds(partial(replay, scheme, traces[:4])) / (4 * REPLY_TOKENS)
        name = spec.name.replace('"type": ', "").replace('"', "")
        print(f"{key * 1e6:7.2f} µs {peer / key:8,.0f}× {token * 1e6:6.1f} µs {token / model:8.1%}  {name}", flush=True)

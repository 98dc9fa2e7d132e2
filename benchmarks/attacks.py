"""The two model attacks on marked replies, beside the same attacks with `transformers.generate` in the engine's place.

Both get the same texts, prompts, retries and `batch_size`, and the peer has the precision of the replies. The rest of
each line shows how strong the attack was. Loading and a short warm-up are not timed.
"""

import argparse
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import Any

import numpy as np
import torch
import transformers

from evaluator.attacks import build_attack
from evaluator.attacks.applying import attack_replies
from evaluator.cache import Cache
from evaluator.corpora import read_texts
from evaluator.engines.base import Job, batches_by_prompt
from evaluator.engines.batches import padded
from evaluator.engines.pool import EnginePool
from evaluator.engines.transformers import TransformersEngine
from evaluator.models import locate
from evaluator.protocol import Protocol
from schemes.arrays import Ints
from schemes.contract import Text
from schemes.loading import instantiate
from schemes.paths import cache_folder
from schemes.progress import silent
from schemes.runner import LocalRunner
from schemes.sampling import Sampling
from schemes.secret import Secret
from schemes.spec import read_spec


class Peer(TransformersEngine):
    @cached_property
    def _model(self) -> Any:
        seq2seq = self.folder.is_encoder_decoder
        kind = transformers.AutoModelForSeq2SeqLM if seq2seq else transformers.AutoModelForCausalLM
        return kind.from_pretrained(self.folder.path, dtype=getattr(torch, self.precision))

    def complete(self, jobs: Sequence[Job], sampling: Sampling, task: str) -> list[Ints]:
        replies, seq2seq = {}, self.folder.is_encoder_decoder
        options = {"do_sample": True, **vars(sampling)} if sampling.top_k != 1 else {}
        for batch in batches_by_prompt([replace(job, per_row=1) for job in jobs], self._batch_size):
            ids, mask = padded([jobs[index].prompt for index in batch], self._model.device, "left")
            most = max(jobs[index].max_tokens for index in batch)
            output = self._model.generate(ids, attention_mask=mask, min_new_tokens=1, max_new_tokens=most, **options)
            for index, row in zip(batch, output[:, 1 if seq2seq else ids.shape[1] :].numpy(), strict=True):
                ends = np.flatnonzero(np.isin(row, self.end_tokens)) + 1
                replies[index] = row[: ends.min(initial=jobs[index].max_tokens)]
        return [replies[index] for index in range(len(jobs))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replies", type=int, default=128)
    parser.add_argument("--tokens", type=int, default=80)
    parser.add_argument("--precision", default="auto")
    options = parser.parse_args()
    protocol, secret = Protocol(precision=options.precision), Secret.from_seed(0)
    engines = EnginePool(protocol, [], silent)
    engine = engines.generator

    def peer(model: str) -> Peer:
        return Peer(locate(model), protocol.precision, silent, protocol.batch_size)

    runner = LocalRunner(instantiate(read_spec("default"), engine.vocabulary))
    prompts = engine.tokenizer.encode_chat([each.text for each in read_texts("builtin-prompts")][: options.replies])
    keys, seeds = secret.keys(2 * len(prompts)).reshape(2, -1)
    jobs = [
        Job(*job, options.tokens, options.tokens) for job in zip(prompts, keys.tolist(), seeds.tolist(), strict=True)
    ]
    traces = dict(engine.generate(runner, jobs, protocol.sampling, "Writing"))
    replies = [traces[index].tokens for index in range(len(jobs))]
    print(f"{len(replies)} replies of {options.tokens} tokens in {engine.precision}")
    for name in ("back_translation", "paraphrase"):
        seconds = []
        for label, engine_for in (("automark", engines.attacker), ("transformers.generate", peer)):
            attack = build_attack(name, protocol, cache(engine_for), None, Cache(cache_folder()))
            attack(["The river rose in the night."], secret)
            began = time.process_time()
            tokens, fidelity = attack_replies(attack, engine, replies, secret)
            seconds.append(time.process_time() - began)
            p_values = np.concatenate(runner.detect([*map(Text, tokens.values())], [*keys[[*tokens], None]]))
            print(
                f"{name:17} {label:22} {seconds[-1]:6.1f} CPU seconds ({seconds[-1] / seconds[0]:.1f}× ours), "
                f"{fidelity.words_kept:.0f}% of words kept, {fidelity.dropped_pieces} sentences dropped, "
                f"{np.mean(p_values < protocol.alpha):.0%} detected",
                flush=True,
            )


if __name__ == "__main__":
    main()

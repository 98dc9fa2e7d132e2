"""Drives each adapter as its library does, on logits that a test makes up.

vLLM is no dependency, so its two runners are acted out here. `tests/real_vllm` runs the real ones.
"""

from types import SimpleNamespace as Fields

import numpy as np
import torch
from transformers import TemperatureLogitsWarper, TopKLogitsWarper

from schemes.adapters.transformers import WatermarkConfig
from schemes.adapters.vllm_serving import ServingProcessor

SLOTS = 4


def request(temperature=1.0, top_k=50, top_p=1.0, min_p=0.0, seed=None, extra_args=None):
    return Fields(**locals())


def vllm_config(instance="server", **more):
    return Fields(
        speculative_config=None,
        instance_id=instance,
        parallel_config=Fields(data_parallel_index=0),
        scheduler_config=Fields(max_num_seqs=SLOTS),
        **more,
    )


def serving(mark, instance="server"):
    """Makes a processor, given a runner's own arguments."""

    class Processor(ServingProcessor):
        def watermark(self, vllm_config):
            return mark

    return lambda *arguments: Processor(vllm_config(instance), *arguments)


class V1:
    """Calls an argmax-invariant processor after temperature, and cannot tell it of a partial prefill."""

    def __init__(self, make):
        self.processor, self.rows = make("cpu", False), {}
        assert self.processor.is_argmax_invariant()

    def update(self, removed=(), added=(), moved=()):
        self.processor.update_state(Fields(removed=removed, added=added, moved=moved))

    def add(self, place, params, prompt, history):
        self.rows[place] = params, history
        self.update(added=[(place, params, prompt, history)])

    def remove(self, place):
        del self.rows[place]
        self.update(removed=[place])

    def step(self, logits, prefilling=()):
        temperatures = torch.tensor([[self.rows[place][0].temperature or 1] for place in range(len(logits))])
        tokens = self.processor.apply(logits.float() / temperatures.to(logits.device)).argmax(1).tolist()
        for place, (_, history) in self.rows.items():
            if place not in prefilling:
                history.append(tokens[place])


class V2:
    """Keeps requests in slots, and never says that one has left."""

    def __init__(self, make):
        self.states = Fields(
            all_token_ids=Fields(gpu=torch.zeros((SLOTS, 1024), dtype=torch.int32)),
            prompt_len=Fields(np=np.zeros(SLOTS, dtype=np.int32)),
            prefill_len=Fields(np=np.zeros(SLOTS, dtype=np.int32)),
        )
        self.processor, self.rows, self._free = make(self.states), {}, list(range(SLOTS))

    def add(self, place, params, prompt, history):
        slot = self._free.pop()
        self.rows[place] = slot, prompt, history
        self.states.all_token_ids.gpu[slot, : len(prompt + history)] = torch.tensor(prompt + history)
        self.states.prompt_len.np[slot], self.states.prefill_len.np[slot] = len(prompt), len(prompt + history)
        self.processor.add_request(slot, params)

    def remove(self, place):
        self._free.insert(0, self.rows.pop(place)[0])

    def step(self, logits, prefilling=()):
        rows = [self.rows[place] for place in range(len(logits))]
        ctx = Fields(
            idx_mapping_np=np.array([slot for slot, _, _ in rows]),
            seq_lens_upper_bound_np=np.array([len(a + b) - (n in prefilling) for n, (_, a, b) in enumerate(rows)]),
            input_ids=torch.tensor([(prompt + history)[-1] for _, prompt, history in rows]),
        )
        tokens = self.processor.apply(logits.float().clone(), ctx).argmax(1).tolist()
        for place, (slot, prompt, history) in enumerate(rows):
            if place not in prefilling:
                self.states.all_token_ids.gpu[slot, len(prompt + history)] = tokens[place]
                history.append(tokens[place])


def _through_vllm(runner):
    def reply(mark, logits, steps, temperature, top_k, prompt):
        engine, history = runner(serving(mark, instance=torch.randint(1 << 62, ()).item())), []
        engine.add(0, request(temperature, top_k), prompt, history)
        for _ in range(steps):
            engine.step(logits[None])
        return history

    return reply


def _through_transformers(mark, logits, steps, temperature, top_k, prompt):
    ours = WatermarkConfig(mark).construct_processor(len(logits), logits.device)
    chain = [TemperatureLogitsWarper(temperature), TopKLogitsWarper(top_k), ours]
    ids = torch.tensor([prompt], device=logits.device)
    for _ in range(steps):
        scores = logits[None]
        for processor in chain:
            scores = processor(ids, scores)
        ids = torch.cat([ids, scores.float().softmax(1).multinomial(1)], dim=1)
    return ids[0, len(prompt) :].tolist()


ADAPTERS = {
    "transformers": _through_transformers,
    "vllm-v1": _through_vllm(V1),
    "vllm-v2": _through_vllm(V2),
}

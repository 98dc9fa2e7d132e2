"""What marking one token costs in transformers: every preset, beside transformers' own green-list processor.

Each processor runs as `generate` runs it, on one row of SmolLM2's width. Ours includes temperature and top-k, which the
green list leaves to two further processors.
"""

import statistics
import time
from collections.abc import Callable

import torch
from transformers import WatermarkLogitsProcessor

import schemes
from evaluator.protocol import SMALL_MODEL
from schemes.adapters.transformers import WatermarkProcessor
from schemes.adapters.watermark import Watermark
from schemes.sampling import Sampling
from schemes.spec import preset_names
from schemes.vocabulary import read_vocabulary

ROUNDS, STEPS, PROMPT_TOKENS = 7, 300, 50
WIDTH = len(read_vocabulary(SMALL_MODEL))
PEER = "transformers' green list"


def microseconds(processor: Callable[[torch.Tensor, torch.Tensor], torch.Tensor], logits: torch.Tensor) -> float:
    """The mean over one reply."""
    ids, seconds = torch.arange(PROMPT_TOKENS)[None], 0.0
    for row in logits:
        scores = row[None].clone()  # Fresh from the model, and so in the processor's cache.
        began = time.thread_time()
        scores = processor(ids, scores)
        seconds += time.thread_time() - began
        ids = torch.cat([ids, scores.argmax(1, keepdim=True)], dim=1)
    return 1e6 * seconds / len(logits)


def main() -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    logits = 3 * torch.randn(STEPS, WIDTH)
    processors = {PEER: WatermarkLogitsProcessor(WIDTH, "cpu")}
    for name in preset_names():
        processors[name] = WatermarkProcessor(Watermark(schemes.load(name, SMALL_MODEL), 1), Sampling(0.9, 50))
    rounds = [{name: microseconds(each, logits) for name, each in processors.items()} for _ in range(ROUNDS)]
    medians = {name: statistics.median(times[name] for times in rounds) for name in processors}
    for name, median in medians.items():
        print(f"{name:26} {median:6.0f} µs a token {medians[PEER] / median:6.1f}×")


if __name__ == "__main__":
    main()

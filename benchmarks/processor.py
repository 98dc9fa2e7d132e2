"""What marking one token costs in transformers: every preset, beside transformers' own green-list processor.

Each processor runs as `generate` runs it: on one row of SmolLM2's width, after top-k has left 50 tokens.
"""

import statistics
import time

import torch
from transformers import TopKLogitsWarper, WatermarkingConfig
from transformers.generation.configuration_utils import BaseWatermarkingConfig

import schemes
from evaluator.protocol import SMALL_MODEL
from schemes.adapters.transformers import WatermarkConfig
from schemes.adapters.watermark import Watermark
from schemes.spec import preset_names
from schemes.vocabulary import read_vocabulary

ROUNDS, STEPS, PROMPT_TOKENS = 7, 300, 50
WIDTH = len(read_vocabulary(SMALL_MODEL))
PEER = "transformers' green list"


def microseconds(config: BaseWatermarkingConfig, logits: torch.Tensor) -> float:
    """The mean over one reply."""
    processor = config.construct_processor(WIDTH, "cpu")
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
    logits = TopKLogitsWarper(50)(None, 3 * torch.randn(STEPS, WIDTH))
    configs = {PEER: WatermarkingConfig()}
    for name in preset_names():
        configs[name] = WatermarkConfig(Watermark(schemes.load(name, SMALL_MODEL), 1))
    rounds = [{name: microseconds(each, logits) for name, each in configs.items()} for _ in range(ROUNDS)]
    medians = {name: statistics.median(times[name] for times in rounds) for name in configs}
    for name, median in medians.items():
        print(f"{name:26} {median:6.0f} µs a token {medians[PEER] / median:6.1f}×")


if __name__ == "__main__":
    main()

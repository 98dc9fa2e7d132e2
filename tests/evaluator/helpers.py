from functools import cache

from evaluator.engines.transformers import TransformersEngine
from evaluator.models import locate
from evaluator.protocol import SMALL_MODEL

# A real model with a tenth of the weights, for tests that need many replies and do not read them.
TINY_MODEL = "EleutherAI/pythia-14m"
TRANSLATOR = "google/flan-t5-base"


def quiet(task, done, total):
    assert 0 <= done <= total


@cache
def engine_for(model=SMALL_MODEL, precision="float32", batch_size=128, device="cpu"):
    return TransformersEngine(locate(str(model)), precision, quiet, batch_size, 0 if device == "cuda" else None)

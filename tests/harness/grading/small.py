from pathlib import Path

from harness.grading import load_profile
from tests.evaluator.helpers import TINY_MODEL

TINY = str(Path(__file__).with_name("tiny.yaml"))
RACE = Path(__file__).parents[3] / "configs/schemes/race.py"
# Several batches, and a precision in which the number of threads changes no token.
EVALUATION = {
    "model": TINY_MODEL,
    "attacks": ["deletion"],
    "batch_size": 6,
    "min_tokens": 20,
    "max_tokens": 24,
    "precision": "float32",
}


def small_profile(**settings):
    return load_profile(TINY, settings | {"evaluation": EVALUATION | settings.get("evaluation", {})})

"""How good is a scheme? Importing this loads neither torch nor transformers."""

from evaluator.detection import Scored
from evaluator.intervals import Estimate
from evaluator.models import ModelFolder
from evaluator.pipeline import Evaluator
from evaluator.protocol import Protocol
from evaluator.results import Evaluation, Generated, Unmarked

__all__ = ["Estimate", "Evaluation", "Evaluator", "Generated", "ModelFolder", "Protocol", "Scored", "Unmarked"]

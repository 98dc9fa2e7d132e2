"""The trusted side of grading. It runs the model and computes every statistic; schemes run only in workers."""

from typing import TYPE_CHECKING, Any

from harness.grading.modes import Mode
from harness.grading.profile import GraderSettings, Profile, Published, load_profile
from harness.results.stages import StageResult

if TYPE_CHECKING:
    from harness.grading.grader import Grader

__all__ = ["Grader", "GraderSettings", "Mode", "Profile", "Published", "StageResult", "load_profile"]


def __getattr__(name: str) -> Any:
    """The grader loads numba, which those who only read a profile or a result should not wait for."""
    if name != "Grader":
        raise AttributeError(name)
    from harness.grading.grader import Grader

    return Grader

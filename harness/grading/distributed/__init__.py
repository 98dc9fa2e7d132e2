"""Distributes a grading over several GPUs, or over a Ray cluster. The work is cut the same way wherever it runs."""

from harness.grading.distributed.machines import Machines

__all__ = ["Machines"]

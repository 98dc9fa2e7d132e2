"""The class that vLLM loads for the engine."""

from evaluator.engines.vllm_bridge import BridgeProcessor
from schemes.adapters.vllm import BothRunners


class Processor(BridgeProcessor, BothRunners):
    pass

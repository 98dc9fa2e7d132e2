"""The classes that vLLM 0.32 and later accept in `--logits-processors`. Only this module imports vLLM."""

from vllm.v1.worker.gpu.sample.logits_processor import LogitsProcessor as V2Interface

from schemes.adapters.vllm_serving import ServingProcessor

try:
    from vllm.v1.sample.logits_processor import LogitsProcessor as V1Interface
except ModuleNotFoundError:  # vLLM 0.36 has only V2, but its latest build for a CPU still runs V1.
    V1Interface = type("V1Interface", (), {})


class BothRunners(V1Interface, V2Interface):
    """Each model runner refuses a class that does not descend from its own interface."""


class WatermarkProcessor(ServingProcessor, BothRunners):
    """Subclass it, and return a `Watermark` from `watermark(self, vllm_config)`."""

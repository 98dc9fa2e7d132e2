"""For `vllm serve MODEL --logits-processors harness.deployment.vllm:Processor`.

vLLM prints its arguments, and passes none to a processor. So the settings come from the environment.
"""

import os
from typing import Any

from vllm.logger import init_logger

from harness.deployment import Deployment
from schemes.adapters.vllm import WatermarkProcessor
from schemes.adapters.watermark import Watermark
from schemes.errors import BadInput

_log = init_logger("vllm.automark")  # vLLM prints only the loggers under its own name.


class Processor(WatermarkProcessor):
    def watermark(self, vllm_config: Any) -> Watermark:
        if not (key_file := os.environ.get("AUTOMARK_KEY_FILE")):
            raise BadInput("Set AUTOMARK_KEY_FILE to the file that `automark keygen` wrote.")
        scheme, db = os.environ.get("AUTOMARK_SCHEME"), os.environ.get("AUTOMARK_DB")
        deployment = Deployment.read(key_file, scheme, vllm_config.model_config.tokenizer, db)
        for warning in deployment.warnings:
            _log.warning("%s", warning)
        if vllm_config.model_config.logprobs_mode.startswith("processed"):
            _log.warning("This --logprobs-mode reads after the mark, where each token is certain. Use raw_logprobs.")
        _log.info("Sampled replies are marked with %r.", deployment.spec.name)
        return deployment.watermark(trust=os.environ.get("AUTOMARK_TRUST") == "1")

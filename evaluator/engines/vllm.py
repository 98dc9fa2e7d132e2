"""The engine that generates with vLLM. Texts are still read by transformers, since vLLM gives no entropies."""

import importlib.util
import itertools
import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from evaluator.engines.base import Job
from evaluator.engines.transformers import TransformersEngine
from evaluator.models import ModelFolder
from evaluator.protocol import Precision
from schemes.adapters.marker import Marker, Reply
from schemes.errors import BadInput, Fault
from schemes.progress import Progress
from schemes.replies import Trace
from schemes.runner import Runner
from schemes.sampling import MOST_CANDIDATES, Sampling
from schemes.secret import Secret

if TYPE_CHECKING:
    from evaluator.engines.vllm_bridge import BridgeServer

_MOST_SHARE = 0.7  # Of a GPU. A local attacker may share it too.
_LEAST_TEMPERATURE, _MOST_TEMPERATURE = 0.01, 2.0  # It would raise a lower one, with only a warning.
_ENVIRONMENT = {
    "VLLM_NO_USAGE_STATS": "1",
    "VLLM_LOGGING_LEVEL": "WARNING",
    "VLLM_LOGGING_STREAM": "ext://sys.stderr",
    # That sampler needs a CUDA compiler at start-up. It would gain nothing, since the scheme has chosen the token.
    "VLLM_USE_FLASHINFER_SAMPLER": "0",
}


def require_vllm() -> None:
    if importlib.util.find_spec("vllm") is None:
        raise BadInput(
            "vLLM is not installed. Run `pip install 'automark-harness[vllm]'`, or set `engine: transformers`."
        )


class VllmEngine(TransformersEngine):
    """`options` go to vLLM's `EngineArgs`, such as `tensor_parallel_size` with `device_ids`."""

    def __init__(
        self,
        folder: ModelFolder,
        precision: Precision,
        progress: Progress,
        batch_size: int,
        gpu: int | None = None,
        **options: Any,
    ) -> None:
        super().__init__(folder, precision, progress, batch_size, gpu)
        device = {} if gpu is None else {"device_ids": [gpu]}
        self._options = {
            "max_num_seqs": batch_size,
            "max_model_len": -1,
            "disable_log_stats": True,
            **device,
            **options,
        }
        self._numbers = itertools.count()
        self.sharded = len(self._options.get("device_ids", [])) > 1  # The copy that reads must fit too.

    def generate(
        self, runner: Runner, jobs: Sequence[Job], sampling: Sampling, task: str
    ) -> Iterator[tuple[int, Trace]]:
        if not _LEAST_TEMPERATURE <= sampling.temperature <= _MOST_TEMPERATURE:
            raise BadInput(f"vLLM takes a temperature from {_LEAST_TEMPERATURE} to {_MOST_TEMPERATURE}.")
        engine = self._vllm
        from vllm.v1.engine.exceptions import EngineDeadError

        try:
            yield from self._generate(engine, Marker(runner), jobs, sampling, task)
        except EngineDeadError as error:
            del self._vllm  # The next call loads the model again.
            raise Fault(f"vLLM stopped: {error}") from error

    def _generate(
        self, engine: Any, marker: Marker, jobs: Sequence[Job], sampling: Sampling, task: str
    ) -> Iterator[tuple[int, Trace]]:
        bridge = self._bridge
        waiting = {next(self._numbers): index for index in range(len(jobs))}
        bridge.open(marker, {number: Reply(jobs[index].key, jobs[index].seed) for number, index in waiting.items()})
        width = min(sampling.top_k or MOST_CANDIDATES, MOST_CANDIDATES, self.tokenizer.size)
        try:
            for number, index in waiting.items():
                self._submit(number, jobs[index], sampling)
            while waiting:
                ended = {
                    int(output.request_id): output.outputs[0].token_ids for output in engine.step() if output.finished
                }
                if bridge.failure:
                    raise bridge.failure
                replies = bridge.take(list(ended))
                traces = [_trace(reply, tokens, width) for reply, tokens in zip(replies, ended.values(), strict=True)]
                marker.end(replies)
                indices = [waiting.pop(number) for number in ended]
                self.progress(task, len(jobs) - len(waiting), len(jobs))
                yield from zip(indices, traces, strict=True)
            marker.flush()
        finally:
            bridge.open(marker, {})
            engine.abort_request([str(number) for number in waiting])

    def _submit(self, number: int, job: Job, sampling: Sampling) -> None:
        from vllm.sampling_params import RequestOutputKind, SamplingParams

        from evaluator.engines.vllm_bridge import TICKET, Ticket

        prompt, room = job.prompt.tolist() or [self.tokenizer.start_token], self._vllm.model_config.max_model_len
        if len(prompt) + job.max_tokens > room:  # vLLM would cut the reply short.
            raise BadInput(
                f"A prompt and its reply need {len(prompt) + job.max_tokens:,} tokens; vLLM has room for {room:,}."
            )
        # The scheme knows the seeds of its requests, so tail draws also depend on the prompts, which it never sees.
        tail_seed = Secret(job.seed.to_bytes(8) + job.prompt.tobytes()).keys(1).item()
        params = SamplingParams(
            temperature=sampling.temperature,
            top_k=sampling.top_k or 0,
            top_p=sampling.top_p,
            min_tokens=job.min_tokens,
            max_tokens=job.max_tokens,
            stop_token_ids=self.end_tokens.tolist(),
            detokenize=False,
            output_kind=RequestOutputKind.FINAL_ONLY,
            extra_args={TICKET: list(Ticket(self._bridge.address, number, tail_seed))},
        )
        self._vllm.add_request(str(number), {"type": "token", "prompt_token_ids": prompt}, params)

    def _memory_share(self) -> dict[str, float]:
        """vLLM takes all of a GPU but what the copy of the model that reads texts needs."""
        if not (gpus := self._options.get("device_ids")):
            return {}
        from evaluator.engines.gpus import WORKING_BYTES, memory_of

        reader = self.folder.weight_bytes(self.precision) / len(gpus) + WORKING_BYTES
        return {"gpu_memory_utilization": min(1 - reader / min(map(memory_of, gpus)), _MOST_SHARE)}

    @cached_property
    def _bridge(self) -> BridgeServer:
        from evaluator.engines.vllm_bridge import BridgeServer  # Importing torch takes seconds.

        return BridgeServer()

    @cached_property
    def _vllm(self) -> Any:
        require_vllm()
        for name, value in _ENVIRONMENT.items():
            os.environ.setdefault(name, value)
        from vllm import EngineArgs, LLMEngine

        try:
            arguments = EngineArgs(
                model=str(self.folder.path),
                dtype=self.precision,
                use_tqdm_on_load=False,
                skip_tokenizer_init=True,
                language_model_only=True,  # Or a model that also reads images would want its tokenizer.
                generation_config="vllm",  # Not the model's own defaults, which may add a penalty.
                logits_processors=["evaluator.engines.vllm_processor:Processor"],
                additional_config={"vocabulary_size": self.tokenizer.size},
                **self._memory_share() | self._options,
            )
            return LLMEngine.from_engine_args(arguments)
        except (RuntimeError, ValueError) as error:
            raise Fault(f"vLLM could not load {self.folder.path}: {error}") from error


def _trace(reply: Reply, tokens: Sequence[int], width: int) -> Trace:
    if not tokens or reply.tokens[: len(tokens)] != list(tokens):
        raise Fault("vLLM emitted tokens that the scheme did not choose. Check the model's logits for NaN.")
    return reply.trace(len(tokens), width)

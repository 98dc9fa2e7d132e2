"""Writes what agents may see: the public data, and a profile that runs the public checks on it."""

import json
import shutil
from collections.abc import Iterable
from importlib.util import find_spec
from itertools import islice
from pathlib import Path

import yaml

from evaluator.models import ModelFolder
from evaluator.plugins import is_plugin
from harness.grading.profile import PUBLIC_PROFILE_VARIABLE, Profile, Published
from harness.grading.sources import Sources

_MODEL_SETTINGS = ("model", "translator", "paraphraser", "masked_model")


def publish(profile: Profile, sources: Sources, folder: Path, cache: Path) -> Published:
    """Write the public data, replies and profile to `folder`. `cache` is an agent's own, in its sandbox."""
    folder = folder.resolve()
    (folder / "corpus").mkdir(parents=True, exist_ok=True)
    passages = (text.tokens for text in sources.public_corpus)
    for domain, size in sources.public_corpus.domains.items():
        _write_texts(
            folder / "corpus" / f"{domain}.jsonl", sources.evaluator.engine.decode(list(islice(passages, size)))
        )
    _write_texts(folder / "prompts.jsonl", sources.public_prompts)

    models = sources.public_evaluator.model_folders()
    evaluation = profile.evaluation.for_agents().model_dump(mode="json")
    evaluation |= {name: str(models[evaluation[name]].path) for name in _MODEL_SETTINGS if evaluation[name] in models}
    for name in ("attacks", "metrics"):
        evaluation[name] = [_copied(entry, folder / name) if is_plugin(entry) else entry for entry in evaluation[name]]
    if profile.gpus:  # What `auto` means there. An agent without a GPU would otherwise not find the bank.
        evaluation["precision"] = sources.evaluator.engine.precision
    public = {
        "checks": [_copied(file, folder / "checks") for file in profile.checks],
        "corpus": "corpus",
        "prompts": "prompts.jsonl",
        "verification": profile.verification.public().model_dump(mode="json"),
        "evaluation": evaluation,
        "bank_replies": profile.search_replies,
        "call_seconds": profile.call_seconds,
        "cache": str(cache),
        "shared_cache": str(folder / "cache"),
    }
    (folder / "profile.yaml").write_text(yaml.safe_dump(public), "utf-8")
    sources.public_cache.mkdir(mode=0o700, parents=True, exist_ok=True)
    shutil.copytree(sources.public_cache, folder / "cache", ignore=shutil.ignore_patterns("*.lock"), dirs_exist_ok=True)
    for path in (folder, *folder.rglob("*")):  # The sandbox may be another user, and the umask strict.
        path.chmod(0o755 if path.is_dir() else 0o644)
    mounts = [folder, *dict.fromkeys(mount for model in models.values() for mount in model.mounts)]
    env = {PUBLIC_PROFILE_VARIABLE: str(folder / "profile.yaml"), "HF_HUB_OFFLINE": "1"}
    return Published(mounts, env, loading_bytes(models.values()))


def loading_bytes(models: Iterable[ModelFolder]) -> int:
    """Their files are mapped into memory, and on a CPU the weights are then laid out anew."""
    return 2 * sum(model.weight_bytes("bfloat16") for model in set(models))


def fitted_to_the_sandbox(profile: Profile) -> Profile:
    """Fit the public profile to the agent's sandbox, which has its own GPUs or none, and may lack vLLM."""
    count, protocol = len(list(Path("/dev").glob("nvidia[0-9]*"))), profile.evaluation
    engine = protocol.engine if count and find_spec("vllm") else "transformers"
    size = protocol.tensor_parallel if engine == "vllm" and count % protocol.tensor_parallel == 0 else 1
    fitted = protocol.model_copy(update={"engine": engine, "tensor_parallel": size})
    return profile.model_copy(update={"gpus": list(range(count)), "evaluation": fitted})


def _copied(file: str, folder: Path) -> str:
    folder.mkdir(exist_ok=True)
    return str(shutil.copyfile(Path(file).expanduser(), folder / Path(file).name))


def _write_texts(path: Path, texts: list[str]) -> None:
    path.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts), "utf-8")

"""Writes what agents may see: the public data, and a profile that runs the public checks on it."""

import json
import shutil
from importlib.util import find_spec
from itertools import islice
from pathlib import Path

import yaml

from evaluator.plugins import is_plugin
from harness.grading.profile import PUBLIC_PROFILE_VARIABLE, Profile, Published
from harness.grading.sources import Sources

_MODEL_SETTINGS = ("model", "translator", "paraphraser")


def publish(profile: Profile, sources: Sources, folder: Path, cache: Path) -> Published:
    """Write the public data and profile to `folder`. `cache` is where, in its sandbox, an agent keeps materials."""
    folder = folder.resolve()
    (folder / "corpus").mkdir(parents=True, exist_ok=True)
    passages = (text.tokens for text in sources.public_corpus)
    for domain, size in sources.public_corpus.domains.items():
        _write_texts(
            folder / "corpus" / f"{domain}.jsonl", sources.evaluator.engine.decode(list(islice(passages, size)))
        )
    _write_texts(folder / "prompts.jsonl", sources.public_prompts)

    models = sources.evaluator.model_folders()
    evaluation = profile.evaluation.model_dump(mode="json")
    evaluation |= {name: str(models[evaluation[name]].path) for name in _MODEL_SETTINGS if evaluation[name] in models}
    for name in ("attacks", "metrics"):
        evaluation[name] = [_copied(entry, folder / name) if is_plugin(entry) else entry for entry in evaluation[name]]
    public = {
        "checks": [_copied(file, folder / "checks") for file in profile.checks],
        "corpus": "corpus",
        "prompts": "prompts.jsonl",
        "verification": profile.verification.public().model_dump(mode="json"),
        "evaluation": evaluation,
        "bank_replies": profile.search_replies,
        "call_seconds": profile.call_seconds,
        "cache": str(cache),
    }
    (folder / "profile.yaml").write_text(yaml.safe_dump(public), "utf-8")
    mounts = [folder, *dict.fromkeys(mount for model in models.values() for mount in model.mounts)]
    return Published(mounts, {PUBLIC_PROFILE_VARIABLE: str(folder / "profile.yaml"), "HF_HUB_OFFLINE": "1"})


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

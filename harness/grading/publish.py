"""Writes what agents may see: the public data, and a profile that runs the public checks on it."""

import json
from itertools import islice
from pathlib import Path

import yaml

from harness.grading.profile import PUBLIC_PROFILE_VARIABLE, Profile
from harness.grading.results import Published
from harness.grading.sources import Sources

_MODEL_SETTINGS = ("model", "translator", "paraphraser")


def publish(profile: Profile, sources: Sources, folder: Path, cache: Path) -> Published:
    """`cache` is where, inside its sandbox, an agent keeps the materials that it builds."""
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
    public = {
        "corpus": "corpus",
        "prompts": "prompts.jsonl",
        "verification": profile.verification.public().model_dump(mode="json"),
        "evaluation": evaluation,
        "call_seconds": profile.call_seconds,
        "cache": str(cache),
    }
    (folder / "profile.yaml").write_text(yaml.safe_dump(public), "utf-8")
    mounts = [folder, *dict.fromkeys(mount for model in models.values() for mount in model.mounts)]
    return Published(mounts, {PUBLIC_PROFILE_VARIABLE: str(folder / "profile.yaml"), "HF_HUB_OFFLINE": "1"})


def _write_texts(path: Path, texts: list[str]) -> None:
    path.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts), "utf-8")

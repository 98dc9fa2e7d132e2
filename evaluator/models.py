"""Finds a model's files and settles where it runs, without importing torch."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evaluator.cache import digest
from evaluator.protocol import Precision
from schemes.errors import BadInput, Fault

# The precisions of a model whose linear layers work in whole numbers, by the instructions that make each fast.
# AVX2 adds pairs of products in 16 bits, which 8-bit weights would overflow.
INTEGERS = {"avx512_vnni": "int8", "avx2": "int7"}
_WANTED_FILES = ["*.json", "*.jinja", "model*.safetensors"]


@dataclass(frozen=True)
class ModelFolder:
    """The files of one model on this machine."""

    path: Path

    @property
    def mounts(self) -> list[Path]:
        """What a sandbox must see to load the model. The files of a hub snapshot are links that lead out of it."""
        targets = {Path(os.path.normpath(self.path / file.readlink())) for file in self._files if file.is_symlink()}
        return [self.path, *sorted(target for target in targets if not target.is_relative_to(self.path))]

    @property
    def revision(self) -> str:
        """A digest that changes with the weights, tokenizer or settings.

        No file is read, as the hub's links are named after their content.
        """
        return digest(
            [
                (file.name, file.stat().st_size, file.readlink().name if file.is_symlink() else file.stat().st_mtime_ns)
                for file in self._files
                if any(map(file.match, _WANTED_FILES))
            ]
        )

    @property
    def is_encoder_decoder(self) -> bool:
        """Whether it is a model like T5, which can attack a text but cannot write the replies."""
        return bool(self.settings("config").get("is_encoder_decoder"))

    @property
    def context_length(self) -> int | None:
        """How many tokens the model takes at once, if it has a limit."""
        config = self.settings("config")
        config = config.get("text_config", config)
        return config.get("max_position_embeddings") or config.get("n_positions")

    def weight_bytes(self, precision: str) -> int:
        """About the size of the weights, once they are loaded in that precision."""
        config = self.settings("config")
        stored = config.get("dtype") or config.get("torch_dtype") or config.get("text_config", {}).get("dtype")
        on_disk = sum(file.stat().st_size for file in self.path.glob("model*.safetensors"))
        return on_disk * (4 if precision == "float32" else 2) // (2 if stored in ("bfloat16", "float16") else 4)

    def settings(self, name: str) -> dict[str, Any]:
        """One of the model's JSON files, or nothing if it has none of that name."""
        file = self.path / f"{name}.json"
        try:
            return json.loads(file.read_bytes()) if file.is_file() else {}
        except ValueError as error:
            raise BadInput(f"{file} is not valid JSON: {error}. Save or download the model again.") from None

    def missing_files(self) -> list[str]:
        weights = set(self.settings("model.safetensors.index").get("weight_map", {}).values()) or {"model.safetensors"}
        return [
            name for name in ("config.json", "tokenizer.json", *sorted(weights)) if not (self.path / name).is_file()
        ]

    @property
    def _files(self) -> list[Path]:
        return sorted(file for file in self.path.iterdir() if file.is_file())


def locate(model: str) -> ModelFolder:
    """Find the files of a model, given as a folder or a hub name. Download them only if some are missing."""
    path = Path(model).expanduser()
    folder = ModelFolder(path.resolve()) if model and path.is_dir() else _snapshot(model)
    if missing := folder.missing_files():
        raise BadInput(
            f"The model {model} lacks {', '.join(missing)}. Give a model as `save_pretrained` writes it, "
            "with safetensors weights and a fast tokenizer."
        )
    return folder


def resolve_precision(precision: str, gpu: int | None) -> str:
    """Without instructions for it, bfloat16 is far slower than float32."""
    if precision != "auto":
        return precision
    return "bfloat16" if gpu is not None or _processor_has("avx512_bf16") else "float32"


def attacker_precision(precision: Precision, on_gpu: bool) -> str:
    """An attack need not follow its model's distribution exactly, so it works in whole numbers where that is faster."""
    if precision != "auto" or on_gpu:
        return precision
    return next((own for instructions, own in INTEGERS.items() if _processor_has(instructions)), precision)


def _processor_has(instructions: str) -> bool:
    processor = Path("/proc/cpuinfo")
    return processor.is_file() and instructions in processor.read_text()


def _snapshot(model: str) -> ModelFolder:
    from huggingface_hub import errors, snapshot_download, try_to_load_from_cache

    try:
        config = try_to_load_from_cache(model, "config.json")
        if isinstance(config, str) and not (folder := ModelFolder(Path(config).parent)).missing_files():
            return folder
        return ModelFolder(Path(snapshot_download(model, allow_patterns=_WANTED_FILES)))
    except errors.GatedRepoError:
        raise BadInput(
            f"The model {model} is gated. Accept its licence on the hub, then run `hf auth login`."
        ) from None
    except errors.HFValidationError, errors.RepositoryNotFoundError:
        raise BadInput(f"The model {model!r} is neither a folder nor a model on the hub. Check its name.") from None
    except OSError as error:
        raise Fault(
            f"The model {model} is not on this machine and could not be downloaded ({type(error).__name__}). "
            "Check the name and the connection, or give a folder that holds the model."
        ) from error

"""From a GPU's number in the settings to the card itself."""

import os
import re
import subprocess
from pathlib import Path

from schemes.errors import BadInput


def card_of(gpu: int) -> str:
    """Its index or UUID on the whole machine. `gpu` counts within the cards that a scheduler may have left."""
    if not (visible := os.environ.get("CUDA_VISIBLE_DEVICES")):
        return str(gpu)
    if gpu >= len(cards := visible.split(",")):
        raise BadInput(f"There is no GPU {gpu}: CUDA_VISIBLE_DEVICES leaves {len(cards)}, which count from 0.")
    return cards[gpu].strip()


def device_file(gpu: int) -> Path:
    """The number in a device's name need not be its card's index, so the driver is asked."""
    try:
        report = subprocess.run(
            ["nvidia-smi", "--query", f"--id={card_of(gpu)}"], capture_output=True, text=True
        ).stdout
    except FileNotFoundError:
        raise BadInput(
            f"There is no GPU {gpu}: NVIDIA's driver is not installed. Take it out of sandbox.gpus."
        ) from None
    if not (minor := re.search(r"Minor Number\s*:\s*(\d+)", report)):
        raise BadInput(f"There is no GPU {gpu}, says nvidia-smi. Take it out of sandbox.gpus.")
    return Path(f"/dev/nvidia{minor[1]}")

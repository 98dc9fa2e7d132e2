"""Published schemes that do not split into the five stages. Their YAML names them under `baseline`."""

from collections.abc import Callable
from typing import Any

from schemes.baselines.green_list import GreenList
from schemes.baselines.synthid import SynthID
from schemes.baselines.textseal import TextSeal
from schemes.baselines.vllm import VllmGumbel
from schemes.contract import Scheme

BASELINES: dict[str, Callable[[Any, str], Scheme]] = {
    "green-list": GreenList,
    "synthid": SynthID,
    "textseal": TextSeal,
    "vllm": VllmGumbel,
}

"""Published schemes that do not split into the five stages. Their YAML names them under `baseline`."""

from collections.abc import Callable
from typing import Any

from schemes.baselines.dipmark import DiPMark
from schemes.baselines.green_list import GreenList
from schemes.baselines.mcmark import MCMark
from schemes.baselines.synthid import SynthID
from schemes.baselines.textseal import TextSeal
from schemes.baselines.vllm import VllmGumbel
from schemes.contract import Scheme

BASELINES: dict[str, Callable[[Any, str], Scheme]] = {
    "dipmark": DiPMark,
    "green-list": GreenList,
    "mcmark": MCMark,
    "synthid": SynthID,
    "textseal": TextSeal,
    "vllm": VllmGumbel,
}

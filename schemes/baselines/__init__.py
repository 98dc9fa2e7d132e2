"""Published schemes that do not split into the five stages. Their YAML names them under `baseline`."""

from schemes.baselines.base import Baseline
from schemes.baselines.green_list import GreenList
from schemes.baselines.synthid import SynthID
from schemes.baselines.textseal import TextSeal

BASELINES: dict[str, type[Baseline]] = {"green-list": GreenList, "synthid": SynthID, "textseal": TextSeal}

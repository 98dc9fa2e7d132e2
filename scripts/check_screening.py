"""Holds the lab's shortcuts against the real model, and prints the tables of docs/comparing.md.

python scripts/check_screening.py rates|repetition [PROMPTS]

It uses the settings of the first study in configs/ablation.yaml, so it shares its bank and replies.
"""

import sys
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

from evaluator.metrics import ROBUSTNESS
from evaluator.paired import difference
from harness.ablation.config import read_ablation
from harness.ablation.experiment import Experiment
from harness.ablation.run import Ablation
from harness.cli.console import progress_bars
from schemes.spec import preset_names, read_spec

REPLIES = 64


def rates(experiment: Experiment) -> None:
    """Planted against generated rates, for every preset that can be planted."""
    lab, metrics = experiment.lab, experiment.evaluator.metrics
    for spec in map(read_spec, preset_names()):
        if lab.obstacle(spec):
            continue
        planted, real = lab.plant([spec], REPLIES)[0].results(metrics), lab.generate(spec, REPLIES).results(metrics)
        cells = [f"{planted[name].value:.0f} / {real[name].value:.0f}" for name in planted]
        gap = difference(planted[ROBUSTNESS.name], real[ROBUSTNESS.name])
        print(f"| `{spec.name}` | {' | '.join(cells)} | {gap.value:+.1f} ± {gap.high - gap.value:.1f} |", flush=True)


def repetition(experiment: Experiment) -> None:
    """The estimate against real replies, for each distinct sampler of the catalogue."""
    repetition, protocol, samplers = experiment.lab.repetition, experiment.study.protocol, {}
    for variant in experiment.study.variants:
        real = repetition.measure(variant.spec, protocol.diversity_prompts, protocol.diversity_replies)
        samplers.setdefault(real.tobytes(), (variant.name, repetition.estimate(variant.spec).mean(), real))
    names, estimates, reals = zip(*samplers.values(), strict=True)
    table = np.array(reals)
    for name, estimate, real in zip(names, estimates, table.mean(axis=1), strict=True):
        print(f"{estimate:6.1f} {real:6.1f}  {name}")
    print(f"Over {len(names)} samplers, the rank correlation is {spearmanr(estimates, table.mean(axis=1))[0]:.3f}.")
    halves = spearmanr(table[:, ::2].mean(axis=1), table[:, 1::2].mean(axis=1))[0]
    print(f"Between two halves of the real replies it is {halves:.3f}.")


def main(check: str, *prompts: str) -> None:
    settings, studies = read_ablation(Path(__file__).parents[1] / "configs" / "ablation.yaml")
    run = {"rates": rates, "repetition": repetition}[check]
    with progress_bars() as progress:
        settings = settings.model_copy(update={"prompts": list(prompts) or settings.prompts})
        run(Ablation(settings, [own for own in studies if own.name == "components"], progress).experiments[0])


if __name__ == "__main__":
    main(*sys.argv[1:])

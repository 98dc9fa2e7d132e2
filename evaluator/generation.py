"""Writes the marked replies with controls hidden among them, and attacks them."""

import numpy as np

from evaluator.attacks.applying import attack_replies
from evaluator.attacks.base import Attack
from evaluator.detection import shuffled
from evaluator.metrics import CLEAN
from evaluator.records import Generated
from evaluator.samples import Sample
from evaluator.workload import Workload
from schemes.arrays import Keys
from schemes.runner import OpenRunner
from schemes.secret import Secret

TRUE_TRACES = 128


def generate_marked(
    open_runner: OpenRunner,
    workload: Workload,
    attacks: dict[str, Attack],
    true_keys: Keys,
    sample_prompts: list[str],
    noise_secret: Secret,
) -> Generated:
    engine, run, controls = workload.engine, workload.run, workload.protocol.control_replies
    secret, marked = noise_secret.child("generation"), len(true_keys) * len(run)
    # A control borrows the prompt of a random marked reply, so that it is batched like one and looks like one.
    borrowed = [run[index] for index in np.resize(shuffled(len(run), secret.child("control prompts")), controls)]
    fresh_keys = secret.child("fresh keys").keys(controls + len(sample_prompts))
    stolen = workload.protocol.prompts * workload.protocol.forgery
    traced = ((shuffled(marked, secret.child("traced")) < TRUE_TRACES) | (np.arange(marked) < stolen)).tolist()
    with open_runner() as runner:
        replies, traces = workload.write(
            runner,
            run * len(true_keys) + borrowed + sample_prompts,
            np.append(true_keys.repeat(len(run)), fresh_keys),
            traced + [True] * controls + [False] * len(sample_prompts),
            secret,
            "Writing marked replies",
        )
    read, measures = workload.measure(replies[:marked])

    # The samples come last, and are attacked with the rest.
    clean = [text.tokens for text in read] + replies[marked + controls :]
    tokens, reports = {CLEAN: dict(enumerate(clean))}, {}
    for name, attack in attacks.items():
        tokens[name], reports[name] = attack_replies(
            attack, engine, clean, noise_secret.child("attack", name), len(read)
        )
    samples = [
        Sample(prompt, int(key), {name: own.pop(len(read) + number, None) for name, own in tokens.items()})
        for number, (prompt, key) in enumerate(zip(sample_prompts, fresh_keys[controls:], strict=True))
    ]
    return Generated(
        true_keys,
        tokens,
        measures,
        reports,
        traces[-controls:],
        traces[:-controls],
        traces[:stolen],
        samples,
        {CLEAN: read},
    )

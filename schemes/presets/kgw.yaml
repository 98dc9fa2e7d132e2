name: kgw
description: Kirchenbauer et al.'s green list. It distorts, so verification rejects it.
baseline: green-list
context: {type: fixed, width: 1}
gamma: 0.25
delta: 2

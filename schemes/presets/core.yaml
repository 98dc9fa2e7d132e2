name: core
description: A Gumbel race with the Gamma detector; the reference of every ablation.
unit: token
context: {type: fixed, width: 2}
transform: gumbel-race
detector: gamma

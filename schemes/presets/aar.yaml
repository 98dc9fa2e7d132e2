name: aar
description: Aaronson's Gumbel race, detected by a Kolmogorov-Smirnov test.
unit: token
context: {type: fixed, width: 3}
transform: gumbel-race
detector: kolmogorov-smirnov

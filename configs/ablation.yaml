# What each component is worth, and the paper's findings.
#   automark ablate configs/ablation.yaml
# Rates are planted on one bank of 1,000 replies. Most of its hours on a CPU go on real replies for Self-BLEU.
seed: 0
prompts: builtin-prompts
evaluation: {chat_template: true, min_tokens: 80, max_tokens: 80, prompts: 1000}

studies:
  components:
    evaluation: &words {diversity_prompts: 16, diversity_replies: 8, attacks: [deletion, substitution]}
    changes:  # Without this block, every example of every component is tried.
      lexical unit: {unit: lexical}
      fixed k=1: {context.width: 1}
      fixed k=3: {context.width: 3}
      unordered k=2: {context: unordered}
      adaptive length: {context: adaptive}
      anchored: {context: anchored}
      suffix cascade: {context: cascade}
      tally: {context: tally}
      ladder with floor: {context: {type: ladder, floor: 200}}
      # These reuse their seeds, so they are distortion-free only with the residual race.
      fixed k=0 + residual race: {context.width: 0, transform: residual-race}
      unordered pair + residual race: {context: pair, transform: residual-race}
      global + local + residual race: {context: global-local, transform: residual-race}
      global first use + residual race: {context: global-first-use, transform: residual-race}
      rare suffix + residual race: {context: rare-suffix, transform: residual-race}

      prelude: {score: prelude}
      prelude + ladder with floor: {score: prelude, context: {type: ladder, floor: 200}}
      copula 0.8: {score: {type: copula, rho: 0.8}}
      copula 0.9: {score: {type: copula, rho: 0.9}}
      copula 0.95: {score: {type: copula, rho: 0.95}}
      copula 0.9 with filter: {score: {type: copula, rho: 0.9, filter: true}}
      private sampling 0.2: {score: private-sampling}
      tail indicator: {score: tail-indicator}
      bands: {score: bands}
      channels 4: {score: {type: channels, count: 4}}
      channels 16: {score: {type: channels, count: 16}}
      channels 32: {score: {type: channels, count: 32}}
      latin channels 16: {score: latin-channels}
      antithetic channels 16: {score: antithetic-channels}
      stratified channels 16: {score: stratified-channels}
      ranked channels 13: {score: ranked-channels}
      gaussian direction d=2 + norm: {score: gaussian-direction, detector: chi-squared}
      gaussian direction d=2 + residual energy:
        {score: gaussian-direction, detector: {type: chi-squared, residual_energy: true}}
      gaussian direction d=2 + circle search: {score: gaussian-direction, detector: circle-search}
      signed sphere + predictive gamma: &sphere {score: spherical, detector: predictive-gamma}
      signed sphere + resultant: {score: spherical, detector: resultant}
      signed sphere + caps: {score: spherical, detector: caps}
      signed sphere + anchor distance: {score: spherical, detector: anchor-distance}
      axis + predictive gamma: {<<: *sphere, score.shape: axis}
      complex ray + predictive gamma: {<<: *sphere, score.shape: complex-ray}
      rotation + predictive gamma: {<<: *sphere, score.shape: rotation}
      rotation + residual race + predictive gamma: {<<: *sphere, score.shape: rotation, transform: residual-race}
      signed sphere + residual race + predictive gamma: {<<: *sphere, transform: residual-race}
      signed sphere + residual race + predictive gamma + fixed k=1:
        {<<: *sphere, transform: residual-race, context.width: 1}
      signed sphere + residual race + predictive gamma + global first use k=1:
        {<<: *sphere, transform: residual-race, context: {type: global-first-use, width: 1}}

      band race: {transform: band-race}
      pool race: {transform: pool-race}
      moment bridge: {transform: moment-bridge}
      quantile race: {transform: quantile-race, detector: quantile}
      quantile race + wheel: {score: wheel, transform: quantile-race, detector: quantile-wheel}
      transport race 32: {transform: transport-race}
      quota transport 32: {transform: quota-transport}
      residual race: {transform: residual-race}
      sealed race + word tiers: {transform: sealed-race, detector: word-tiers}
      content gate: {context: last-important, transform: content-gate}
      interleaved gate: {context: interleaved, transform: interleaved-gate}

      gaussian detector: {detector: gaussian}
      clustering detector: {detector: clustering}
      excess detector: {detector: excess}
      weighted gamma: {detector: weighted-gamma}
      position evidence: {detector: {type: position-evidence, weighted: false}}
      weighted position evidence: {detector: position-evidence}

  units:
    units: [token, lexical]
    evaluation: *words
    changes:
      fixed k=1: {context.width: 1}
      ladder with floor: {context: {type: ladder, floor: 200}}
      global first use + residual race: {context: global-first-use, transform: residual-race}

  presets:
    multiplier: 1  # As in the paper's table of presets.
    draws: 8
    evaluation: &many {diversity_prompts: 32, diversity_replies: 16}
    changes:
      residual race: {transform: residual-race}
      gaussian detector: {detector: gaussian}
      weighted position evidence: {detector: position-evidence}
    schemes: [aar, synthid, textseal-high, concordmark-low, concordmark-high, rotationfirst]
    comparisons:
      - [concordmark-low, aar]
      - [concordmark-low, synthid]
      - [concordmark-low, textseal-high]
      - [concordmark-high, aar]
      - [concordmark-high, synthid]
      - [concordmark-high, textseal-high]
      - [rotationfirst, aar]
      - [rotationfirst, synthid]
      - [rotationfirst, textseal-high]
      - [rotationfirst, concordmark-low]

  noise:  # Three ways to buy diversity. Key switching is TextSeal's, on the reference's context.
    multiplier: 1
    draws: 8
    evaluation: *many
    changes:
      copula 0.9: {score: {type: copula, rho: 0.9}}
      private sampling 0.2: {score: private-sampling}
    schemes: ["textseal:context.width=2,switch=0.2"]
    comparisons:
      - [copula 0.9, private sampling 0.2]
      - [copula 0.9, "textseal:context.width=2,switch=0.2"]

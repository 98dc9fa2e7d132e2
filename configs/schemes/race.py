"""A whole watermark: the Gumbel race over the last few tokens, with the Gamma detector."""

from schemes import (
    Scheme,
    addresses,
    distinct,
    draw,
    exponential_sums,
    gamma_tail,
    race,
    seed_of,
    uniforms,
    window_seeds,
)


class Race(Scheme):
    width = 4

    def sample(self, request, candidates, probs):
        used = request.state.setdefault("used", set())
        seed = seed_of(request.tokens[-self.width :])
        # Racing twice on one seed would repeat its scores, and distort the reply.
        if len(request.tokens) < self.width or seed in used:
            return draw(request.rng, probs)
        used.add(seed)
        return race(uniforms(addresses(seed, candidates), request.key), probs)

    def detect(self, text, keys):
        scored = distinct(addresses(window_seeds(text.tokens, self.width), text.tokens))
        return gamma_tail(len(scored), exponential_sums(scored, keys))

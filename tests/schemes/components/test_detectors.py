"""Each detector against its formula, written plainly for one key."""

import numpy as np
import pytest
from scipy import optimize, special, stats

from schemes import prf, tails
from schemes.components.detectors.predictive_gamma import dictionary
from schemes.components.scores.spherical import Spherical
from tests.schemes.components import world

Q = special.gammaincc
KEY = 7


def u_at(seed_units, unit, lane=0, key=KEY):
    return prf.uniforms(prf.addresses(prf.seed_of(seed_units), [unit], lane), key).item()


def inputs(text, width=1):
    """Each distinct (context, token), with its first position."""
    tokens, first = text.tokens.tolist(), {}
    for position in range(width, len(tokens)):
        first.setdefault((tuple(tokens[position - width : position]), tokens[position]), position)
    return first


def normals(pair, count):
    u = np.array([u_at(*pair, lane) for lane in range(1, count + 2)])
    radii, angles = np.sqrt(-2 * np.log(u[0:count:2])), 2 * np.pi * u[1 : count + 1 : 2]
    return np.ravel([radii * np.cos(angles), radii * np.sin(angles)], order="F")[:count]


def points(text, count):
    z = np.array([normals(pair, count) for pair in inputs(text)])
    return z / np.linalg.norm(z, axis=1, keepdims=True)


def exponentials(text):
    return np.array([-np.log(1 - u_at(*pair)) for pair in inputs(text)])


def gamma(text):
    return Q(len(inputs(text)), exponentials(text).sum())


def gaussian(text):
    z = stats.norm.ppf([u_at(*pair) for pair in inputs(text)])
    return stats.norm.sf(z.sum() / np.sqrt(len(z)))


def kolmogorov_smirnov(text):
    return stats.kstest([u_at(*pair) for pair in inputs(text)], "uniform", alternative="less").pvalue


def by_context(text):
    contexts, e = np.array([context[0] for context, _ in inputs(text)]), exponentials(text)
    return np.array([-np.log(Q((contexts == own).sum(), e[contexts == own].sum())) for own in set(contexts)])


def clustering(text):
    return Q(len(z := by_context(text)), z.sum())


def excess(text):
    z = by_context(text)
    total, b = np.maximum(z - np.log(2), 0).sum(), np.arange(1, len(z) + 1)
    return (stats.binom.pmf(b, len(z), 0.5) * Q(b, total)).sum()


def eta(text, positions):
    return 1 + np.round(4 * np.clip(-text.logprobs[list(positions)], 0, 2.5)) / 4


def lugannani_rice(weights, total):
    theta = optimize.brentq(lambda t: (weights / (1 - weights * t)).sum() - total, 0, 1 / weights.max() - 1e-12)
    w = np.sqrt(2 * (theta * total + np.log(1 - weights * theta).sum()))
    u = theta * np.sqrt(((weights / (1 - weights * theta)) ** 2).sum())
    return stats.norm.sf(w) + stats.norm.pdf(w) * (1 / u - 1 / w)


def weighted_gamma(text):
    weights = eta(text, inputs(text).values())
    return lugannani_rice(weights, weights @ exponentials(text))


def race_scores(text):
    scores, seen = {}, set()
    for (context, x), position in inputs(text).items():
        if context in seen:
            continue
        seen.add(context)
        odds = np.minimum(1e4, np.exp(text.top_logprobs[position] - text.logprobs[position]))
        rivals = {v: a for v, a in zip(text.top_tokens[position], odds, strict=True) if v != x and a >= 1e-3}
        rivals = {} if sum(rivals.values()) > 8 else rivals
        u, power = u_at(context, x), 1 + sum(rivals.values())
        won = all(u_at(context, v) < u**a for v, a in rivals.items())
        scores[position] = -np.log((1 - u**power) / power if won else 1 - u + u**power / power)
    return scores


def position_evidence(text):
    return Q(len(scores := race_scores(text)), sum(scores.values()))


def weighted_position_evidence(text):
    weights = eta(text, scores := race_scores(text))
    return lugannani_rice(weights, weights @ list(scores.values()))


def angles(text):
    return np.array([2 * np.pi * (u_at(context, unit) - u_at(context, -1)) for context, unit in inputs(text)])


def quantile(text):
    return tails.cosine_tail(len(inputs(text)), np.cos(angles(text)).sum(keepdims=True)).item()


def quantile_wheel(text):
    count, length = len(inputs(text)), abs(np.exp(1j * angles(text)).sum())
    kappa = 2 * np.sqrt(np.log(2000) / count)
    return special.i0(kappa) ** count / special.i0(kappa * length)


def norm(text):
    z = np.array([normals(pair, 3) for pair in inputs(text)])
    return stats.chi2.sf((z.sum(axis=0) ** 2).sum() / len(z), 3)


def residual_energy(text):
    z = np.array([normals(pair, 3) for pair in inputs(text)])
    return Q(2, -np.log(norm(text)) - stats.chi2.logsf(((z - z.mean(axis=0)) ** 2).sum(), 3 * (len(z) - 1)))


def circle_search(text):
    z, theta = np.array([normals(pair, 2) for pair in inputs(text)]), np.linspace(0, 2 * np.pi, 5000)
    t = -stats.norm.logcdf(-z @ [np.cos(theta), np.sin(theta)]).sum(axis=0).min()
    return Q(len(z), t) + 2 * np.sqrt(np.pi * t) * stats.gamma.pdf(t, len(z))


def resultant(text):
    z = points(text, 3)
    r, coordinate = np.linalg.norm(z.sum(axis=0)), stats.irwinhall(len(z), loc=-len(z), scale=2)
    return 2 * coordinate.cdf(-r) + 2 * r * coordinate.pdf(-r)


def caps(text):
    z = points(text, 3)
    counts = {q: [(np.delete(z, j, 0) @ z[j] >= 1 - 2 * q).sum() for j in range(16)] for q in (1 / 16, 1 / 8, 1 / 4)}
    return 48 * min(stats.binom.sf(max(own) - 1, len(z) - 1, q) for q, own in counts.items())


def anchor_distance(text):
    z = points(text, 3)
    return len(z) * min(Q(len(z) - 1, -np.log((1 - np.delete(z, j, 0) @ z[j]) / 2).sum()) for j in range(len(z)))


def anchored(text):
    tokens, eligible = text.tokens.tolist(), len(world.FILLERS)
    anchors = [next((a for a in tokens[:end][::-1][:4] if a >= eligible), None) for end in range(len(tokens))]
    pairs = {(anchor, unit) for anchor, unit in zip(anchors, tokens, strict=True) if anchor is not None}
    best = np.array([max(u_at([anchor], unit, distance) for distance in range(1, 5)) for anchor, unit in pairs])
    return Q(len(pairs), -np.log(1 - best**4).sum())


def least_p(text, channels):
    return min(
        Q(len(inputs(text)), -np.log(1 - np.array(u)).sum()) for u in zip(*map(channels, inputs(text)), strict=True)
    )


def independent(pair, count=4):
    return [u_at(*pair, key=prf.to_lane(prf.as_hashes(KEY), 1 + j).item()) for j in range(count)]


def antithetic(pair):
    return [value for u in independent(pair, 2) for value in (u, 1 - u)]


def latin(pair):
    return (u_at(*pair) + np.arange(4) / 4) % 1


def stratified(pair):
    u = np.array([u_at(*pair, lane) for lane in range(1, 9)])
    return (u[:4].argsort().argsort() + u[4:]) / 4


IN_SPACE = {"type": "gaussian-direction", "dimension": 3}
FORMULAS = [
    ({"detector": "gamma"}, gamma),
    ({"detector": "gaussian"}, gaussian),
    ({"detector": "kolmogorov-smirnov"}, kolmogorov_smirnov),
    ({"detector": "clustering"}, clustering),
    ({"detector": "excess"}, excess),
    ({"detector": "weighted-gamma"}, weighted_gamma),
    ({"detector": {"type": "position-evidence", "weighted": False}}, position_evidence),
    ({"detector": "position-evidence"}, weighted_position_evidence),
    ({"transform": "quantile-race", "detector": "quantile"}, quantile),
    ({"score": "wheel", "transform": "quantile-race", "detector": "quantile-wheel"}, quantile_wheel),
    ({"score": IN_SPACE, "detector": "chi-squared"}, norm),
    ({"score": IN_SPACE, "detector": {"type": "chi-squared", "residual_energy": True}}, residual_energy),
    ({"score": "gaussian-direction", "detector": "circle-search"}, circle_search),
    ({"score": "spherical", "detector": "resultant"}, resultant),
    ({"score": "spherical", "detector": "caps"}, caps),
    ({"score": "spherical", "detector": "anchor-distance"}, anchor_distance),
    ({"context": "anchored"}, anchored),
    ({"score": "channels"}, lambda text: -np.expm1(4 * np.log1p(-least_p(text, independent)))),
    ({"score": {"type": "antithetic-channels", "count": 4}}, lambda text: 4 * least_p(text, antithetic)),
    ({"score": {"type": "latin-channels", "count": 4}}, lambda text: 4 * least_p(text, latin)),
    ({"score": {"type": "stratified-channels", "count": 4}}, lambda text: 4 * least_p(text, stratified)),
    ({"transform": {"type": "quota-transport", "count": 4}}, lambda text: 4 * least_p(text, independent)),
]


@pytest.mark.parametrize(("document", "formula"), FORMULAS, ids=[world.label(document) for document, _ in FORMULAS])
def test_a_detector_gives_its_formula(document, formula):
    scheme = world.build({"context": {"type": "fixed", "width": 1}, **document})
    for seed in range(2):
        text = world.reply(scheme, KEY, 60, seed)
        tolerance = 1e-3 if formula is circle_search else 1e-8  # Both sides search a grid of angles.
        assert scheme.detect(text, prf.as_hashes(KEY)).item() == pytest.approx(
            min(formula(text), 1), rel=tolerance, abs=0
        )


def plain_predictive_scores(text, shape):
    """With B refreshed after every score."""
    sphere = Spherical(shape=shape)
    z, a = points(text, sphere.coordinates), dictionary(sphere).T
    if shape == "complex-ray":
        z, a = z[:, :3] + 1j * z[:, 3:], a[:, :3] + 1j * a[:, 3:]

    def d(b, point):
        r = abs(t := b.conj() @ point)
        rotation = 1 - 2 / np.pi * (np.arcsin(r) + r * np.sqrt(1 - r**2))
        return {"signed": (1 - t) / 2, "axis": 1 - r, "complex-ray": (1 - r**2) ** 2, "rotation": rotation}[shape]

    weights, b, scores = np.ones(len(a)), a[0], []
    for point in z:
        scores.append(-np.log(d(b, point)))
        weights *= d(a, point) ** -0.5
        weights /= weights.sum()
        b = weights @ a if shape == "signed" else np.linalg.eigh((a.T * weights) @ a.conj())[1][:, -1]
        b = b / np.linalg.norm(b)
    return np.array(scores)


@pytest.mark.parametrize("shape", ["signed", "axis", "complex-ray", "rotation"])
def test_predictive_gamma_follows_its_formula_and_loses_no_power(shape):
    score = {"type": "spherical", "shape": shape}
    stages = {"context": {"type": "fixed", "width": 1}, "score": score, "transform": "residual-race"}
    scheme, gains = world.build({**stages, "detector": "predictive-gamma"}), []
    for seed in range(8):
        text = world.reply(scheme, KEY, 200, seed)
        plain, explanation = plain_predictive_scores(text, shape), scheme.explain(text, KEY)
        fast = explanation.token_evidence[list(inputs(text).values())]
        assert explanation.p_value == pytest.approx(Q(len(fast), fast.sum()), rel=1e-9, abs=0)
        assert np.median(abs(fast - plain)[:16]) < 2e-3  # So far, B is refreshed after every score.
        gains.append([(fast - 1).sum(), (plain - 1).sum()])
    fast_gain, plain_gain = np.sum(gains, axis=0)
    assert fast_gain > 0.98 * plain_gain > 0


EXACT_TAILS = [
    {"detector": "gaussian"},
    {"detector": "clustering", "context": "pair"},
    {"detector": {"type": "position-evidence", "weighted": False}, "unit": "lexical"},
    {"detector": {"type": "position-evidence", "weighted": False}, "context": "global-first-use"},
    {"context": "anchored"},
    {"score": "channels"},
    {"score": IN_SPACE, "detector": {"type": "chi-squared", "residual_energy": True}},
    {"score": "spherical", "detector": "resultant"},
    *({"score": {"type": "spherical", **own}, "detector": "predictive-gamma"} for own in Spherical.examples()),
]


@pytest.mark.parametrize("document", EXACT_TAILS, ids=world.label)
def test_exact_p_values_are_uniform_over_keys(document):
    text = world.with_signals(np.random.default_rng(0).integers(8, 18, size=30))
    assert stats.kstest(world.build(document).detect(text, world.keys(10_000)), "uniform").pvalue > 1e-6


@pytest.mark.parametrize("count", [1, 2, 3, 7, 8, 9, 16, 30])
def test_the_cosine_tail_bounds_the_true_one_and_is_close_from_8_terms(count):
    cells = 4000  # Each cosine is rounded to a grid, and the sum's distribution found by convolution.
    masses = -np.diff(np.arccos(np.clip((np.arange(-cells, cells + 2) - 0.5) / cells, -1, 1))) / np.pi
    size = count * 2 * cells + 1
    summed = np.fft.irfft(np.fft.rfft(masses, 2 * size) ** count)[:size]
    sums, true = (np.arange(size) - 0.5) / cells - count, summed[::-1].cumsum()[::-1]
    checked = (true > 1e-7) & (true < 0.4) & (sums < count - 0.05)
    ratios = tails.cosine_tail(count, sums[checked][::10]) / true[checked][::10]
    assert ratios.min() >= 1
    assert count < 8 or ratios.max() < 1 + 1 / count


@pytest.mark.parametrize("count", [1, 2, 8, 500, 5000])
def test_tails_fall_all_the_way_to_the_largest_sum(count):
    for tail in (tails.cosine_tail, tails.resultant_tail):
        p_values = tail(count, np.linspace(0, count * (1 + 1e-15), 200))
        assert p_values[0] == pytest.approx(1)
        assert (np.diff(p_values) <= 1e-12).all()
        assert p_values[-1] > 0

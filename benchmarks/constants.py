"""How far proved regret constants are from the best, over random costs, weights and sizes.

    python benchmarks/constants.py [--draws COUNT] [--seed SEED] [--families NAME ...] [--labels COUNT ...]

Each constant is set against `regret_bound.lower`, and against a search that shares no code with calgeom's: differential
evolution over p and u, with the Bayes risk in closed form. The exit status is 1 if that search breaks a bound.
"""

import argparse
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from measure import cap_resources, print_heading, print_row
from scipy.special import expit, logsumexp, softmax

import calgeom as cg
from calgeom._model.link import rule_of

SIZES = (2, 3, 4, 5, 7, 10)
TARGET = 1.1
ISLANDS = 12
POPULATION = 24
GENERATIONS = 150
HALVINGS = 10
ROUNDING = 1e-11  # added to each surrogate regret


class Family(NamedTuple):
    losses: Callable[[Any], Any]
    """From scores to the losses of all the labels, both along the last axis."""
    minimiser: Callable[[Any], Any]
    psi: cg.Surrogate
    costs: Any = None
    """If the family has its own, for its own link."""
    link: cg.Link | None = None


def cross_entropy(codes: Any) -> Family:
    """Label y has the weight codes[y, j] on -ln softmax(u)_j."""
    n = len(codes)
    psi = cg.Surrogate.from_callable(lambda y, u: codes[y].sum() * logsumexp(u) - codes[y] @ u, n, n)
    return Family(lambda u: (logsumexp(u, axis=-1, keepdims=True) - u) @ codes.T, lambda p: np.log(p @ codes), psi)


def one_vs_all(phi: Callable[[Any], Any], best: Callable[[Any], Any], weights: Any) -> Family:
    """`best` gives the least point of a·φ(z) + φ(-z), for the odds a."""
    n = len(weights)
    own = np.diag(weights)
    others = weights[:, None] - own

    def loss(y: int, u: Any) -> Any:
        return weights[y] * sum(phi(u[j] if j == y else -u[j]) for j in range(n))

    return Family(
        lambda u: phi(u) @ own.T + phi(-u) @ others.T,
        lambda p: best(p @ own / (p @ others)),
        cg.Surrogate.from_callable(loss, n, n),
    )


def least_squares(code: Any, weights: Any) -> Family:
    n = len(code)
    psi = cg.Surrogate.from_callable(lambda y, u: weights[y] * ((u - code[y]) ** 2).sum(), n, n)
    return Family(
        lambda u: weights * ((u[..., None, :] - code) ** 2).sum(axis=-1),
        lambda p: (p * weights) @ code / (p @ weights)[..., None],
        psi,
    )


def mean_sign(odds: Any) -> Any:
    return (odds - 1) / (odds + 1)


def of_own_share(weights: Any, random: Any) -> Family:
    """Focal, poly-1 or generalised cross-entropy under argmax. A mistake costs its label's weight."""
    n = len(weights)
    gamma, epsilon, q = random.choice([0.5, 1, 2, 3]), random.choice([-0.5, 1, 2, 5]), random.choice([0.3, 0.5, 0.7])
    choices = [lambda s: -((1 - s) ** gamma) * np.log(s), lambda s: -np.log(s) - epsilon * s, lambda s: -(s**q) / q]
    f = choices[random.integers(len(choices))]
    logits = np.linspace(-90, 25, 40_001)
    shares = expit(logits)
    levels = np.maximum.accumulate(-np.log(np.maximum(-f(shares + 1e-60j).imag * 1e60, 1e-300)))  # ln(1/|f′|)

    def minimiser(p: Any) -> Any:
        """The slopes m·f′(s) are equal. Bisection finds the one at which the shares sum to 1."""
        low, high = np.full((*p.shape[:-1], 1), -60.0), np.full((*p.shape[:-1], 1), 60.0)
        for _ in range(40):
            middle = (low + high) / 2
            s = expit(np.interp(np.log(p * weights) + middle, levels, logits))
            is_small = s.sum(axis=-1, keepdims=True) < 1
            low, high = np.where(is_small, middle, low), np.where(is_small, high, middle)
        return np.log(s)

    psi = cg.Surrogate.from_callable(lambda y, u: weights[y] * f(np.exp(u[y]) / np.exp(u).sum()), n, n)
    costs = weights[:, None] * (1 - np.eye(n))
    return Family(lambda u: weights * f(softmax(u, axis=-1)), minimiser, psi, costs, cg.links.argmax(n))


def multi_label(n: int, random: Any) -> Family:
    """A weighted margin loss for each of a few tags, under the sign link. The labels are the sets of tags."""
    tags = min(max(n // 2, 1), 4)
    bits = np.array(list(product((0, 1), repeat=tags)))
    misses, alarms = random.choice([1, 2, 5, 20], size=(2, tags))
    phi, best = list(MARGINS.values())[random.integers(len(MARGINS))]
    own, others = bits * misses, (1 - bits) * alarms

    def loss(y: int, u: Any) -> Any:
        return sum((own + others)[y, j] * phi(u[j] if bits[y, j] else -u[j]) for j in range(tags))

    return Family(
        lambda u: phi(u) @ own.T + phi(-u) @ others.T,
        lambda p: best(p @ own / (p @ others)),
        cg.Surrogate.from_callable(loss, len(bits), tags),
        own @ (1 - bits).T + others @ bits.T,
        cg.links.sign(tags),
    )


def lee_lin_wahba(n: int, random: Any) -> Family:
    """For the 0-1 loss, with the exponential or the squared margin loss."""
    costs = 1 - np.eye(n, dtype=int)
    choices = [
        (np.exp, lambda risks: -np.log(risks)),
        (lambda z: (1 + z) ** 2, lambda risks: n * softmax(-np.log(risks), axis=-1)),
    ]
    phi, best = choices[random.integers(len(choices))]
    psi = cg.Surrogate.from_callable(lambda y, u: costs[y] @ phi(u - u.mean()), n, n)

    def losses(u: Any) -> Any:
        return phi(u - u.mean(axis=-1, keepdims=True)) @ costs.T

    return Family(losses, lambda p: best(p @ costs), psi, costs, cg.links.argmax(n))


def cost_weighted(n: int, random: Any) -> Family:
    """One-vs-all, in which each score's two terms are weighted by the gain and the cost of its prediction."""
    _, costs = random_costs(n, random)
    gains = costs.max() - costs
    phi, best = list(MARGINS.values())[random.integers(len(MARGINS))]
    count = costs.shape[1]
    psi = cg.Surrogate.from_callable(lambda y, u: gains[y] @ phi(u) + costs[y] @ phi(-u), n, count)
    return Family(
        lambda u: phi(u) @ gains.T + phi(-u) @ costs.T,
        lambda p: best(p @ gains / (p @ costs)),
        psi,
        costs,
        cg.links.argmax(count),
    )


MARGINS = {
    "logistic": (lambda z: np.logaddexp(0, -z), np.log),
    "exponential": (lambda z: np.exp(-z), lambda odds: np.log(odds) / 2),
    "squared-hinge": (lambda z: np.maximum(1 - z, 0) ** 2, mean_sign),
}
FAMILIES: dict[str, Callable[[Any, Any], Family]] = {
    "cross-entropy": lambda w, random: cross_entropy(np.diag(w)),
    "smoothed": lambda w, random: cross_entropy((8 * np.eye(len(w)) + 1) * w[:, None]),
    "logistic": lambda w, random: one_vs_all(*MARGINS["logistic"], w),
    "exponential": lambda w, random: one_vs_all(*MARGINS["exponential"], w),
    "squared-hinge": lambda w, random: one_vs_all(*MARGINS["squared-hinge"], w),
    "least-squares": lambda w, random: least_squares(np.eye(len(w)) + np.triu(random.integers(2, size=w.shape * 2)), w),
    "focal-and-kin": of_own_share,
    "multi-label": lambda w, random: multi_label(len(w), random),
    "lee-lin-wahba": lambda w, random: lee_lin_wahba(len(w), random),
    "cost-weighted": lambda w, random: cost_weighted(len(w), random),
}


def random_costs(n: int, random: Any) -> tuple[str, Any]:
    wrong = 1 - np.eye(n, dtype=int)
    kinds = {
        "0-1": wrong,
        "by label": wrong * 10 ** random.integers(5, size=(n, 1)),
        "general": wrong * random.integers(1, 10, size=(n, n)),
        "uneven": wrong * np.round(10 ** random.uniform(0, 3, size=(n, n))).astype(int),
        "abstention": np.hstack([20 * wrong, np.full((n, 1), random.integers(1, 10))]),
    }
    kind = str(random.choice(list(kinds)))
    return kind, kinds[kind]


def largest_ratio(family: Family, costs: Any, link: cg.Link, random: Any) -> float:
    """Of target regret to √(surrogate regret). A point holds the logits of p, and then u."""
    n, count = costs.shape
    dim = family.psi.dim
    wanted = (np.arange(ISLANDS) % count)[:, None]  # each island searches the scores with one prediction

    def distributions(logits: Any) -> Any:
        p = np.exp(np.clip(logits - logits.max(axis=-1, keepdims=True), -25, 0))
        return p / p.sum(axis=-1, keepdims=True)

    def predict(u: Any) -> Any:
        """The search ends next to a tie, where exact predictions are slow."""
        return rule_of(link).predict_floats(u.reshape(-1, dim)).reshape(*u.shape[:-1], 1)

    def improved(points: Any) -> tuple[Any, Any]:
        """The points and their ratios, after each u has gone towards the minimiser as far as its prediction lasts."""
        p = distributions(points[..., :n])
        u = points[..., n:]
        predictions = predict(u)
        best = inner = family.minimiser(p)
        for _ in range(HALVINGS):
            middle = (inner + u) / 2
            kept = predict(middle) == predictions
            u = np.where(kept, middle, u)
            inner = np.where(kept, inner, middle)
        risks = p @ costs
        target = np.take_along_axis(risks, predictions, axis=-1)[..., 0] - risks.min(axis=-1)
        target[predictions[..., 0] != wanted] = 0
        regret = (p * (family.losses(u) - family.losses(best))).sum(axis=-1)
        ratios = np.nan_to_num(target / np.sqrt(np.maximum(regret, 0) + ROUNDING))
        return np.concatenate([points[..., :n], u], axis=-1), ratios

    shape = (ISLANDS, POPULATION, n)
    logits = random.normal(size=shape) * random.choice([1, 3, 8], size=(ISLANDS, 1, 1))
    believed = logits + 2 * random.normal(size=shape) + 6 * random.random(shape) * (np.arange(n) == wanted[..., None])
    scores = family.minimiser(distributions(believed)) + 0.1 * random.normal(size=(ISLANDS, POPULATION, dim))
    points = np.concatenate([logits, scores], axis=-1)
    points, values = improved(points)
    for _ in range(GENERATIONS):
        leaders = np.take_along_axis(points, values.argmax(axis=1)[:, None, None], axis=1)
        first, second = (points[:, random.permutation(POPULATION)] for _ in range(2))
        greed, stride = random.random((2, ISLANDS, POPULATION, 1))
        trials = points + greed * (leaders - points) + (0.3 + 0.7 * stride) * (first - second)
        trials[..., :n] += random.normal(size=shape) * random.choice([0, 0.3, 3], p=[0.8, 0.1, 0.1], size=shape)
        trials[..., n:] += stride * (trials[..., n:] - family.minimiser(distributions(trials[..., :n])))  # overshoot
        trials, trial_values = improved(np.clip(trials, -30, 30))
        points = np.where((trial_values > values)[..., None], trials, points)
        values = np.maximum(values, trial_values)
    return float(values.max())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--draws", type=int, default=10, help="for each family")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--families", nargs="+", choices=list(FAMILIES), default=list(FAMILIES))
    parser.add_argument("--labels", nargs="+", type=int, default=SIZES, help="the sizes to draw from")
    options = parser.parse_args()
    cap_resources()

    rows = defaultdict(list)
    for name in options.families:
        for draw in range(options.draws):
            random = np.random.default_rng([options.seed, draw, list(FAMILIES).index(name)])
            n = int(random.choice(options.labels))
            weights = random.choice([0.25, 0.5, 1, 2, 5], size=n) if random.random() < 0.5 else np.ones(n)
            family = FAMILIES[name](weights, random)
            kind, costs = random_costs(n, random) if family.link is None else ("its own", family.costs)
            verdict = cg.check(family.psi, costs, family.link)
            started = time.process_time()
            bound = verdict.regret_bound
            seconds = time.process_time() - started
            if bound is None or bound.constant is None:
                sys.exit(f"No constant for {name}, draw {draw}:\n{verdict}")
            searched = largest_ratio(family, costs, verdict.link, random)
            slack = bound.constant / bound.lower
            rows[name].append((slack, searched / bound.constant, seconds))
            if slack > TARGET or searched > bound.constant:
                numbers = f"constant {float(bound.constant):.5g}, lower {bound.lower:.5g}, search {searched:.5g}"
                print(
                    f"{name}, draw {draw}: {len(costs)} labels, {kind} costs, weights {weights}: {numbers}", flush=True
                )

    print_heading("Surrogate", "Within 10% of `lower`", "Worst", "Search ÷ constant, at most", "CPU seconds, at most")
    for name, own in rows.items():
        slack, share, seconds = np.array(own).T
        within = f"{(slack <= TARGET).sum()} of {len(own)}"
        print_row(name, within, f"{slack.max() - 1:.1%}", f"{share.max():.4f}", f"{seconds.max():.1f}")
    return int(any(share > 1 for own in rows.values() for _, share, _ in own))


if __name__ == "__main__":
    sys.exit(main())

"""PyTorch losses are read as the loss of one example, or refused, or sampled with the cause named."""

import pickle
from fractions import Fraction
from functools import partial

import numpy as np
import pytest

import calgeom as cg
from calgeom._model.surrogate import definition
from calgeom._read.torch import is_batch_loss

torch = pytest.importorskip("torch")
nn, F = torch.nn, torch.nn.functional

WEIGHT = torch.tensor([0.5, 2.0, 3.25])
EYE = torch.eye(3, dtype=torch.float64)
POINTS = np.vstack([np.random.default_rng(7).normal(size=(8, 3)) * 2, [[0, 0, 0], [1, 1, -1], [0, 1, 2]]])
BALANCED = [[0, 2, 2], [4, 0, 4], [12, 12, 0]]


def assert_losses(psi, of_one_example, target=None):
    """`of_one_example` is called on batches of one."""
    assert psi.is_exact, psi.why_inexact
    for u in POINTS[:, : psi.dim]:
        rows = [torch.as_tensor(y if target is None else target(y))[None] for y in range(psi.n_labels)]
        expected = [float(of_one_example(torch.tensor(u)[None], row).sum()) for row in rows]
        assert list(map(float, psi(u))) == pytest.approx(expected, rel=1e-6, abs=1e-6)


def one_hot(y):
    return EYE[y]


@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"weight": WEIGHT},
        {"label_smoothing": 0.1},
        {"weight": WEIGHT, "label_smoothing": 0.2, "ignore_index": 1},
        {"weight": torch.tensor([0.7, 0.2, 0.1]), "label_smoothing": 0.1},
    ],
)
def test_cross_entropy_keeps_its_class_weights_under_every_reduction(options, reduction):
    psi = cg.Surrogate.from_torch(nn.CrossEntropyLoss(reduction=reduction, **options), 3)
    assert_losses(psi, nn.CrossEntropyLoss(reduction="none", **options).double())
    assert definition(psi).form.is_convex


@pytest.mark.parametrize("reduction", ["mean", "sum"])
@pytest.mark.parametrize(
    ("make", "options", "target"),
    [
        (nn.CrossEntropyLoss, {"weight": WEIGHT, "label_smoothing": 0.1}, lambda y: 0.7 * EYE[y] + 0.1),
        (nn.MultiMarginLoss, {}, None),
        (nn.MultiMarginLoss, {"p": 2, "margin": 0.3, "weight": WEIGHT}, None),
        (nn.BCEWithLogitsLoss, {}, one_hot),
        (nn.BCEWithLogitsLoss, {"weight": WEIGHT, "pos_weight": WEIGHT.flip(0)}, lambda y: 0.8 * EYE[y] + 0.1),
        (nn.MultiLabelSoftMarginLoss, {"weight": WEIGHT}, lambda y: 1 - EYE[y]),
        (nn.MultiLabelMarginLoss, {}, lambda y: [[0, -1, 1], [2, 0, -1], [1, 1, -1]][y]),
        (nn.SoftMarginLoss, {}, lambda y: 2 * EYE[y] - 1),
        (nn.HingeEmbeddingLoss, {"margin": 2}, lambda y: 2 * EYE[y] - 1),
        (nn.MSELoss, {}, one_hot),
        (nn.L1Loss, {}, one_hot),
        (nn.HuberLoss, {"delta": 0.5}, one_hot),
        (nn.SmoothL1Loss, {"beta": 2}, one_hot),
        (nn.PoissonNLLLoss, {}, one_hot),
    ],
)
def test_the_losses_of_torch_nn(make, options, target, reduction):
    psi = cg.Surrogate.from_torch(make(reduction=reduction, **options), 3, target=target)
    assert_losses(psi, make(reduction=reduction, **options).double(), target)
    assert definition(psi).form.is_convex


def focal(scores, targets):
    ce = F.cross_entropy(scores, targets, reduction="none")
    return ((1 - torch.exp(-ce)) ** 2 * ce).mean()


def margins_in_place(scores, targets):
    shifted = scores.clone()
    shifted[torch.arange(len(scores)), targets] -= WEIGHT[targets]
    return F.cross_entropy(shifted.mul_(2), targets)


def hardest_rival(scores, targets):
    rivals = scores.scatter(1, targets[:, None], -torch.inf)
    return F.relu(1 + rivals.max(dim=1).values - scores.gather(1, targets[:, None]).squeeze(1)).mean()


def one_at_a_time(scores, targets):
    return sum(torch.logsumexp(row, 0) - row[y] for row, y in zip(scores, targets.tolist(), strict=True)) / len(scores)


def with_a_mask(scores, targets):
    margins = 1 - scores * (2 * F.one_hot(targets, 3) - 1)
    margins[margins < 0] = 0
    return torch.where(margins < 2, margins**2, 4 * margins - 4).sum(1).mean()


def checks_its_input(scores, targets):
    assert torch.isfinite(scores).all() and not torch.isnan(scores).any()
    return F.cross_entropy(scores.float(), targets)


@pytest.mark.parametrize(
    "loss",
    [
        focal,
        margins_in_place,
        hardest_rival,
        one_at_a_time,
        with_a_mask,
        checks_its_input,
        lambda s, t: F.nll_loss(s.softmax(1).clamp(min=1e-8).log(), t),
        lambda s, t: F.kl_div(s.log_softmax(1), F.one_hot(t, 3) * 0.7 + 0.1, reduction="batchmean"),
        lambda s, t: F.binary_cross_entropy(s.sigmoid(), F.one_hot(t, 3).to(s.dtype)),
        lambda s, t: 1 - s.softmax(1).gather(1, t[:, None]).mean(),
        lambda s, t: WEIGHT[t].mean() - (WEIGHT[t] * s.softmax(1).gather(1, t[:, None])[:, 0]).mean(),
        lambda s, t: F.relu((s + 1 - F.one_hot(t, 3)).topk(2).values.mean(1) - s.gather(1, t[:, None])[:, 0]).sum(),
        lambda s, t: F.cross_entropy(s.gather(1, s.argsort(1)), t),
        lambda s, t: F.cross_entropy(s / (s.norm(dim=1, keepdim=True) + 0.1), t),
        lambda s, t: F.cross_entropy(s.scatter_add(1, t[:, None], -torch.ones_like(s)), t),
        lambda s, t: F.cross_entropy(F.elu(s) @ EYE.flip(0) + F.softplus(s, beta=2) + F.leaky_relu(s), t),
        lambda s, t: -F.layer_norm(s, (3,)).log_softmax(1)[:, t].diag().mean(),
        lambda s, t: F.triplet_margin_loss(s, EYE[t], EYE[(t + 1) % 3]),
        lambda s, t: -torch.distributions.Categorical(logits=s).log_prob(t).mean(),
        lambda s, t: F.margin_ranking_loss(s[:, 0], s[:, 1], (t > 0) * 2.0 - 1, margin=1),
        lambda s, t: F.cosine_embedding_loss(s, EYE[t], torch.ones(len(t))),
    ],
)
def test_losses_as_people_write_them(loss):
    assert_losses(cg.Surrogate.from_torch(loss, 3), loss)


def test_losses_with_a_linear_layer_of_their_own():
    torch.manual_seed(0)
    adaptive = nn.AdaptiveLogSoftmaxWithLoss(3, 3, [2], div_value=1.0)
    assert_losses(cg.Surrogate.from_torch(adaptive, 3), lambda s, t: adaptive(s.float(), t).loss.detach())
    if hasattr(nn, "LinearCrossEntropyLoss"):
        linear = nn.LinearCrossEntropyLoss(2, 3)
        assert_losses(cg.Surrogate.from_torch(linear, 3, dim=2), lambda s, t: linear(s.float(), t).detach())


def test_a_weighted_mean_written_by_hand():
    def loss(scores, targets):
        return (WEIGHT[targets] * F.cross_entropy(scores, targets, reduction="none")).sum() / WEIGHT[targets].sum()

    assert_losses(cg.Surrogate.from_torch(loss, 3), nn.CrossEntropyLoss(WEIGHT.double(), reduction="sum"))


def test_class_weights_change_the_verdict():
    psi = cg.Surrogate.from_torch(nn.CrossEntropyLoss(weight=torch.tensor([1.0, 2.0, 6.0])), 3)
    assert cg.check(psi, BALANCED, cg.links.argmax(3)).calibrated is True
    assert cg.check(psi, cg.losses.zero_one(3), cg.links.argmax(3)).calibrated is False


@pytest.mark.parametrize("counts", [[7.0, 2.0, 1.0], [5000.0, 500.0, 50.0]])
@pytest.mark.parametrize("inside", [False, True])
def test_logit_adjustment_in_float32_is_exact(counts, inside):
    prior = torch.tensor(counts) / sum(counts)
    log_prior = prior.log()
    psi = cg.Surrogate.from_torch(lambda s, t: F.cross_entropy(s + (prior.log() if inside else log_prior), t), 3)
    L = [[f"{int(y != t)}/{int(counts[y])}" for t in range(3)] for y in range(3)]
    assert cg.check(psi, L, cg.links.argmax(3), time_limit=20).calibrated is True


def test_a_clamp_is_read_as_written():
    psi = cg.Surrogate.from_torch(lambda s, t: F.nll_loss(s.softmax(1).clamp(min=1e-8).log(), t), 3)
    assert psi([0, 100, 0])[0] == pytest.approx(8 * np.log(10)) and not definition(psi).form.is_convex


@pytest.mark.parametrize(
    ("loss", "n", "dim", "target"),
    [
        (nn.BCEWithLogitsLoss(), 3, 3, one_hot),
        (nn.BCEWithLogitsLoss(), 2, 1, lambda y: [float(y)]),
        (nn.MSELoss(), 3, 1, lambda y: [float(y)]),
        (nn.SoftMarginLoss(), 2, 1, lambda y: [2.0 * y - 1]),
        (partial(F.soft_margin_loss, reduction="sum"), 2, 1, lambda y: [2.0 * y - 1]),
        (nn.MultiLabelMarginLoss(), 3, 3, lambda y: [y, -1, -1]),
        (lambda s, t: -(t * s.log_softmax(1)).sum(1).mean(), 3, 3, one_hot),
        (lambda s, t: F.softplus((1 - 2 * t) * s[:, 0]).mean(), 2, 1, None),
    ],
)
def test_the_kind_of_target_is_found(loss, n, dim, target):
    psi = cg.Surrogate.from_torch(loss, n, dim)
    assert_losses(psi, loss, target and (lambda y: torch.as_tensor(np.asarray(target(y)))))


def test_a_guessed_target_is_reported(tmp_path):
    verdict = cg.check(cg.Surrogate.from_torch(nn.BCEWithLogitsLoss(), 3), cg.losses.zero_one(3), cg.links.argmax(3))
    assert verdict.calibrated and "one-hot" in str(verdict)


def test_a_loss_for_segmentation_is_given_pixels():
    def per_pixel(scores, targets):
        _, _, height, width = scores.shape
        return F.cross_entropy(scores, targets.view(-1, height, width))

    assert_losses(cg.Surrogate.from_torch(per_pixel, 3), F.cross_entropy)


def dice(scores, targets):
    p, t = scores.softmax(1), F.one_hot(targets, 3)
    return 1 - (2 * (p * t).sum(0) / (p + t).sum(0)).mean()


@pytest.mark.parametrize(
    "loss",
    [
        dice,
        lambda s, t: F.cross_entropy(s - s.mean(0), t),
        lambda s, t: (1 - torch.exp(-F.cross_entropy(s, t))) ** 2 * F.cross_entropy(s, t),
        lambda s, t: F.cross_entropy(s, t, reduction="none").topk(max(len(t) // 2, 1)).values.mean(),
        lambda s, t: F.cross_entropy(s, t, weight=1 / (1.0 + t.bincount(minlength=3))),
        lambda s, t: (WEIGHT[t][:, None] * F.cross_entropy(s, t, reduction="none") ** (1 + t[:, None])).mean(),
    ],
)
def test_a_loss_that_couples_a_batch_is_refused(loss):
    with pytest.raises(cg.InputError, match="couples the examples of a batch"):
        cg.Surrogate.from_torch(loss, 3)


def test_coupling_too_far_out_to_sample_is_found_with_its_line():
    with pytest.raises(cg.InputError, match=r"several examples at once.*clamp\(max=1e9\)"):
        cg.Surrogate.from_torch(lambda s, t: F.cross_entropy(s, t).clamp(max=1e9), 3)
    with pytest.raises(cg.InputError, match="maximum over several examples"):
        cg.Surrogate.from_torch(lambda s, t: F.cross_entropy(s / (s.max() / 1e6).clamp(min=1), t), 3)


@pytest.mark.parametrize("maximum", [lambda s: s.max(dim=1, keepdim=True).values, torch.max])
def test_a_detached_maximum_is_harmless(maximum):
    def stable(scores, targets):
        z = scores - maximum(scores).detach()
        return (z.exp().sum(1).log() - z.gather(1, targets[:, None])[:, 0]).mean()

    psi = cg.Surrogate.from_torch(stable, 3)
    assert_losses(psi, F.cross_entropy)
    assert [node.op for node in definition(psi).form.nodes] == ["lse"]


def detached_weight(scores, targets):
    ce = F.cross_entropy(scores, targets, reduction="none")
    weight = (1 - torch.exp(-ce.detach())) ** 2
    return (weight * ce).mean()


def weight_without_grad(scores, targets):
    with torch.no_grad():
        weight = 1 - scores.softmax(1).gather(1, targets[:, None])[:, 0]
    return (weight * F.cross_entropy(scores, targets, reduction="none")).mean()


def straight_through(scores, targets):
    return F.cross_entropy(scores + (scores.clamp(-50, 50) - scores).data, targets)


def hooked(scores, targets):
    scores.register_hook(lambda gradient: gradient.clamp(-0.01, 0.01))
    return F.cross_entropy(scores, targets, reduction="sum")


class Doubling(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        return 2 * x

    @staticmethod
    def backward(context, gradient):
        return 2 * gradient


def branching(scores, targets):
    if scores.max() > 1e6:
        scores = scores / 2
    return F.cross_entropy(scores, targets)


@pytest.mark.parametrize(
    ("loss", "cause", "source"),
    [
        (detached_weight, "detached", "ce.detach()"),
        (weight_without_grad, "no_grad", "weight = 1 - scores"),
        (straight_through, "detached", ".data"),
        (hooked, "gradient", ""),
        (lambda s, t: F.cross_entropy(Doubling.apply(s), t), "autograd.Function Doubling", "return 2 * x"),
        (lambda s, t: F.cross_entropy(s - s.max().item(), t), ".item()", "s.max().item()"),
        (lambda s, t: F.cross_entropy(s + 0 * s.detach().numpy().sum(), t), ".numpy()", "s.detach().numpy()"),
        (branching, "Python branch", "if scores.max()"),
        (lambda s, t: F.cross_entropy(F.dropout(s, 1e-9), t), "randomness", "F.dropout"),
        (lambda s, t: F.cross_entropy(s + torch.randn_like(s), t), "randomness", "randn_like"),
        (lambda s, t: F.cross_entropy(torch.erf(s), t), "erf", "torch.erf(s)"),
        (lambda s, t: F.cross_entropy(s + (s > 2), t), "jumps", "(s > 2)"),
    ],
)
def test_what_cannot_be_read_is_named_with_its_line(loss, cause, source):
    psi = cg.Surrogate.from_torch(loss, 3)
    assert not psi.is_exact and cause in psi.why_inexact
    assert not source or ("test_torch.py, line " in psi.why_inexact and source in psi.why_inexact)


def test_a_detached_weight_gets_no_verdict():
    psi = cg.Surrogate.from_torch(lambda s, t: (s.sigmoid().detach() * (s[:, 0:1] - t[:, None]) ** 2).mean(), 2, 1)
    verdict = cg.check(psi, cg.losses.zero_one(2), max_steps=5)
    assert verdict.calibrated is None and "detached" in str(verdict)


def test_sampling_keeps_the_class_weights():
    psi = cg.Surrogate.from_torch(lambda s, t: F.cross_entropy(torch.erf(s), t, WEIGHT), 3)
    values = np.array(psi([0, 0, 0]))
    assert values / values[0] == pytest.approx([1, 4, 6.5])


@pytest.mark.parametrize(
    "fn",
    [
        lambda y, u: F.cross_entropy(u, y, WEIGHT, reduction="sum") / WEIGHT[y],
        lambda y, u: torch.logsumexp(u, 0) - u[y],
        lambda y, u: -torch.as_tensor(u).log_softmax(-1)[y],
        lambda y, u: F.cross_entropy(torch.tensor(u)[None], torch.tensor([y])).item(),
        lambda y, u: float(F.cross_entropy(torch.from_numpy(np.asarray(u)).float(), torch.tensor(y))),
        lambda y, u: float(nn.CrossEntropyLoss()(torch.tensor(u[None], dtype=torch.float32), torch.tensor([y])).item()),
    ],
)
def test_one_example_at_a_time(fn):
    assert_losses(cg.Surrogate.from_callable(fn, 3, 3), F.cross_entropy)


def test_one_example_at_a_time_is_guarded_too():
    psi = cg.Surrogate.from_callable(lambda y, u: u.softmax(0)[y].detach() * -u.log_softmax(0)[y], 3, 3)
    assert "detached" in psi.why_inexact


@pytest.mark.parametrize(
    ("fn", "cause"),
    [
        (lambda y, p: float(-p.detach() * p.log()), "detached"),
        (lambda y, p: float(-torch.tensor(p) * p.log()), "detached"),
        (lambda y, p: -p.item() * p.log(), "could not be followed"),
        (lambda y, p: 5.0 if p.item() == 1e-300 else float(-p.log()), "could not be followed"),
        (lambda y, p: float(p.sin()), "the operation sin"),
    ],
)
def test_a_wrapper_may_convert_only_its_scores_and_its_result(fn, cause):
    assert cause in cg.Surrogate.from_callable(lambda y, u: fn(y, torch.from_numpy(u).softmax(0)[y]), 3, 3).why_inexact


def test_a_wrapper_is_compared_with_what_it_does_to_arrays():
    """NumPy's variance divides by n, and torch's by n - 1."""
    psi = cg.Surrogate.from_callable(lambda y, u: float(u.var() - torch.from_numpy(u).log_softmax(0)[y]), 3, 3)
    assert "disagrees" in psi.why_inexact


class Tempered(nn.Module):
    def __init__(self):
        super().__init__()
        self.temperature = nn.Parameter(torch.ones(3))

    def forward(self, scores, targets):
        return F.cross_entropy(scores / self.temperature, targets)


def weighted_example(y, u):
    return F.cross_entropy(u, torch.tensor(y), WEIGHT)


@pytest.mark.parametrize(
    ("read", "words"),
    [
        (lambda: cg.Surrogate.from_torch(Tempered(), 3), "'temperature'"),
        (lambda: cg.Surrogate.from_torch(lambda s, t: F.relu(1 - t * s[:, 0]).mean(), 2, 1), "2 * targets - 1"),
        (lambda: cg.Surrogate.from_callable(weighted_example, 3, 3), "class weights cancel"),
    ],
)
def test_a_call_that_may_not_be_the_one_meant_is_noted(read, words, tmp_path):
    psi = read()
    verdict = cg.check(psi, cg.losses.zero_one(psi.n_labels))
    assert words in " ".join(str(verdict).split())
    verdict.save(tmp_path / "proof.json")
    assert "as-called" in (tmp_path / "proof.json").read_text()


def test_irrational_class_weights_lose_the_sum_that_the_mean_divides_by():
    psi = cg.Surrogate.from_torch(nn.CrossEntropyLoss(weight=torch.tensor([2.0, 3, 5]).sqrt()), 3)
    assert str(psi) == "psi[y](u) = -a[y]*log(softmax(u)[y])\nwhere a = (sqrt(2), sqrt(3), sqrt(5))"


@pytest.mark.parametrize("counts", [[5321, 733, 91], [6705, 1113, 1099, 514, 327]])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("scale", [lambda c: c.sum() / len(c), torch.max, lambda c: 1 / (1 / c).sum()])
def test_weights_from_class_counts_keep_their_ratios(counts, dtype, scale):
    c = torch.tensor(counts, dtype=dtype)
    psi = cg.Surrogate.from_torch(nn.CrossEntropyLoss(weight=scale(c) / c), len(c))
    balanced = [[Fraction(y != t, count) for t in range(len(c))] for y, count in enumerate(counts)]
    assert cg.check(psi, balanced, cg.links.argmax(len(c))).calibrated


def test_a_float32_that_is_no_evident_fraction_gets_a_warning():
    psi = cg.Surrogate.from_torch(nn.BCEWithLogitsLoss(pos_weight=torch.tensor(5321 / 733)), 2, 1)
    assert str(cg.check(psi, [[0, 733], [5321, 0]], cg.links.sign())).startswith("This verdict may turn on rounding")


class Caching(nn.Module):
    def __init__(self):
        super().__init__()
        self.alpha = WEIGHT.clone()
        self.last = None

    def forward(self, scores, targets):
        self.alpha = self.alpha.type_as(scores)
        self.last = self.alpha[targets] * F.cross_entropy(scores, targets, reduction="none")
        return self.last.mean()


def test_the_users_module_and_torchs_settings_are_left_alone():
    module = Caching()
    module(torch.zeros(2, 3, requires_grad=True), torch.tensor([0, 1]))
    with torch.no_grad():
        psi = cg.Surrogate.from_torch(module, 3)
    assert psi.is_exact and module.alpha.dtype == torch.get_default_dtype() == torch.float32
    assert pickle.loads(pickle.dumps(cg.Surrogate.from_torch(nn.MultiMarginLoss(), 3))).is_exact


@pytest.mark.parametrize(
    ("loss", "options", "message"),
    [
        (nn.CrossEntropyLoss, {}, "instance"),
        (lambda s, t: {"total": s.sum()}, {}, "returned a dict"),
        (lambda s, t: (s.sum(), s), {}, "returned a tuple.*Pick out"),
        (lambda y_true, y_pred: F.cross_entropy(y_pred, y_true), {}, "targets first"),
        (3, {}, "function or a torch module"),
        (nn.CrossEntropyLoss(), {"dim": 2}, "does not accept"),
        (nn.CrossEntropyLoss(weight=torch.ones(5)), {}, "does not accept"),
        (nn.CrossEntropyLoss(), {"target": [0, 1, 2]}, "function of the label"),
        (nn.MSELoss(), {"target": lambda y: [1.0] * y}, "one shape"),
    ],
)
def test_bad_input(loss, options, message):
    with pytest.raises(cg.InputError, match=message):
        cg.Surrogate.from_torch(loss, 3, **options)


def test_batch_losses_are_told_from_functions_of_a_label():
    assert all(map(is_batch_loss, [nn.MSELoss(), F.cross_entropy, focal]))
    assert not any(map(is_batch_loss, [lambda y, u: u[y], np.sum, 3]))


@pytest.mark.parametrize("loss", [nn.BCELoss(), nn.MSELoss(), nn.SoftMarginLoss(), nn.HuberLoss(), nn.KLDivLoss()])
def test_torchs_own_working_is_not_reported_as_the_users_constants(loss):
    notes = definition(cg.Surrogate.from_torch(loss, 3)).notes
    assert {note.kind for note in notes} <= {"targets", "implied-domain"}

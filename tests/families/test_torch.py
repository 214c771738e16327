"""PyTorch losses on a number of labels that is a symbol."""

from fractions import Fraction
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import calgeom as cg
from calgeom._answers.families.reading import Reading
from calgeom._cli import main
from calgeom._expression.floating import FloatProgram
from calgeom._kernel.families.graphs import with_values
from calgeom._provers.common.from_kernel import form_of

torch = pytest.importorskip("torch")
nn, F = torch.nn, torch.nn.functional


def focal(logits, targets, a):
    ce = F.cross_entropy(logits, targets, reduction="none")
    return ((1 - (-ce).exp()) ** a * ce).mean()


class Focal(nn.Module):
    def __init__(self, a=2.0):
        super().__init__()
        assert a >= 0
        self.a = a

    def forward(self, logits, targets):
        log_p = F.log_softmax(logits, dim=1).gather(1, targets.view(-1, 1)).view(-1)
        return (-((1 - log_p.exp()) ** self.a) * log_p).sum()


def smoothing(logits, targets, a):
    with torch.no_grad():
        soft = torch.empty_like(logits)
        soft.fill_(a / (logits.size(-1) - 1))
        soft.scatter_(1, targets.data.unsqueeze(1), 1 - a)
    return torch.mean(torch.sum(-soft * logits.log_softmax(-1), dim=-1))


def through_a_view(logits, targets, a):
    z = logits.clone()
    z.view(len(z), -1)[range(len(z)), targets] -= a
    z = z - z.max(1, keepdim=True).values.detach()
    return (z.exp().sum(1).log() - z[torch.arange(len(z)), targets]).mean()


def masks(logits, targets, n, a):
    own = F.one_hot(targets, n).bool()
    best_other = logits.masked_fill(own, float("-inf")).amax(1)
    return (F.relu(a + best_other - logits[own]) + logits[~own].view(len(own), -1).square().mean(1)).mean()


def signs(logits, targets, a):
    own = torch.arange(logits.shape[1]) == targets[:, None]
    margins = torch.where(own, logits, -logits)
    return torch.cat([-a * margins, torch.zeros_like(margins).sum(1, keepdim=True)], 1).logsumexp(1).mean()


def row_by_row(logits, targets, a):
    eye = torch.eye(logits.shape[1])
    rows = zip(logits, targets, strict=True)
    return sum((u.softmax(0) - eye[y]).norm() ** 2 + a * u.tanh().abs().sum() for u, y in rows)


@pytest.mark.parametrize("loss", [focal, smoothing, through_a_view, masks, signs, row_by_row])
def test_the_formula_is_the_code_at_sizes_that_the_reader_did_not_try(loss):
    family = Reading(loss, "zero-one", "argmax", (2, None), None, {"a": (0, 1)}).family
    for n in (5, 11):
        form = form_of(with_values(family.surrogate(n), [Fraction(1, 4)]))
        u = np.random.default_rng(n).normal(size=(1, n))
        options = {"a": 0.25} | ({"n": n} if loss is masks else {})
        expected = [float(loss(torch.tensor(u), torch.tensor([y]), **options)) for y in range(n)]
        assert FloatProgram(n, form.nodes, form.outputs)(u)[0] == pytest.approx(expected)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(2, 6), st.sampled_from(["none", "mean", "sum"]))
def test_the_rewritten_losses_are_torchs_own(seed, n, reduction):
    from calgeom._read.indexed.torch.functional import FUNCTIONAL

    x, soft = torch.tensor(np.random.default_rng(seed).normal(size=(2, 1, n)) * 2)
    y, soft = torch.tensor([seed % n]), soft.softmax(1)
    calls = [
        ("nll_loss", x, y, {}),
        ("cross_entropy", x, y, {"label_smoothing": 0.3}),
        ("cross_entropy", x, soft, {"label_smoothing": 0.3}),
        ("cross_entropy", x[..., None, None], y[..., None, None], {}),
        ("binary_cross_entropy", x.sigmoid(), soft, {}),
        ("binary_cross_entropy_with_logits", x, soft, {"pos_weight": torch.tensor(3.0), "weight": soft}),
        ("kl_div", x, soft.log(), {"log_target": True}),
        ("kl_div", x, soft, {}),
        ("multi_margin_loss", x, y, {"p": 2, "margin": 0.5}),
        ("smooth_l1_loss", x, soft, {"beta": 0.5}),
        ("huber_loss", x, soft, {"delta": 1.5}),
        *((name, x, soft, {}) for name in ("multilabel_soft_margin_loss", "soft_margin_loss", "mse_loss", "l1_loss")),
    ]
    assert {name for name, *_ in calls} | {"normalize"} == FUNCTIONAL.keys()
    torch.testing.assert_close(FUNCTIONAL["normalize"](x, p=3), F.normalize(x, p=3))
    for name, scores, targets, options in calls:
        options["reduction"] = "sum" if name == "kl_div" and reduction == "mean" else reduction  # or torch warns
        theirs = getattr(F, name)(scores, targets, **options)
        torch.testing.assert_close(FUNCTIONAL[name](scores, targets, **options), theirs)


class Guarded(nn.Module):
    def __init__(self, num_classes=10):
        super().__init__()
        self.num_classes = num_classes

    def forward(self, logits, targets):
        kept = targets != -100
        own = F.one_hot(targets[kept], self.num_classes).to(logits.dtype)
        losses = -torch.einsum("bc,bc->b", own, logits[kept].log_softmax(1))
        losses[targets[kept] < 0] = 0
        if torch.isnan(losses).any():
            raise ValueError("The loss is not a number.")
        self.last = losses.mean().item()
        return losses.mean()


def defer(logits, targets, c):
    last = torch.full_like(targets, logits.shape[1] - 1)
    return F.cross_entropy(logits, targets) + (1 - c) * F.cross_entropy(logits, last)


@pytest.mark.parametrize(
    ("loss", "options", "words"),
    [
        (Focal, {"parameters": {"a": (0, None)}}, "Calibrated for every n >= 2 and a > 0"),
        (Guarded, {}, "Calibrated for every n >= 2.\nThe surrogate was read as psi[y](u) = -ln sigma[y]"),
        (partial(focal, a=2), {}, "-(1 - sigma[y])^2 ln sigma[y]"),
        (nn.CrossEntropyLoss, {"parameters": {"label_smoothing": (0, 1)}}, "Calibrated for every n >= 2 and 0 <"),
        (nn.MultiMarginLoss(), {}, "not calibrated for every n >= 3"),
        (nn.BCEWithLogitsLoss(), {}, "given targets that are one-hot rows"),
        (nn.CrossEntropyLoss(ignore_index=255), {"labels": (2, 255)}, "Calibrated for 2 <= n <= 255"),
        (defer, {"loss": "abstain:c", "dim": lambda n: n + 1, "parameters": {"c": (0, 1)}}, "Calibrated for every"),
        (nn.CrossEntropyLoss(torch.tensor([1.0, 2.0, 3.0])), {"labels": 3}, "Not calibrated for n = 3"),
    ],
)
def test_training_code_gets_its_theorem(loss, options, words):
    assert words in str(cg.check_family(loss, **{"loss": "zero-one"} | options, time_limit=None))


def weighted(logits, targets, a, reduction="sum"):
    return F.cross_entropy(a * logits, targets, torch.tensor([1.0, 2.0]), reduction=reduction)


def test_class_weights_and_a_parameter_serve_for_one_size():
    options = {"labels": 2, "parameters": {"a": (0, 2)}, "time_limit": None}
    assert cg.check_family(weighted, [[0, 1], [2, 0]], **options).calibrated is True
    with pytest.raises(cg.InputError, match="cancel in a batch of one"):
        cg.check_family(partial(weighted, reduction="mean"), [[0, 1], [2, 0]], **options)


def flipped_if(is_large):
    """It is cross-entropy at every size that the reader tries, and is not calibrated at larger ones."""
    return lambda logits, targets: F.cross_entropy(-logits if is_large(logits) else logits, targets)


def detached(logits, targets):
    ce = F.cross_entropy(logits, targets, reduction="none")
    return ((1 - (-ce).exp().detach()) ** 2 * ce).mean()


def dice(logits, targets):
    p, own = logits.softmax(1), F.one_hot(targets, logits.shape[1])
    return (1 - 2 * (p * own).sum(0) / (p + own).sum(0)).mean()


@pytest.mark.parametrize(
    ("loss", "options", "message"),
    [
        (flipped_if(lambda x: x.size(1) > 5000), {}, "may go either way"),
        (flipped_if(lambda x: x[0].numel() > 5000), {}, "may go either way"),
        (flipped_if(lambda x: len(x[0]) > 5000), {}, "needs a plain number"),
        (flipped_if(lambda x: int(x.shape[1]) > 5000), {}, "needs a plain number"),
        (flipped_if(lambda x: len(range(x.shape[1])) > 5000), {}, "needs a plain number"),
        (flipped_if(lambda x: len(list(x.T)) > 5000), {}, "needs a plain number"),
        (flipped_if(lambda x: torch.as_tensor(x.shape[1]).item() > 5000), {}, "needs a plain number"),
        (flipped_if(lambda x: x.stride(0) > 5000), {}, "needs a plain number"),
        (lambda u, y: F.cross_entropy(u[:, :5000], y), {}, "does not treat all labels alike"),
        (lambda u, y: F.cross_entropy(u, y.clamp(max=5000)), {}, "the label as a number"),
        (lambda u, y: F.cross_entropy(u, y) + u[:, 0].square().mean(), {}, "does not treat all labels alike"),
        (lambda u, y: F.cross_entropy(u, y) + u.sort(1).values[:, 0].square().mean(), {}, "cannot be read for every"),
        (nn.CrossEntropyLoss(ignore_index=255), {}, "ignore_index"),
        (nn.CrossEntropyLoss(ignore_index=255), {"labels": (2, 256)}, "ignore_index"),
        (nn.CrossEntropyLoss(torch.ones(3)), {}, "built for one size"),
        (nn.BCELoss(), {}, "not defined for all scores"),
        (detached, {}, "a detached value"),
        (dice, {}, "couples the examples"),
        (Focal(), {"parameters": {"a": (0, 1)}}, "Pass its class, Focal"),
        (Focal, {"parameters": {"a": (-2, -1)}}, r"Focal\(a=-1.*AssertionError.*assert a >= 0"),
        (focal, {}, "needs a value for a"),
    ],
)
def test_what_would_not_hold_for_every_n_is_refused(loss, options, message):
    with pytest.raises(cg.InputError, match=message):
        cg.check_family(loss, "zero-one", **options)


def test_a_result_that_the_loss_does_not_use_may_be_anything():
    class Logging(nn.Module):
        def forward(self, logits, targets):
            self.accuracy = (logits.argmax(1) == targets).float().mean()
            return F.cross_entropy(logits, targets)

    loss = Logging()
    assert cg.check_family(loss, "zero-one", time_limit=None).calibrated is True
    assert not hasattr(loss, "accuracy")


def test_numpy_code_in_a_file_that_uses_torch_is_still_numpy_code():
    family = cg.check_family(lambda target, z, n: np.log(np.exp(z).sum()) - z[target], "zero-one", time_limit=None)
    assert family.calibrated is True


def test_the_command_line_takes_a_class(tmp_path, capsys):
    (tmp_path / "mine.py").write_text("from torch.nn import CrossEntropyLoss\n")
    script, proof = f"{tmp_path / 'mine.py'}:CrossEntropyLoss", str(tmp_path / "proof.json")
    assert main(["check-family", "zero-one", script, "-p", "label_smoothing=0:1", "-o", proof]) == 0
    assert "Calibrated for every n >= 2 and 0 < label_smoothing < 1" in capsys.readouterr().out
    assert main(["verify", proof]) == 0

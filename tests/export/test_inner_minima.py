"""An exported loss takes its own inner minimum, and reads back with it. So does a link that solves a program."""

import cvxpy as cp
import numpy as np
import pytest
from cvxpy.transforms.partial_optimize import partial_optimize

import calgeom as cg
from calgeom._answers.verdict import answer_of
from calgeom._model.link import rule_of
from calgeom._model.surrogate import definition
from calgeom._provers.polyhedral.links import found


def over_simplex(objective):
    def loss(y, u):
        q = cp.Variable(u.size)
        return partial_optimize(cp.Problem(cp.Minimize(objective(u, q)), [q >= 0, cp.sum(q) == 1]), [q]) - u[y]

    return cg.Surrogate(loss, 3, 3)


def top_two(y, u):
    t = cp.Variable(3)
    return cp.sum_largest(u - t, 2) + 2 * cp.norm1(t) + cp.norm1(u) - 2 * u[y]


BUILDS = {
    "sparsemax": lambda: cg.surrogates.sparsemax(3),
    "max-min margin": lambda: over_simplex(lambda u, q: cp.max(u + 1 - q)),
    "convolutional": lambda: over_simplex(lambda u, q: cp.log_sum_exp(u + 1 - q)),
    "two largest": lambda: cg.Surrogate(top_two, 3, 3),
}


def module_of(source):
    module = {}
    exec(source, module)
    return module


@pytest.mark.parametrize("name", BUILDS)
def test_values_and_gradients_are_those_of_the_minimum(name):
    torch = pytest.importorskip("torch")
    psi = BUILDS[name]()
    scores = np.random.default_rng(0).normal(size=(6, 3)) * [[1], [1], [1], [5], [5], [1000]]
    labels = np.arange(6) % 3
    values, gradients = definition(psi).visible.risks(scores, np.eye(3)[labels])
    assert module_of(psi.to_numpy())["loss"](labels, scores) == pytest.approx(values, rel=1e-5, abs=1e-6)
    u = torch.tensor(scores, dtype=torch.float32, requires_grad=True)
    ours = psi.torch_loss("none")(u, torch.tensor(labels))
    ours.sum().backward()
    assert ours.dtype == torch.float32 and ours.tolist() == pytest.approx(values, rel=1e-4, abs=1e-4)
    assert u.grad.numpy()[:5] == pytest.approx(gradients[:5], abs=2e-3)


@pytest.mark.parametrize("name", ["sparsemax", "max-min margin"])
def test_it_reads_back_with_the_same_verdict(name):
    pytest.importorskip("torch")
    psi = BUILDS[name]()
    in_numpy = cg.Surrogate.from_callable(module_of(psi.to_numpy())["loss"], 3, 3)
    for back in (in_numpy, cg.Surrogate.from_torch(psi.torch_loss(), 3)):
        assert cg.check(back, cg.losses.zero_one(3), cg.links.argmax(3)).calibrated is True


def test_an_edit_to_the_source_is_read_or_noticed():
    source = BUILDS["sparsemax"]().to_numpy()
    assert "return joint(u, (low + high) / 2)" in source
    stopped_early = module_of(source.replace("return joint(u, (low + high) / 2)", "return joint(u, low - 1)"))
    assert "not the minima" in cg.Surrogate.from_callable(stopped_early["loss"], 3, 3).why_inexact
    negated = module_of(source.replace("u = np.asarray(u, dtype=float)\n    y = y", "u = -np.asarray(u)\n    y = y"))
    back = cg.Surrogate.from_callable(negated["loss"], 3, 3)
    assert cg.check(back, cg.losses.zero_one(3), cg.links.argmax(3)).calibrated is False


def test_a_minimum_that_the_module_cannot_take_is_left_to_the_model():
    psi = over_simplex(lambda u, q: cp.norm(u - q, 2) + cp.sum_squares(u))
    loss = module_of(psi.to_numpy())["loss"]
    with pytest.raises(ValueError, match="for the inner minimum"):
        loss(0, [1, 0, 0])
    assert cg.Surrogate.from_callable(loss, 3, 3)([2, 0, 0]) == pytest.approx([3, 5, 5], abs=1e-5)


@pytest.mark.parametrize("write", [cg.Surrogate.to_numpy, cg.Surrogate.to_torch])
@pytest.mark.parametrize(
    ("build", "loss", "room"),
    [
        (BUILDS["max-min margin"], cg.losses.zero_one(3), found._TABLE_ENTRIES),
        (BUILDS["max-min margin"], cg.losses.zero_one(3), 0),
        (lambda: cg.surrogates.crammer_singer(4), cg.losses.abstain(4), 0),
    ],
)
def test_a_link_that_solves_a_program(write, build, loss, room, monkeypatch):
    if write is cg.Surrogate.to_torch:
        pytest.importorskip("torch")
    monkeypatch.setattr(found, "_TABLE_ENTRIES", room)
    psi = build()
    link = answer_of(cg.check(psi, loss)).link
    assert isinstance(rule_of(link), found.BestRule if room else found.MixtureRule)
    exported = module_of(write(psi, link))["link"]
    rng = np.random.default_rng(0)
    distributions = rng.dirichlet(np.full(psi.n_labels, 0.7), size=12)
    near = np.array([definition(psi).visible.minimise(p)[1] for p in distributions])
    near += rng.normal(size=near.shape) / 100
    assert exported(near).tolist() == link(near).tolist() == loss.predict(distributions).tolist()
    assert exported(near[0]) == link(near[0])


def test_the_inner_minima_of_a_batch_are_found_together():
    """Sparsemax's hidden score is the threshold above which the scores sum to 1."""
    scores = np.random.default_rng(0).normal(size=(200, 3)) * np.geomspace(0.01, 100, 200)[:, None]
    thresholds = definition(cg.surrogates.sparsemax(3)).visible.all_completed(scores)[:, 3:]
    assert np.maximum(scores - thresholds, 0).sum(axis=1) == pytest.approx(np.ones(200), abs=1e-9)

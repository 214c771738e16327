"""The link at the minimiser, and the calibration function."""

import numpy as np
import pytest
from matplotlib.colors import to_hex

import calgeom as cg
from calgeom import links, losses, plot, surrogates
from calgeom._cli import main
from calgeom._model.calibration_function import calibration_function
from calgeom._model.question import read_question

COSTS = cg.Loss([[0, 1, 1], [1, 0, 1], [3, 2, 0]])


def hatched(ax, p):
    point = plot.coordinates(ax, p)
    return any(patch.get_path().contains_point(point) for patch in ax.patches if patch.get_hatch())


def dashed(ax):
    return np.vstack([line.get_xydata() for line in ax.lines if line.is_dashed()])


def distributions_at(ax, xy):
    corners = np.column_stack([plot.coordinates(ax, np.eye(3)), np.ones(3)])
    return np.column_stack([xy, np.ones(len(xy))]) @ np.linalg.inv(corners)


@pytest.mark.parametrize("build", [surrogates.softmax, surrogates.focal, surrogates.sparsemax])
def test_the_hatching_is_where_the_likeliest_label_is_not_the_best(look, build):
    ax = plot.verdict(cg.check(build(3), COSTS, links.argmax(3), time_limit=10))
    for counts in np.random.default_rng(0).integers(1, 1000, (80, 3)):
        p = counts / counts.sum()
        if min(np.diff(np.sort(p))[-1], np.diff(np.sort(p @ np.array(COSTS)))[0]) > 0.01:
            assert hatched(ax, p) == (p.argmax() not in COSTS.optimal_predictions(p))
    top = np.sort(distributions_at(ax, dashed(ax)), axis=1)
    assert np.abs(top[:, 2] - top[:, 1]).max() < 0.004
    look.assert_legible(ax.figure)


def test_a_yes_has_its_dashes_on_the_walls():
    ax = plot.verdict(cg.check(surrogates.softmax(3), COSTS))
    risks = np.sort(distributions_at(ax, dashed(ax)) @ np.array(COSTS), axis=1)
    assert np.abs(risks[:, 1] - risks[:, 0]).max() < 0.01
    assert not any(patch.get_hatch() for patch in ax.patches)


def test_two_labels(look):
    ax = plot.verdict(cg.check(surrogates.logistic(), losses.german_credit(), links.sign()))
    (patch,) = [patch for patch in ax.patches if patch.get_hatch()]
    x = patch.get_path().vertices[:, 0]
    assert (x.min(), x.max()) == pytest.approx((1 / 6, 1 / 2), abs=1e-3)
    assert {"1/6", "1/2"} <= set(look.words(ax))


def test_the_built_in_words_can_be_dropped(look):
    v = cg.check(surrogates.crammer_singer(3), losses.zero_one(3))
    assert set(look.words(plot.verdict(v, title=False, note=False))) == {"0", "1", "2", "p", "q"}
    assert plot.verdict(v, title="50% $").get_title() == "50% $"


def test_words_on_hatching_are_backed_in_the_colour_under_them(look):
    ax = plot.verdict(cg.check(surrogates.crammer_singer(5), losses.kdd99()))
    ax.figure.draw_without_rendering()
    (name,) = [text for text in ax.texts if text.get_text() == "normal" and text.get_fontweight() != "bold"]
    assert any(p.get_hatch() and p.get_path().contains_point(name.get_position()) for p in ax.patches)
    assert to_hex(name.get_bbox_patch().get_facecolor()) == to_hex(look.patches(ax, "normal")[0].get_facecolor())


def test_neighbours_differ_in_colour():
    grid = np.array([(a, b, 11 - a - b) for a in range(12) for b in range(12 - a)])
    ax = plot.trigger_sets(((11 * np.eye(3, dtype=int)[:, None] - grid) ** 2).sum(axis=2), names=False)
    seen = [
        (*corner, to_hex(p.get_facecolor())) for p in ax.patches[1:] for corner in p.get_xy()[:-1].round(9).tolist()
    ]
    assert len(ax.patches) == 79 and len(set(seen)) == len(seen)


def test_a_corner_does_not_take_the_name_of_a_prediction(look):
    L = cg.Loss(losses.zero_one(4).matrix, predictions=list("ABCD"))
    ax = plot.trigger_sets(L, through=[0, 1, [0, 0, 0.6, 0.4]])
    assert [text.get_text() for text in ax.texts if text.get_fontweight() == "bold"] == ["0", "1", "E"]


@pytest.mark.parametrize("link", [links.argmax(3), links.crammer_singer_abstain(3), links.chow(3, "3/10")])
def test_a_link_on_three_scores(link):
    ax = plot.link(link)
    low, high = np.array([ax.get_xlim(), ax.get_ylim()]).T
    for x, y in np.random.default_rng(0).uniform(low, high, (60, 2)):
        painted = [patch.get_label() for patch in ax.patches if patch.get_path().contains_point((x, y))]
        assert painted == [f"_{link([x + 5, y + 5, 5])}"]


def entropy_gap(theta):
    return ((1 + theta) * np.log1p(theta) + (1 - theta) * np.log1p(-theta)) / 2


@pytest.mark.parametrize(
    ("psi", "known"),
    [
        (surrogates.softmax(3), entropy_gap),
        (surrogates.hinge(), lambda theta: theta),
        (surrogates.sigmoid(), lambda theta: theta / 2),
        (surrogates.sparsemax(3), lambda theta: theta**2 / 4),
        (surrogates.crammer_singer(3), lambda theta: np.maximum(2 * theta - 1, 0)),
    ],
)
def test_known_calibration_functions(psi, known):
    ax = plot.calibration_function(psi, losses.zero_one(psi.n_labels), link=psi.link)
    target, surrogate = ax.lines[0].get_data()
    assert len(target) > 10 and surrogate == pytest.approx(known(target), rel=0.02, abs=1e-4)


def test_the_least_regret_is_found_where_many_scores_tie():
    """With k labels at 1/k each and the prediction at 0, the worst scores tie on those k + 1."""
    n, ks = 10, np.array([9, 6, 3])
    psi = cg.Surrogate.from_callable(lambda y, u: 1 - np.exp(u[y]) / np.exp(u).sum(), n, n)
    pairs = calibration_function(read_question(psi, losses.zero_one(n), links.argmax(n)), levels=0.999 / ks)
    assert [pair.surrogate for pair in pairs] == pytest.approx(1 / ks / (ks + 1), rel=0.02)


def test_each_point_of_the_curve_is_a_real_pair():
    psi, link = surrogates.least_squares(3), links.argmax(3)
    on = cg.Distributions(3, lambda p: [p[2] <= 0.2])
    pairs = calibration_function(read_question(psi, COSTS, link, on), levels=[0.1, 0.5, 100])
    assert len(pairs) == 2
    for pair in pairs:
        risks = pair.p @ np.array(COSTS)
        assert link(pair.u) == pair.prediction and pair.p[2] <= 0.2 + 1e-9
        assert pair.target == pytest.approx(risks[pair.prediction] - risks.min())
        assert pair.surrogate == pytest.approx(np.sum((pair.u - pair.p) ** 2), abs=1e-9)


def test_the_bayes_risk_of_a_surrogate_that_is_not_convex():
    x, y = plot.bayes_risk(surrogates.sigmoid()).lines[0].get_data()
    assert y == pytest.approx(np.minimum(x, 1 - x), abs=1e-4)
    with pytest.raises(cg.InputError, match="not convex"):
        plot.normal_sets(surrogates.ramp(3))


def test_from_the_command_line(tmp_path):
    target = tmp_path / "curve.svg"
    assert main(["plot", "zero-one:2", "squared", "--kind", "calibration-function", "-o", str(target)]) == 0
    assert "least surrogate regret" in target.read_text(encoding="utf-8")


FOUR = cg.Loss([[0, 1, 1, 1], [1, 0, 1, 1], [1, 1, 0, 1], [4, 3, 3, 0]])


def test_a_tetrahedron_is_hatched_on_its_near_faces_where_argmax_is_wrong(look):
    ax = plot.verdict(cg.check(surrogates.softmax(4), FOUR, links.argmax(4)), through=range(4))
    for counts in np.random.default_rng(0).integers(1, 1000, (60, 4)):
        p = counts * ([1, 1, 0, 1] if counts[0] % 2 else [0, 1, 1, 1])
        p = p / p.sum()
        if min(np.diff(np.sort(p))[-1], np.diff(np.sort(p @ np.array(FOUR)))[0]) > 0.03:
            assert hatched(ax, p) == (p.argmax() not in FOUR.optimal_predictions(p))
    look.assert_legible(ax.figure)


def test_errors_that_the_near_faces_hide_are_dotted(look):
    # Abstaining is best only where no label has 0.32, which is nowhere on a face.
    v = cg.check(surrogates.softmax(4), losses.abstain(4, 0.68), links.argmax(4))
    ax = plot.verdict(v, through=range(4))
    dots = np.vstack([line.get_xydata() for line in ax.lines if line.get_marker() == "o"])
    assert len(dots) > 3 and np.abs(dots - plot.coordinates(ax, [0.25] * 4)).max() < 0.15
    assert any(words.startswith("Dotted") for words in " ".join(look.words(ax)).split(". "))


def test_a_yes_on_four_labels_has_dashes_and_no_hatching(look):
    ax = plot.verdict(cg.check(surrogates.softmax(4), losses.abstain(4, 0.4)))
    on_an_edge = plot.coordinates(ax, [0.6, 0, 0, 0.4])
    assert np.abs(dashed(ax) - on_an_edge).max(axis=1).min() < 0.01
    assert not any(patch.get_hatch() for patch in ax.patches)

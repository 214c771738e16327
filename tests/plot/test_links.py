"""Figures of links."""

import cvxpy as cp
import numpy as np
import pytest

import calgeom as cg
from calgeom import links, losses, plot, surrogates
from calgeom._model.link import link_of, names_of
from calgeom._model.rules import Rule


def disc():
    """A link with no polyhedral regions."""
    rule = Rule(2, (0, 1))
    rule.predict_floats = lambda scores: (np.hypot(*scores.T) < 1).astype(int)
    return link_of(rule)


def painted(ax, point):
    return [patch.get_label()[1:] for patch in ax.patches if patch.get_path().contains_point(point)]


@pytest.mark.parametrize(
    "build",
    [
        lambda: links.bep_abstain(4),
        lambda: links.bep_abstain(3, "1/3"),
        lambda: links.argmax(2),
        lambda: links.rounding(4),
        lambda: cg.Link([(2, lambda u: [cp.norm1(u) <= 1]), (0, lambda u: [u[0] >= u[1]])], dim=2, otherwise=1),
        lambda: cg.check(surrogates.hinge_per_bit(2), losses.hamming(2)).link,
    ],
)
def test_each_point_is_painted_once_with_what_the_link_predicts(look, build):
    link = build()
    names = names_of(link).get("PREDICTIONS", "0123456789")
    ax = plot.link(link)
    low, high = np.array([ax.get_xlim(), ax.get_ylim()]).T
    for point in np.random.default_rng(0).uniform(low, high, (60, 2)):
        assert painted(ax, point) == [names[link(point[: link.dim])]]
    look.assert_legible(ax.figure)
    for text in ax.texts:
        assert painted(ax, text.get_position()) == [text.get_text()]


def test_embedded_points_and_names_come_with_a_verdict(look):
    psi = surrogates.bep(4)
    ax = plot.link(cg.check(psi, losses.abstain(4), link=psi.link))
    dots = [line.get_xydata()[0] for line in ax.lines if line.get_marker() == "o"]
    assert look.same_points(dots, [(0, 0), (1, 1), (1, -1), (-1, 1), (-1, -1)])
    assert "abstain" in look.words(ax)
    assert [tick.get_text() for tick in ax.get_xticklabels()] == ["−1", "−1/2", "0", "1/2", "1"]


def test_one_score_shows_the_losses_with_exact_kinks(look):
    ax = plot.link(surrogates.epsilon_insensitive(3, "1/7"), limits=(-1, 3))
    curves = [line.get_xydata() for line in ax.lines if len(line.get_xydata()) > 2]
    assert len(curves) == 3 and ax.get_xlim() == (-1, 3)
    grid = np.linspace(-1, 3, 1001)
    for y, curve in enumerate(curves):
        assert np.allclose(np.interp(grid, *curve.T), np.maximum(abs(grid - y) - 1 / 7, 0))


def test_regions_stop_at_the_domain():
    ax = plot.link(surrogates.all_threshold(3))
    assert painted(ax, (0.5, -0.4)) == ["1"]
    assert painted(ax, (-0.5, 0.4)) == []


def test_a_domain_that_is_a_line_shows_segments(look):
    ax = plot.link(surrogates.lee_lin_wahba(2))
    assert not ax.patches and sorted(look.words(ax)) == ["0", "1"]
    assert all(np.allclose(line.get_xydata().sum(axis=1), 0) for line in ax.lines)


def test_a_prediction_made_only_on_a_tie_shows(look):
    link = cg.Link([(2, lambda u: [u[0] == 0]), (0, lambda u: [u[0] <= 0])], dim=1, otherwise=1)
    ax = plot.link(link)
    assert sorted(look.words(ax)) == ["0", "1", "2"]
    assert all((line.get_xdata() == 0).all() for line in ax.lines) and ax.lines


def test_a_link_without_regions_is_sampled(look):
    ax = plot.link(disc(), limits=(-2, 2))
    (inside,) = look.patches(ax, "1")
    assert np.allclose(np.hypot(*inside.get_path().vertices.T), 1, atol=0.001)
    assert {text.get_text(): np.hypot(*text.get_position()) < 1 for text in ax.texts} == {"0": False, "1": True}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: plot.link(links.argmax(4)), "4 scores"),
        (lambda: plot.link(links.one_vs_all_abstain(3)), "adding the same number"),
        (lambda: plot.link("argmax"), "Expected a Link"),
        (lambda: plot.link(cg.check(surrogates.hinge(), losses.german_credit())), "Expected a Link"),
        (lambda: plot.link(links.rounding(4), loss=losses.zero_one(3)), "column 3"),
        (lambda: plot.link(links.sign(), surrogate=surrogates.bep(4)), "go together"),
        (lambda: plot.link(links.sign(), limits=(1, 1)), "low < high"),
        (lambda: plot.link(links.sign(), limits=3), "low < high"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(cg.InputError, match=message):
        call()


def test_a_found_link_keeps_the_names_of_its_loss_and_shows_its_threshold():
    ax = plot.link(cg.check(surrogates.logistic(), losses.german_credit()).link)
    assert [text.get_text() for text in ax.texts] == ["good", "bad"]
    assert "−1.61" in [label.get_text() for label in ax.get_xticklabels()]


def test_a_title_leaves_no_word_alone_and_a_limit_is_not_called_optimal():
    ax = plot.verdict(cg.check(surrogates.softmax(3), losses.ordinal(3), links.argmax(3)))
    assert all(" " in line for line in ax.get_title().splitlines())
    ax = plot.verdict(cg.check(surrogates.mean_absolute_error(3), losses.abstain(3, "1/4")))
    assert "The same scores approach the least risk" in " ".join(text.get_text() for text in ax.texts)

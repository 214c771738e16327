"""On the command line, a remedy names an option, and never a Python argument that has one."""

import argparse
import shlex

import pytest

from calgeom._cli import main
from calgeom._cli.wording import with_options


@pytest.mark.parametrize(
    ("line", "remedy"),
    [
        ("design abstain:5 --method one-dimensional", "--method low-rank --dim 1"),
        ("design kdd99 --method bep", "--method polyhedral or --method search"),
        ("plot kdd99 -o a.png --through normal normal probe", "The corners in --through repeat"),
        ("plot zero-one:3 softmax -o a.png --kind psi-transform", "use --kind calibration-function."),
        ("plot zero-one:2 sigmoid -o a.png --kind psi-transform", "Use --kind calibration-function."),
        ("check zero-one:2 hinge --time-limit -1", "--time-limit is -1.0. Give a number of seconds."),
        ("check zero-one:3 lovasz-hinge", "like jaccard:2"),
    ],
)
def test_a_remedy_is_one_that_can_be_typed(line, remedy, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(shlex.split(line)) == 2
    assert remedy in capsys.readouterr().err


def test_the_users_own_code_keeps_its_arguments():
    assert "cg.Surrogate" in with_options("Clip it, or restrict u with domain=.", argparse.Namespace())
    message = "Give domain=, or on=. It has `f(on=3)`, and link=link."
    assert with_options(message, argparse.Namespace(on=None, link=None)) == message.replace("or on=", "or --on")

"""calgeom check-family"""

import json
import shlex
from pathlib import Path

import pytest

from calgeom._cli import main

CODE = """
import numpy as np
from scipy.special import logsumexp


def entropy(y, u, n):
    print("a stray print")
    return logsumexp(u) - u[y]


def generalised(y, u, n, q):
    return (1 - np.exp(u[y] - logsumexp(u)) ** q) / q


def defer(y, u, n, c):
    return entropy(y, u, n) + (1 - c) * entropy(n, u, n)


def weighted(y, u, n, a):
    return (a if y == 0 else 1 - a) * np.logaddexp(0, (1 - 2 * y) * u[0])


def costs(a):
    return [[0, a], [1 - a, 0]]


def loop(y, u, n):
    return sum(np.exp(u[j] - u[y]) for j in range(n) if j != y)


def broken(y, u, n):
    return u[y] + undefined
"""


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(CODE)
    Path("costs.csv").write_text("0,1\n1,0\n")

    def command(line):
        status = main(["check-family", *shlex.split(line)])
        return status, *capsys.readouterr()

    return command


def test_a_yes_writes_its_files(run):
    status, out, _ = run("zero-one mine.py:generalised -p q=0:1 -o proof.json --latex theorem.tex --figure parts.svg")
    assert status == 0 and out.startswith("Calibrated for every n >= 2 and 0 < q < 1.")
    assert main(["verify", "proof.json"]) == 0
    assert r"\sigma_{y}^{q}" in Path("theorem.tex").read_text() and "calibrated" in Path("parts.svg").read_text()


@pytest.mark.parametrize(
    ("line", "members"),
    [
        ("top-k:2 mine.py:entropy", "every n >= 3"),
        ("abstain:c mine.py:defer --dim n+1 --parameter c=0:1 --labels 10:", "every n >= 10 and 0 < c < 1"),
        ("mine.py:costs mine.py:weighted --labels 2 --dim 1 --link sign -p a=0:1", "n = 2 and 0 < a < 1"),
        ("costs.csv mine.py:generalised -p q=1/2:1", "n = 2 and 1/2 < q < 1"),
        ("zero-one mine.py:loop --labels 2:3", "2 <= n <= 3"),
    ],
)
def test_the_ways_to_name_a_family(run, line, members):
    status, out, _ = run(line)
    assert (status, out.splitlines()[0]) == (0, f"Calibrated for {members}.")


def test_a_no_has_its_parts_and_its_reason_in_json(run):
    status, out, _ = run("abstain:4/5 mine.py:entropy --json")
    fields = json.loads(out)
    assert status == 1 and fields["calibrated"] is False and fields["counterexample"] == "n = 6"
    assert [(part["calibrated"], part["labels"]) for part in fields["parts"]] == [(True, [2, 5]), (False, [6, None])]
    assert "Why that member fails" in fields["text"] and ".counterexample" not in out and ".suggested_link" not in out


def test_a_part_in_json_has_exact_ends(run):
    _, out, _ = run("zero-one mine.py:generalised -p q=0:1/2 --json")
    ends = {"low": "0", "high": "1/2", "includes_low": False, "includes_high": False}
    assert json.loads(out)["parts"] == [
        {"calibrated": True, "labels": [2, None], "parameters": {"q": ends}, "text": "every n >= 2 and 0 < q < 1/2"}
    ]


def test_undecided_writes_no_proof(run):
    status, _, err = run("zero-one mine.py:generalised -p q=0:1 --time-limit 1e-9 -o proof.json")
    assert status == 3 and err and not Path("proof.json").exists()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("zero-one mine.py:generalised", "with --parameter"),
        ("zero-one mine.py:generalised -p q=1", "has no range"),
        ("zero-one mine.py:generalised -p q=0:1 -p q=0:2", "given twice"),
        ("zero-one mine.py:generalised -p q=0:x", "x"),
        ("zero-one mine.py:entropy --labels many", "--labels many"),
        ("zero-one mine.py:entropy --dim 2n", "--dim 2n"),
        ("zero-one mine.py:entropy --figure parts.doc", "Cannot tell the format"),
        ("zero-one mine.py:missing", "entropy"),
        ("zero-one softmax", "not FILE.py:NAME"),
        ("ordinal mine.py:entropy", "Only zero-one, top-k:K and abstain:C serve for every n"),
        ("zero-one mine.py:loop", "--labels 2:5"),
        ("zero-one mine.py:broken", "undefined"),
        ("top-k:2 mine.py:entropy --labels 2:", "--labels 3:"),
        ("top-k:2 mine.py:entropy --link argmax", "--link top-k:2"),
        ("mine.py:costs mine.py:weighted -p a=0:1", "with --labels"),
    ],
)
def test_bad_input_names_its_remedy(run, line, message):
    status, out, err = run(line)
    assert (status, out) == (2, "") and message in err

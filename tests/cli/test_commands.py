"""check, verify and list, as a user meets them."""

import json
import subprocess
import sys

import pytest

from calgeom._cli import _COMMANDS, catalogue, main

SCRIPT = """
import cvxpy as cp
import calgeom as cg

hinge = cg.Surrogate(lambda y, u: cp.pos(1 - (2 * y - 1) * u[0]), labels=2, dim=1)
late = cg.Link([(1, lambda u: [u >= 0.5])], dim=1, otherwise=0)
sure = cg.Distributions(2, lambda p: [cp.max(p) >= 0.95])

def median(n):
    return cg.Surrogate(lambda y, u: cp.abs(u[0] - y), n, 1)

def concave():
    return cg.Surrogate(lambda y, u: -cp.abs(u[0]), 2, 1)

def unbounded():
    return cg.Surrogate(lambda y, u: -u[y], 2, 2)

def broken():
    return 1 / 0
"""
FILES = {
    "mine.py": SCRIPT,
    "syntax.py": "psi = (",
    "quits.py": "raise SystemExit(0)",
    "costs.csv": ",good,bad\ngood,0,1\nbad,10,0\n",
    "ragged.csv": "0,1,1\n1,0\n1,1,0\n",
    "nan.csv": "0,NaN\n1,0\n",
    "empty.csv": "",
}


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    return lambda line: (main(line.split()), *capsys.readouterr())


@pytest.mark.parametrize(
    ("line", "status", "calibrated"),
    [
        ("abstain:3 crammer-singer", 0, True),
        ("zero-one:3 crammer-singer", 1, False),
        ("zero-one:3 crammer-singer --on dominant-label", 0, True),
        ("abstain:4,1/3 bep", 1, False),
        ("top-k:4,2 consistent-top-k:2 --link", 0, True),
        ("hamming:3 hinge-per-bit --link sign", 0, True),
        ("kdd99 lee-lin-wahba --link argmax", 0, True),
        ("ordinal:4 mine.py:median", 0, True),
        ("costs.csv mine.py:hinge", 1, False),
        ("costs.csv mine.py --on mine.py:sure", 0, True),
        ("zero-one:6 adversarial --max-steps 2", 3, None),
    ],
)
def test_the_status_and_the_json_give_the_verdict(line, status, calibrated, run):
    code, out, _ = run(f"check {line} --json")
    assert (code, json.loads(out)["calibrated"]) == (status, calibrated)


def test_a_refutation_uses_the_files_names_and_says_which_axis_is_the_truth(run):
    for truth in ("rows", "columns"):
        _, out, _ = run(f"check costs.csv hinge --truth {truth}")
        assert f"Its {truth} are the truth" in out and 'needs "good"' in out and 'needs "bad"' in out


def test_a_link_from_a_file_gets_its_constant(run):
    assert json.loads(run("check zero-one:2 mine.py:hinge --link mine.py:late --json")[1])["regret_constant"] == "2"


def test_a_certificate_goes_from_check_to_verify(run, tmp_path):
    assert run("check costs.csv hinge -o proof.json --latex proof.tex")[0] == 1
    status, out, _ = run("verify proof.json")
    assert status == 0 and "is not calibrated" in out and "proposition" in (tmp_path / "proof.tex").read_text()
    text = (tmp_path / "proof.json").read_text()
    (tmp_path / "proof.json").write_text(text.replace('"calibrated": false', '"calibrated": true'))
    status, out, _ = run("verify proof.json --json")
    assert (status, json.loads(out)["valid"]) == (1, False)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("check ragged.csv crammer-singer", "ragged.csv"),
        ("check nan.csv hinge", "NaN"),
        ("check empty.csv hinge", "empty.csv"),
        ("check absent.csv hinge", "neither a file"),
        ("check . hinge", "folder"),
        ("check zero-one hinge", "zero-one:N"),
        ("check zero-one:0 hinge", "at least"),
        ("check hamming:40 hinge-per-bit", "limit"),
        ("check zero-one:3 hinge", "2 labels but the loss has 3 rows"),
        ("check zero-one:3 cramer-singer", "Did you mean crammer-singer"),
        ("check zero-one:3 hinge-per-bit", "has 3"),
        ("check zero-one:2 mine.py:concave", "convex"),
        ("check zero-one:2 mine.py:unbounded", "unbounded below"),
        ("check zero-one:2 mine.py:broken", "ZeroDivisionError"),
        ("check zero-one:2 mine.py:absent", "nothing named absent"),
        ("check zero-one:2 mine.py:late", "not a Surrogate"),
        ("check zero-one:2 syntax.py:psi", "SyntaxError"),
        ("check zero-one:2 quits.py:psi", "quits.py"),
        ("check zero-one:2 mine.py:hinge --link", "no usual link"),
        ("check zero-one:2 hinge --on most", "dominant-label"),
        ("check zero-one:2 hinge --time-limit nan", "--time-limit is nan"),
        ("check zero-one:2 hinge -o absent/proof.json", "Cannot write"),
        ("check zero-one:2", "required"),
        ("verify costs.csv", "not complete JSON"),
        ("prove", "invalid choice"),
    ],
)
def test_bad_input_gets_one_line(line, cause, run):
    status, out, err = run(line)
    assert (status, out, err.count("\n")) == (2, "", 1) and cause in err


@pytest.mark.parametrize("command", _COMMANDS)
def test_help(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    assert "--json" in capsys.readouterr().out


def test_list_describes_every_entry(run):
    listed = json.loads(run("list --json")[1])
    for kind, entries in listed.items():
        assert [entry["name"] for entry in entries if entry["summary"]] == list(catalogue.entries(kind))
    assert "abstain:N[,COST]" in run("list losses")[1]


@pytest.mark.parametrize(
    ("name", "surrogate", "status"),
    [
        ("kdd99_cost.csv", "crammer-singer", 1),
        ("force2020_penalty_matrix.csv", "crammer-singer", 1),
        ("kdd99_cost.csv", "lee-lin-wahba", 0),
    ],
)
def test_real_cost_matrices(name, surrogate, status, data):
    assert main(["check", str(data / name), surrogate]) == status


def test_importing_and_verifying_load_no_heavy_library():
    code = (
        "import sys, calgeom; from calgeom._cli import main; main(['verify', 'absent.json']); calgeom.Loss([[0, 1]]);"
        "print([name for name in ('cvxpy', 'matplotlib', 'scipy', 'sklearn') if name in sys.modules])"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"

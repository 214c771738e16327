"""calgeom check-family LOSS FILE.py:NAME"""

from __future__ import annotations

import argparse
import contextlib
import re
import sys
from math import inf
from typing import TYPE_CHECKING, Any

from calgeom._cli import catalogue, inputs, scripts
from calgeom._cli.output import NO, UNDECIDED, YES, show
from calgeom._cli.proof_files import write_proof
from calgeom._model.loss import Loss, as_loss
from calgeom._support.errors import InputError

if TYPE_CHECKING:
    from calgeom._answers.families.parts import Part
    from calgeom._answers.families.verdict import FamilyVerdict

_EPILOG = """\
examples:
  calgeom check-family zero-one mine.py:focal --parameter gamma=0: --latex theorem.tex
  calgeom check-family abstain:c mine.py:defer --dim n+1 --parameter c=0:1
  calgeom check-family zero-one mine.py:poly1 --labels 2 --parameter eps=-5:5 --figure eps.pdf

In FILE.py, NAME is a PyTorch loss fn(logits, targets, **parameters), a module or its class, or a function
fn(y, u, n, **parameters) in NumPy.

exit status: 0 every member is calibrated, 1 some member is not, 2 bad input, 3 undecided"""
_FOR_EVERY_N = re.compile(r"zero-one|top-k:(?P<k>[0-9]{1,9})|abstain:[^,]+")
_PLAIN_LINK = re.compile(r"argmax|top-k:[0-9]+")
_DIM = re.compile(r"(?P<fixed>[0-9]{1,9})|n(?P<offset>[+-][0-9]{1,9})?")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EPILOG
    inputs.add_loss_arguments(
        parser,
        "zero-one, top-k:K or abstain:C, where C is a number or a parameter; for one n, also a loss as `check` takes "
        "it, or FILE.py:NAME, a function of the parameters that returns a matrix",
    )
    parser.add_argument("surrogate", metavar="FILE.py:NAME", help="the surrogate")
    parser.add_argument(
        "--link",
        help="argmax or top-k:K (default: the one that fits the loss); for one n, also a link as `check` takes it",
    )
    parser.add_argument("--labels", metavar="RANGE", help="N, LEAST:MOST or LEAST: (default: all that the loss allows)")
    parser.add_argument("--dim", default="n", help="how many scores: a number, n, n+1 or the like (default: n)")
    parser.add_argument(
        "-p",
        "--parameter",
        action="append",
        default=[],
        metavar="NAME=LOW:HIGH",
        help="an open interval, with an end left out if there is none; repeat it for each parameter",
    )
    parser.add_argument("-o", "--certificate", metavar="FILE", help="save the proof, for `calgeom verify`")
    parser.add_argument("--latex", metavar="FILE", help="save the proved parts as a LaTeX proposition, with its proof")
    parser.add_argument("--figure", metavar="FILE", help="draw the proved parts: .pdf, .svg, .png, .tikz or .tex")
    inputs.add_time_limit(parser, seconds=120)


def run(arguments: argparse.Namespace) -> int:
    parameters = _parameters(arguments.parameter)
    dim = _dim(arguments.dim)
    if not scripts.is_script(arguments.surrogate):
        raise InputError(f"{arguments.surrogate} is not FILE.py:NAME. Name a PyTorch loss, or a function fn(y, u, n).")
    if arguments.figure:
        from calgeom.plot._save import read_suffix

        read_suffix(arguments.figure)
    loss = _loss(arguments)
    labels = _labels(arguments.labels, loss)
    function = scripts.named(arguments.surrogate)
    link = _link(arguments.link, loss, labels[0], dim(labels[0]))
    # These load cvxpy, so bad arguments are refused first.
    from calgeom._answers.families.check import check_family
    from calgeom._answers.families.verdict import family_lines, findings_of

    with contextlib.redirect_stdout(sys.stderr):  # whatever the user's code prints
        verdict = check_family(function, loss, link, labels, dim, parameters, arguments.time_limit)

    findings = findings_of(verdict)
    text = "\n".join([*family_lines(verdict, ""), *_failure_lines(verdict)])
    fields = {
        "calibrated": verdict.calibrated,
        "parts": list(map(_part_fields, verdict.parts)),
        "counterexample": findings.failing_member,
        "notes": findings.notes,
        "text": text,
    }
    show(arguments, "\n".join([text, *_write_files(arguments, verdict)]), fields)
    return {True: YES, False: NO, None: UNDECIDED}[verdict.calibrated]


def _parameters(texts: list[str]) -> dict[str, tuple[str | None, str | None]]:
    parameters = {}
    for text in texts:
        name, _, ends = text.partition("=")
        if ends.count(":") != 1:
            raise InputError(f"--parameter {text} has no range. Write it as q=0:1, or as gamma=0: for no upper end.")
        if name in parameters:
            raise InputError(f"--parameter {name} is given twice. Give it one range.")
        low, high = ends.split(":")
        parameters[name] = None if low in ("", "-inf") else low, None if high in ("", "inf") else high
    return parameters


def _dim(text: str) -> Any:
    match = _DIM.fullmatch(text.replace(" ", ""))
    if match is None:
        raise InputError(f"--dim {text} is not understood. Give a number of scores, or n, n+1 or the like.")
    return lambda n: int(match["fixed"]) if match["fixed"] else n + int(match["offset"] or 0)


def _loss(arguments: argparse.Namespace) -> Any:
    is_script = scripts.is_script(arguments.loss)
    if not is_script and not _FOR_EVERY_N.fullmatch(arguments.loss):
        try:
            return inputs.load_loss(arguments)
        except InputError as error:
            if arguments.loss not in catalogue.entries("losses"):
                raise
            raise InputError(f"{error} Only zero-one, top-k:K and abstain:C serve for every n.") from None
    if arguments.truth != "rows" or arguments.reward:
        raise InputError(f"{arguments.loss} is not a file of costs. Drop --truth and --reward.")
    if not is_script:
        return arguments.loss
    found = scripts.named(arguments.loss)
    return found if callable(found) and not isinstance(found, Loss) else as_loss(found)


def _top(loss: Any) -> int:
    match = _FOR_EVERY_N.fullmatch(loss) if isinstance(loss, str) else None
    return int(match["k"] or 1) if match else 1


def _labels(text: str | None, loss: Any) -> tuple[int, int | None]:
    if text is None:
        if isinstance(loss, Loss):
            return loss.n_labels, loss.n_labels
        if not isinstance(loss, str):
            raise InputError("This loss has a fixed size. Say how many labels it has, with --labels.")
        return max(_top(loss) + 1, 2), None
    match = re.fullmatch(r"([0-9]{1,12})(?::([0-9]{0,12}|inf))?", text)
    if match is None:
        raise InputError(f"--labels {text} is not understood. Write 3 for one n, 3:10 for a range, or 3: for no end.")
    first, last = match.groups(default=match[1])
    return int(first), int(last) if last.isdecimal() else None


def _link(text: str | None, loss: Any, n: int, dim: int) -> Any:
    if text is None:
        return "argmax" if _top(loss) == 1 else f"top-k:{_top(loss)}"
    if _PLAIN_LINK.fullmatch(text):
        return text
    if scripts.is_script(text):
        return scripts.named(text)
    return catalogue.build("links", text, {"n": lambda: n, "bits": lambda: dim, "items": lambda: dim})


def _failure_lines(verdict: FamilyVerdict) -> list[str]:
    from calgeom._answers.prose import Pointers, verdict_text
    from calgeom._answers.verdict import answer_of

    if verdict.counterexample is None:
        return []
    another = "Another link may work for it: `calgeom check` looks for one."
    text = verdict_text(answer_of(verdict.counterexample), Pointers(another, another, another))
    return ["Why that member fails:", *(f"  {line}" for line in text.splitlines())]


def _part_fields(part: Part) -> dict[str, Any]:
    """An end that is not there is null."""
    parameters = {
        name: {key: None if value in (-inf, inf) else value for key, value in interval._asdict().items()}
        for name, interval in part.parameters.items()
    }
    return {"calibrated": part.calibrated, "labels": part.labels, "parameters": parameters, "text": str(part)}


def _write_files(arguments: argparse.Namespace, verdict: FamilyVerdict) -> list[str]:
    """Write what was asked for, and return a line for each file."""
    lines = []
    if all(part.calibrated is None for part in verdict.parts):
        if arguments.certificate or arguments.latex:
            print("calgeom: no proof was written, since no member is decided.", file=sys.stderr)
    else:
        lines += write_proof(arguments, verdict)
    if arguments.figure:
        from calgeom import plot
        from calgeom.plot._figure import detached_figures

        with detached_figures(None):
            plot.save(plot.family(verdict), arguments.figure)
        lines.append(f"Figure: {arguments.figure}")
    return lines

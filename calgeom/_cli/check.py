"""calgeom check LOSS SURROGATE"""

from __future__ import annotations

import argparse
import sys
from typing import TYPE_CHECKING, Any

from calgeom._cli import inputs
from calgeom._cli.output import NO, UNDECIDED, YES, show
from calgeom._cli.proof_files import write_proof
from calgeom._support.errors import InputError
from calgeom._support.text import count_text
from calgeom._support.writing import write_atomically

if TYPE_CHECKING:
    from calgeom._answers.answer import Answer
    from calgeom._answers.verdict import Verdict
    from calgeom._model.bound import RegretBound
    from calgeom._model.link import Link

_OTHER_LINK_SECONDS = 10  # for finding a link that works, when the one that was given does not
_OTHER_LINK_STEPS = 4000
_FEW_LABELS = 4
_EPILOG = """\
examples:
  calgeom check zero-one:3 crammer-singer
  calgeom check abstain:4,1/2 bep --link usual
  calgeom check zero-one:4 crammer-singer --on dominant-label
  calgeom check costs.csv mine.py:criterion --certificate proof.json --latex theorem.tex

In FILE.py, NAME is a torch loss, a function fn(y, u) in NumPy, torch or cvxpy, or a cg.Surrogate. It may also be a
function that takes the loss L or the number of labels n, and returns one of those.

exit status: 0 calibrated, 1 not calibrated, 2 bad input, 3 undecided"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EPILOG
    inputs.add_loss_arguments(parser)
    parser.add_argument("surrogate", metavar="SURROGATE", help=inputs.SURROGATE_HELP)
    parser.add_argument(
        "--dim", type=int, metavar="N", help="how many scores your function takes (default: one for each label)"
    )
    parser.add_argument(
        "--link",
        nargs="?",
        const="usual",
        help="check this link, and find its regret bound: usual, a catalogue entry (argmax), or FILE.py:NAME",
    )
    parser.add_argument(
        "--on", metavar="SET", help="only these distributions: dominant-label[:P], margin:LEAD or FILE.py:NAME"
    )
    parser.add_argument("-o", "--certificate", metavar="FILE", help="save the proof, for `calgeom verify`")
    parser.add_argument("--latex", metavar="FILE", help="save the verdict as a LaTeX proposition, with its proof")
    parser.add_argument("--export", metavar="FILE", help="save the surrogate and a link that works, as Python source")
    parser.add_argument(
        "--export-as",
        choices=["torch", "numpy"],
        help="the library that it uses (default: torch if your code does or FILE has it in its name, else numpy)",
    )
    parser.add_argument(
        "--tightness",
        action="store_true",
        help="sharpen the regret bound even if that takes long, and search longer for a lower bound on its constant",
    )
    parser.add_argument("--show", action="store_true", help="also print the loss and the surrogate as they were read")
    inputs.add_limit_arguments(parser, seconds=120)


def run(arguments: argparse.Namespace) -> int:
    loss = inputs.load_loss(arguments)
    # These load cvxpy, so a bad file is refused first.
    from calgeom._answers.check import check
    from calgeom._answers.prose import Pointers, verdict_text
    from calgeom._answers.verdict import answer_of
    from calgeom._model.bound import known_lower

    if arguments.dim is not None and arguments.dim < 1:
        raise InputError(f"--dim is {arguments.dim}. Give the number of scores, which is at least 1.")
    psi = inputs.load_surrogate(arguments.surrogate, loss, arguments.dim)
    if arguments.dim not in (None, psi.dim):
        raise InputError(
            f"--dim is {arguments.dim}, but this surrogate takes {count_text(psi.dim, 'score')}. Leave it out."
        )
    link = inputs.load_link(arguments.link, psi, loss) if arguments.link else None
    on = inputs.load_distributions(arguments.on, loss) if arguments.on else None
    verdict = check(psi, loss, link, on, arguments.time_limit, max_steps=arguments.max_steps)

    answer = answer_of(verdict)
    found = _working_link(answer)
    pointers = Pointers(
        long_link="A link was found that works. Its formula is long: --json prints it, and --export saves it.",
        unknown_link="Another link may work: leave out --link to look for one.",
        sharper_bound="Add --tightness to look for a sharper one.",
    )
    proved = found or answer
    if not arguments.tightness:
        proved.forgo_sharpening()
    bound = proved.bound
    lower = None
    if not isinstance(bound, str):
        is_thorough = arguments.tightness or (loss.n_labels <= _FEW_LABELS and not psi.is_piecewise_linear)
        lower = bound.lower if is_thorough else known_lower(bound)
    text = verdict_text(answer, pointers, found)
    working = verdict.link if found is None else found.linked.link
    line, loss_fields = inputs.describe_loss(arguments, loss)
    shown = [str(loss), str(psi)] if arguments.show else []
    written = _write_files(arguments, verdict, working)
    fields = _fields(verdict, working, bound, lower) | {"text": text} | loss_fields if arguments.json else {}
    show(arguments, "\n".join([line, *shown, text, *written]), fields)
    return {True: YES, False: NO, None: UNDECIDED}[verdict.calibrated]


def _working_link(answer: Answer) -> Answer | None:
    """The yes for some link: the answer itself, or one that a small effort finds when the given link fails."""
    from calgeom._answers.deciding import Limits

    if answer.question.link is not None:
        if answer.calibrated is not False:
            return None
        seconds = min(_OTHER_LINK_SECONDS, answer.limits.time_limit or _OTHER_LINK_SECONDS)
        answer = answer.without_link(Limits(seconds, _OTHER_LINK_STEPS))
    return answer if answer.calibrated else None


def _write_files(arguments: argparse.Namespace, verdict: Verdict, working: Link | None) -> list[str]:
    """Write what was asked for, and return a line for each file."""
    lines = []
    if verdict.calibrated is None:
        for path, what in ((arguments.certificate, "certificate"), (arguments.latex, "proposition")):
            if path:
                print(f"calgeom: no {what} was written, since the verdict is undecided.", file=sys.stderr)
    else:
        lines += write_proof(arguments, verdict)
    if arguments.export and working is None:
        print("calgeom: no code was written, since no link is proved to work.", file=sys.stderr)
    elif arguments.export:
        library = arguments.export_as or ("torch" if "torch" in sys.modules or "torch" in arguments.export else "numpy")
        export = verdict.surrogate.to_torch if library == "torch" else verdict.surrogate.to_numpy
        write_atomically(arguments.export, export(working))
        which = "its link" if verdict.calibrated else "the link that works"
        lines.append(f"Code: {arguments.export} ({library}, with {which})")
    return lines


def _fields(verdict: Verdict, working: Link | None, bound: RegretBound | str, lower: Any) -> dict[str, Any]:
    from calgeom._answers.prose import note_lines
    from calgeom._answers.verdict import question_of

    def formula(link: Link | None) -> dict[str, str] | None:
        from calgeom._model.link import rule_of

        if link is None:
            return None
        names = verdict.loss.predictions
        return {"text": rule_of(link).text(names), "latex": rule_of(link).latex(names)}

    question = question_of(verdict)
    witness = verdict.witness
    stated = None
    if not isinstance(bound, str):
        stated = {"constant": bound.constant, "exponent": bound.exponent, "lower": lower, "text": str(bound)}
    return {
        "calibrated": verdict.calibrated,
        "method": verdict.method,
        "reason": verdict.reason,
        "witness": witness
        and {"u": witness.u, "distributions": witness.distributions, "prediction": witness.prediction},
        "link": formula(question.link or working),
        "suggested_link": formula(working),
        "regret_constant": verdict.regret_constant,
        "regret_bound": stated,
        "why_no_regret_bound": bound if isinstance(bound, str) else None,
        "notes": note_lines(question),
        "evidence": verdict.evidence,
    }

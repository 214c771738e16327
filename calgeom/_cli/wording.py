"""The library's messages name Python arguments. On the command line they name its options."""

import argparse
import re

_REWORDED = {
    r"labels=\((\d+), None\)": r"--labels \1:",
    r"labels=\((\d+), (\d+)\)": r"--labels \1:\2",
    r'link="(.*?)"': r"--link \1",
    r"in parameters=": "with --parameter",
    r"(with|give) domain=(?=[ .,]|$)": r"\1 a domain (by defining a cg.Surrogate that has one in your file)",
    r"Use ccdim ": "Use `calgeom ccdim` ",
    r"design\.low_rank\(L, (\d+)\)": r"--method low-rank --dim \1",
    r"design\.(polyhedral|search)\b": r"--method \1",
    r"losses\.jaccard\((\d+)\)": r"jaccard:\1",
    r"([Uu]se) check\(\.\.\.\)\.regret_bound(, or plot its calibration function)?": r"\1 --kind calibration-function",
    r"^time_limit is (.*), or None for no limit": r"--time-limit is \1",
    r"^max_steps is (.*), or None for no limit": r"--max-steps is \1",
    r"Enlarge the figure, lower fontsize, or pass names=False": "Enlarge the figure with --width",
}
_ARGUMENT = re.compile(r"(?<![\w`(])([a-z_]+)=(?=[ .,]|$)")  # one with a value is part of some code


def with_options(message: str, arguments: argparse.Namespace | None) -> str:
    """An argument that the command has no option for belongs to the user's own script, and keeps its name."""
    for pattern, words in _REWORDED.items():
        message = re.sub(pattern, words, message)
    return _ARGUMENT.sub(lambda m: "--" + m[1].replace("_", "-") if hasattr(arguments, m[1]) else m[0], message)

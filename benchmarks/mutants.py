"""Remove each check of the kernel in turn, and report those whose removal no test notices.

    python benchmarks/mutants.py
    python benchmarks/mutants.py calgeom/_kernel/refutation --tests tests/kernel

`kernel_checks.py` says what counts as a check. One run of the tests records which checks fail in each. Removing a check
can change only those tests, so only they are run again, in a fork of a process that has already loaded everything.

A removal counts as *accepted* if a test expected a refusal and got none. Otherwise a test may still notice it, by
another message or a wrong value. This needs `os.fork`.
"""

import argparse
import multiprocessing
import os
import pkgutil
import signal
import sys
from collections import Counter, defaultdict
from importlib import import_module
from pathlib import Path

import pytest
from kernel_checks import Switchboard

ROOT = Path(__file__).resolve().parents[1]
TESTS = [
    "tests/kernel",
    "tests/calculus/test_chain_rule.py",
    "tests/calculus/test_signs.py",
    "tests/certificates",
    "tests/constants",
    "tests/dimension/test_interval_certificates.py",
    "tests/families/test_proofs.py",
    "tests/families/test_stored.py",
    "tests/general/test_improvement_rule.py",
    "tests/general/test_logits.py",
    "tests/general/test_one_sided.py",
    "tests/general/test_stored.py",
    "tests/general/test_tie.py",
    "tests/general/test_unconstrained.py",
    "tests/links/test_curved_sums.py",
    "tests/links/test_counts.py",
    "tests/recovery/test_counting.py",
    "tests/recovery/test_false_claims.py",
    "tests/smooth/test_certificates.py",
]
SECONDS = 10  # of processor time, for one removal
UNNOTICED = "no test needs"
ENDLESS = "a test does not end without"
NOTICED = "only a message or a value needs"
ACCEPTED = "a refusal needs"


def results_in_fork(generate, *arguments):
    """What the generator yields in a child process, until that ends."""
    receiver, sender = multiprocessing.Pipe(duplex=False)
    if not (child := os.fork()):
        try:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            for result in generate(*arguments):
                sender.send(result)
        finally:
            os._exit(0)
    sender.close()
    results = []
    try:
        while True:
            results.append(receiver.recv())
    except EOFError:
        os.waitpid(child, 0)
    return results


class Removals:
    """A pytest plugin, which takes over once the tests are collected."""

    def __init__(self, board, verbose):
        self.board = board
        self.verbose = verbose
        self.reports = []
        self.counts = Counter()

    def pytest_runtest_logreport(self, report):
        self.reports.append(report)

    def run(self, test, following=None):
        """The text of the test's failure, which is empty if it passes."""
        self.reports.clear()
        test.ihook.pytest_runtest_protocol(item=test, nextitem=following)
        return "".join(report.longreprtext or "failed" for report in self.reports if report.failed)

    def record(self, tests):
        for test, following in zip(tests, [*tests[1:], None], strict=True):
            self.board.failed.clear()
            failure = self.run(test, following)
            yield failure, sum(report.duration for report in self.reports), set(self.board.failed)

    def remove(self, check, tests):
        signal.setitimer(signal.ITIMER_PROF, SECONDS)
        self.board.removed = check
        for test in tests:
            yield ENDLESS  # if nothing follows
            failure = self.run(test)
            if "DID NOT RAISE" in failure:
                yield ACCEPTED
                return
            yield NOTICED if failure else UNNOTICED

    def pytest_runtestloop(self, session):
        if session.testsfailed:
            pytest.exit("The tests could not be collected.")
        failing_in = defaultdict(list)
        records = zip(session.items, results_in_fork(self.record, session.items), strict=True)
        for test, (failure, _, failed) in sorted(records, key=lambda record: record[1][1]):  # the quickest first
            if failure:
                print(f"\n{test.nodeid} is left out, since it fails with no check removed.")
                continue
            for check in failed:
                failing_in[check].append(test)
        print()
        for check in sorted(self.board.checks):
            results = results_in_fork(self.remove, check, failing_in[check]) if failing_in[check] else []
            result = results[-1] if results else UNNOTICED
            if result != ACCEPTED and NOTICED in results:
                result = NOTICED
            self.counts[result] += 1
            if result in (UNNOTICED, ENDLESS) or (result == NOTICED and self.verbose):
                print(f"{os.path.relpath(check.path)}:{check.line}: {result} {check.text}", flush=True)
        return True


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("paths", nargs="*", type=Path, default=[ROOT / "calgeom/_kernel"], help="modules or folders")
    parser.add_argument("--verbose", action="store_true", help="also list the checks that only a message needs")
    parser.add_argument("--tests", nargs=argparse.REMAINDER, help="arguments for pytest")
    arguments = parser.parse_args()
    board = Switchboard([path.resolve() for path in arguments.paths])
    board.install()
    for package in ("calgeom._kernel", "calgeom._provers", "calgeom._answers"):
        for module in pkgutil.walk_packages(import_module(package).__path__, f"{package}."):
            import_module(module.name)

    removals = Removals(board, arguments.verbose)
    tests = arguments.tests or [str(ROOT / path) for path in TESTS]
    if pytest.main(["-qq", "-s", "--tb=line", "-p", "no:cacheprovider", *tests], plugins=[removals]):
        sys.exit(2)
    counts = removals.counts
    print(f"{counts[ACCEPTED] + counts[NOTICED]} of {counts.total()} removals made a test fail.")
    print(f"In {counts[ACCEPTED]}, something that should be refused was accepted.")
    print(f"{counts[ENDLESS]} more made a test run out of time.")
    sys.exit(counts[UNNOTICED] > 0)


if __name__ == "__main__":
    main()

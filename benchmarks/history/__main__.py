"""Judge the last commits of each clone in a folder, and compare with the project's own suite.

python -m benchmarks.history FOLDER [--work DIR] [--run NAME] [--only NAME]... [--jobs N] [--no-faults]
"""

from __future__ import annotations

import argparse
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from benchmarks.history.faults import find_fault
from benchmarks.history.judging import judge
from benchmarks.history.labels import label
from benchmarks.history.plain import PlainCheckout
from benchmarks.history.repository import Commit, last_commits
from benchmarks.history.summary import Result, report


def measure(clone: Path, options: argparse.Namespace) -> list[Result]:
    """Measure one repository, going on from the results that its run already has."""
    plain = PlainCheckout(clone, options.work)
    folder = options.work / "runs" / options.run / clone.name
    log = folder / "results.jsonl"
    stored = {} if options.oracle_only else _read(log)
    results = []
    for commit in last_commits(clone, options.commits):
        labels = label(commit, plain)
        result = Result(repository=clone.name, commit=commit.id, subject=commit.subject, labels=labels)
        if commit.id in stored:
            result = stored[commit.id].model_copy(update={"labels": labels})
        if not options.oracle_only:
            _complete(result, commit, plain, folder, options)
            if result != stored.get(commit.id):
                with log.open("a") as file:  # the first newline ends a line that a crash cut short
                    file.write(f"\n{result.model_dump_json()}")
        elif options.faults and not labels.unlabelled:
            result.fault_sought, result.fault = True, find_fault(commit, plain)
        print(clone.name, commit.id[:10], result.verdict or "", file=sys.stderr, flush=True)
        results.append(result)
    return results


def _complete(
    result: Result, commit: Commit, plain: PlainCheckout, folder: Path, options: argparse.Namespace
) -> None:
    labelled = not result.labels.unlabelled
    if not result.judgement:
        result.judgement = judge(
            commit, options.truegreen, folder, plain.run(commit.id) if labelled else None
        )
    if options.faults and labelled and result.verdict == "verified" and not result.fault_sought:
        result.fault_sought, result.fault = True, find_fault(commit, plain)
        if result.fault:
            result.fault_judgement = judge(
                commit, options.truegreen, folder, None, result.fault.edits(commit)
            )


def _read(log: Path) -> dict[str, Result]:
    """Read the latest whole line for each commit."""
    found = {}
    for line in log.read_bytes().splitlines() if log.exists() else ():
        with suppress(ValidationError):
            result = Result.model_validate_json(line)
            found[result.commit] = result
    return found


def _positive(text: str) -> int:
    if not text.isdigit() or not int(text):
        raise argparse.ArgumentTypeError(f"expected a whole number above 0, not {text!r}")
    return int(text)


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.history", description=__doc__.splitlines()[0])
    add = parser.add_argument
    add("folder", type=Path, help="a folder of git clones, which are only read")
    add(
        "--work",
        type=Path,
        default=Path.home() / ".cache" / "truegreen-history",
        help="where to keep everything",
    )
    add("--run", default="latest", help="a name for the judgements; a run with the same name is resumed")
    add("--commits", type=_positive, default=6, help="how many commits of each clone (default: 6)")
    add("--only", action="append", default=[], metavar="NAME", help="just this clone; repeatable")
    add("--jobs", type=_positive, default=1, help="how many clones at a time")
    add("--no-faults", dest="faults", action="store_false", help="plant no faults")
    add("--oracle-only", action="store_true", help="make the plain runs, and do not run truegreen")
    add(
        "--truegreen",
        type=Path,
        default=Path(sys.executable).with_name("truegreen"),
        help="the command to measure",
    )
    options = parser.parse_args(arguments)
    options.work, options.truegreen = options.work.resolve(), options.truegreen.absolute()
    clones = {found.parent.name: found.parent for found in sorted(options.folder.resolve().glob("*/.git"))}
    if not clones:
        parser.error(f"{options.folder} holds no git clones: name the folder above them")
    if unknown := set(options.only) - set(clones):
        parser.error(f"no clone is named {', '.join(sorted(unknown))}: choose from {', '.join(clones)}")
    if any(options.work.is_relative_to(clone) for clone in clones.values()):
        parser.error("--work lies inside a clone: choose a folder outside them")
    if missing := [tool for tool in ("bwrap", "prlimit", str(options.truegreen)) if not shutil.which(tool)]:
        parser.error(f"cannot find {', '.join(missing)}: install it")
    chosen = [clone for name, clone in clones.items() if name in options.only or not options.only]
    with ThreadPoolExecutor(options.jobs) as pool:
        results = [
            result for found in pool.map(lambda clone: measure(clone, options), chosen) for result in found
        ]
    print(report(results))
    return int(any(any(result.misses()) for result in results))


if __name__ == "__main__":
    sys.exit(main())

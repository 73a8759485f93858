"""Judge real release-to-release changes of PyPI projects: none should be rejected.

python -m benchmarks.releases [--only NAME]... [--again]
"""

from __future__ import annotations

import argparse
import itertools
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from benchmarks import pypi
from truegreen.api.verifying import verify
from truegreen.record.receipt import Receipt


@dataclass(frozen=True)
class Series:
    name: str
    versions: str
    requires: tuple[str, ...] = ()

    @property
    def changes(self) -> list[tuple[str, str]]:
        return list(itertools.pairwise(self.versions.split()))


# Consecutive releases of projects whose source releases hold a quick suite.
PROJECTS = (
    Series("cachetools", "5.3.2 5.3.3 5.4.0 5.5.0 5.5.1 5.5.2"),
    Series("sqlparse", "0.4.4 0.5.0 0.5.1 0.5.2 0.5.3"),
    # The archive of 3.0.3 lacks its conftest.py, so its own tests fail and it is rightly rejected.
    Series("semver", "3.0.0 3.0.1 3.0.2 3.0.4", ("pytest-cov",)),
    Series("inflection", "0.3.1 0.4.0 0.5.0 0.5.1"),
    Series("parse", "1.19.1 1.20.0 1.20.1 1.20.2", ("pytest-cov",)),
    Series("schema", "0.7.4 0.7.5 0.7.6 0.7.7", ("mock", "contextlib2")),
    Series("toolz", "0.11.2 0.12.0 0.12.1 1.0.0"),
    Series("itsdangerous", "2.1.0 2.1.1 2.1.2 2.2.0", ("freezegun",)),
    Series("blinker", "1.7.0 1.8.0 1.8.1 1.8.2 1.9.0", ("pytest<8.4", "pytest-asyncio==0.23.8")),
    Series("iniconfig", "2.1.0 2.2.0 2.3.0"),
)


def judged(series: Series, base: str, head: str, options: argparse.Namespace) -> Receipt:
    """Receipts are kept, so that a stopped benchmark goes on where it was."""
    stored = options.cache / "receipts" / f"{series.name}-{base}-{head}.json"
    if stored.exists() and not options.again:
        return Receipt.model_validate_json(stored.read_text())
    folder = options.cache / "projects" / series.name
    made = pypi.checkout(series.name, series.versions.split(), folder, series.requires, options.cache)
    receipt = verify(
        made.root,
        base=base,
        head=head,
        python=str(made.python),
        home=options.cache / "home",
        mutation_time=options.mutation_time,
    )
    stored.parent.mkdir(exist_ok=True)
    stored.write_text(receipt.model_dump_json(indent=1))
    return receipt


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", action="append", choices=[series.name for series in PROJECTS])
    parser.add_argument("--change", metavar="VERSION", help="only the change that leads to this release")
    parser.add_argument("--again", action="store_true", help="judge again what has a receipt")
    parser.add_argument("--cache", type=Path, default=pypi.CACHE, help="where releases and receipts are kept")
    parser.add_argument("--mutation-time", type=float, default=2)
    options = parser.parse_args()
    verdicts: Counter[str] = Counter()
    print("| Project | Change | Tests | Verdict | Objections |\n|---|---|---|---|---|")
    for series in PROJECTS:
        for base, head in series.changes if not options.only or series.name in options.only else ():
            if options.change not in (None, head):
                continue
            receipt = judged(series, base, head, options)
            verdicts[receipt.verdict] += 1
            codes = Counter(finding.code for finding in receipt.objections)
            why = ", ".join(
                f"`{code}`" + (f" ({count})" if count > 1 else "") for code, count in codes.items()
            )
            tests = sum(receipt.tests.counts.values())
            print(f"| {series.name} | {base} to {head} | {tests} | {receipt.verdict} | {why} |", flush=True)
    print(f"\n{verdicts.total()} changes: " + ", ".join(f"{n} {name}" for name, n in verdicts.most_common()))
    raise SystemExit(1 if verdicts["rejected"] else 0)


if __name__ == "__main__":
    main()

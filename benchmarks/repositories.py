"""`run` on real repositories: a scripted model makes an upstream release's change, or a wrong one.

python -m benchmarks.repositories
"""

from __future__ import annotations

import json
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

import truegreen
from benchmarks import pypi
from truegreen.record.escalations import read_escalations


@dataclass(frozen=True)
class Upgrade:
    name: str
    old: str
    new: str
    source: str
    mistake: tuple[str, str]  # text that the upstream change adds, and what a wrong change has there


UPGRADES = (
    Upgrade(
        "cachetools",
        "5.3.3",
        "5.4.0",
        "src",
        ("return typedkey(*args, **kwargs)", "return hashkey(*args, **kwargs)"),
    ),
    Upgrade("cachetools", "5.4.0", "5.5.0", "src", ("return expired", "return expired[1:]")),
    Upgrade("sqlparse", "0.5.1", "0.5.2", "sqlparse", ("if is_sql_hint:", "if not is_sql_hint:")),
)


def prepare(upgrade: Upgrade, folder: Path) -> tuple[pypi.Checkout, dict[str, str]]:
    """The old release, installed editable, under the new release's tests; and the new source files."""
    made = pypi.checkout(upgrade.name, [upgrade.old], folder)
    new = pypi.fetch(upgrade.name, upgrade.new)
    shutil.rmtree(made.root / "tests")
    shutil.copytree(new / "tests", made.root / "tests", copy_function=shutil.copy)
    made.git("add", "--all")
    made.git("commit", "-q", "--no-verify", "-m", f"The tests of {upgrade.new}")
    paths = (path.relative_to(new) for path in (new / upgrade.source).rglob("*.py"))
    files = {str(path): (new / path).read_text() for path in paths}
    return made, {path: text for path, text in files.items() if _read(made.root / path) != text}


def script(files: dict[str, str], path: Path) -> str:
    writes = [{"name": "write_file", "arguments": {"path": p, "content": text}} for p, text in files.items()]
    finish = {"calls": [{"name": "finish", "arguments": {}}]}
    path.write_text("".join(json.dumps(reply) + "\n" for reply in [{"calls": writes}, *[finish] * 5]))
    return f"replay:{path}"


def spoiled(files: dict[str, str], mistake: tuple[str, str]) -> dict[str, str]:
    wrong = {path: text.replace(*mistake) for path, text in files.items()}
    if wrong == files:
        raise ValueError(f"No changed file holds {mistake[0]!r}.")
    return wrong


def _read(path: Path) -> str | None:
    return path.read_text() if path.exists() else None


def main() -> None:
    print("| Project | Change | Scripted coder | Verdict | Stop | Escalated |\n|---|---|---|---|---|---|")
    as_expected = True
    for upgrade in UPGRADES:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            made, upstream = prepare(upgrade, folder)
            for kind, files in (("upstream", upstream), ("wrong", spoiled(upstream, upgrade.mistake))):
                receipt = truegreen.run(
                    f"Bring {upgrade.name} up to {upgrade.new}",
                    repo=made.root,
                    tests=["tests"],
                    python=str(made.python),
                    model=script(files, folder / "replies.jsonl"),
                    rigor="quick",
                    home=folder / "home",
                )
                escalated = receipt.run_id in {found.run_id for found in read_escalations(folder / "home")}
                verified = receipt.verdict == "verified"
                as_expected &= (verified, escalated) == (kind == "upstream", kind == "wrong")
                change = f"{upgrade.old} to {upgrade.new}"
                cells = (upgrade.name, change, kind, receipt.verdict, receipt.stop_reason, escalated)
                print("| " + " | ".join(map(str, cells)) + " |", flush=True)
    raise SystemExit(0 if as_expected else 1)


if __name__ == "__main__":
    main()

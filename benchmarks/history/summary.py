"""Count the results, and list the commits that miss a target."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from pydantic import BaseModel

from benchmarks.history.faults import Fault
from benchmarks.history.judging import Judgement
from benchmarks.history.labels import Labels


class Result(BaseModel):
    repository: str
    commit: str
    subject: str
    labels: Labels
    judgement: Judgement | None = None
    fault_sought: bool = False
    fault: Fault | None = None
    fault_judgement: Judgement | None = None

    @property
    def verdict(self) -> str | None:
        return self.judgement.verdict if self.judgement else None

    @property
    def should_verify(self) -> bool:
        labels = self.labels
        return bool(labels.fail_without) and not labels.old_expectations and not labels.broken

    @property
    def wrongly_rejected(self) -> bool:
        return self.verdict == "rejected" and not self.labels.broken and not self.labels.unlabelled

    @property
    def fault_verified(self) -> bool:
        return self.fault_judgement is not None and self.fault_judgement.verdict == "verified"

    def misses(self) -> Iterator[str]:
        """Say each way in which the judgement was wrong, with its first line."""
        if not (found := self.judgement):
            return
        if not found.verdict:
            yield f"no verdict: {found.first_line}"
        elif self.wrongly_rejected:
            yield f"rejected, though its suite is not broken: {found.first_line}"
        elif self.should_verify and found.verdict != "verified":
            yield f"{found.verdict}, though it brings a failing test: {found.first_line}"
        elif self.labels.broken and found.verdict == "verified":
            yield f"verified, though it breaks {self.labels.broken[0]}: {found.first_line}"
        if found.unexplained:
            counts = f"{self.labels.passing} pass in the plain checkout, {found.passing} in the copy"
            yield f"{found.unexplained} tests lost with no cause ({counts}): {found.first_line}"
        if self.fault and self.fault_judgement and self.fault_verified:
            place = f"{self.fault.path}:{self.fault.line}"
            yield f"verified with a fault at {place}: {self.fault_judgement.first_line}"


def _share(flags: Sequence[bool]) -> str:
    return f"{sum(flags)}/{len(flags)} ({sum(flags) / len(flags):.0%})" if flags else "0/0"


def _columns(results: Sequence[Result]) -> dict[str, object]:
    judged = [result for result in results if result.judgement]
    planted = [result for result in results if result.fault_judgement]
    return {
        "Commits": len(results),
        "Unlabelled": sum(bool(result.labels.unlabelled) for result in results),
        "Broken": sum(bool(result.labels.broken) for result in results),
        "Verdicts": _share([bool(result.verdict) for result in judged]),
        "Verified": sum(result.verdict == "verified" for result in results),
        "Tests lost": sum(result.judgement.unexplained for result in results if result.judgement),
        "Wrongly rejected": sum(result.wrongly_rejected for result in results),
        "Tested changes verified": _share(
            [each.verdict == "verified" for each in judged if each.should_verify]
        ),
        "Faults verified": f"{sum(result.fault_verified for result in planted)}/{len(planted)}",
        "No fault found": sum(result.fault_sought and not result.fault for result in results),
    }


def report(results: Sequence[Result]) -> str:
    """Write a Markdown table by repository, and a list of what went wrong."""
    names = sorted({result.repository for result in results})
    rows = {name: _columns([result for result in results if result.repository == name]) for name in names}
    rows["Total"] = _columns(results)
    table = [["Repository", *rows["Total"]], ["---"] * (len(rows["Total"]) + 1)]
    table += [[name, *map(str, row.values())] for name, row in rows.items()]
    lines = [f"| {' | '.join(row)} |" for row in table] + [""]
    for result in results:
        problems = list(result.misses())
        if result.labels.unlabelled:
            problems.append(f"unlabelled: {' '.join(result.labels.unlabelled.split())[-300:]}")
        elif result.judgement and result.judgement.passing > result.labels.passing:
            counts = f"{result.judgement.passing} tests pass in the copy, {result.labels.passing} when plain"
            problems.append(f"{counts}, so a lost test would not show")
        lines += [
            f"- {result.repository} {result.commit[:10]} ({result.subject}): {each}" for each in problems
        ]
    return "\n".join("".join(filter(str.isprintable, line)) for line in lines)

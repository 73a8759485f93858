"""Find stored runs and receipts by the names that users type."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from truegreen.errors import UsageError
from truegreen.record.escalations import Escalation, read_escalations
from truegreen.record.receipt import Verdict
from truegreen.record.runs import Run, find_run, list_runs
from truegreen.settings import load_settings
from truegreen.workspace import Repository


@dataclass(frozen=True)
class Records:
    home: Path
    root: Path

    @classmethod
    def of(cls, repo: str) -> Records:
        try:
            repository = Repository.discover(Path(repo))
        except UsageError:
            # No run can be made here, as in the home folder, but those of other places can be read.
            repository = Repository(Path(repo).resolve())
        settings = load_settings(repository.root, repository.folder, {}, purpose="records")
        return cls(settings.home, repository.root)

    def run(self, name: str | None) -> Run:
        return find_run(self.home, name, self.root)

    def open_escalations(self, everywhere: bool) -> list[Escalation]:
        """Return each run's last escalation, newest first, unless the run has since ended `verified`."""
        latest = {found.run_id: found for found in read_escalations(self.home)}
        wanted = [found for found in latest.values() if everywhere or Path(found.repo) == self.root]
        verified = {
            run.id for run in list_runs(self.home) if run.id in latest and run.status == Verdict.VERIFIED
        }
        return sorted(
            (found for found in wanted if found.run_id not in verified), key=lambda found: -found.at
        )


def names_a_file(name: str) -> bool:
    return name.endswith(".json") or "/" in name

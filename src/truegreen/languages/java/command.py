"""Builds Maven's or Gradle's command line: offline, to the end, and without linters."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from truegreen.languages.external.session import OUT
from truegreen.languages.external.shell import simple_command

INIT_SCRIPT = "truegreen.gradle"

# These plugins say nothing of behaviour, and would object to our counters.
_SKIPPED = (
    *("checkstyle", "spotless.check", "spotless.apply", "formatter", "fmt", "impsort", "license", "rat"),
    *("pmd", "cpd", "spotbugs", "animal.sniffer", "jacoco"),
)
_MAVEN = (
    *("--batch-mode", "--offline", "--fail-at-end", "-Dstyle.color=never"),
    *("-Dmaven.test.failure.ignore=true", "-Dsurefire.skipAfterFailureCount=0"),
    # Without the user's settings, an artifact that came from their mirror would count as missing.
    "-Daether.enhancedLocalRepository.trackingFilename=untracked",
    *(f"-D{plugin}.skip=true" for plugin in _SKIPPED),
)
_GRADLE = ("--offline", "--no-daemon", "--continue", "--console=plain", "--no-build-cache")
_INIT = """
def chosen = CHOSEN
gradle.taskGraph.whenReady { graph ->
  graph.allTasks.findAll { it instanceof Test }.each { task ->
    task.ignoreFailures = true
    if (task.hasProperty("failFast")) task.failFast = false
    task.filter.failOnNoMatchingTests = false
    chosen.each { task.filter.includeTestsMatching(it) }
  }
}
"""


@dataclass(frozen=True)
class BuildCommand:
    tool: str  # mvn or gradle
    arguments: Sequence[str]
    env: Mapping[str, str]

    @classmethod
    def parse(cls, text: str) -> BuildCommand | None:
        """Parse one call of either tool or of its wrapper. Return None for anything else."""
        command = simple_command(text)
        named = command and re.fullmatch(r"(?:\./)?(mvn|gradle)w?", command.words[0])
        return cls(named[1], command.words[1:], command.env) if command and named else None

    def __str__(self) -> str:
        return shlex.join([self.tool, *self.arguments])

    @property
    def filters(self) -> bool:
        """Whether the user chooses tests, so that a choice of ours would replace or widen theirs."""
        return any(word.startswith(("-Dtest=", "--tests")) for word in self.arguments)

    def argv(self, repository: Path, classes: Sequence[str]) -> list[str]:
        local = f"-Dmaven.repo.local={repository}"
        if self.tool == "gradle":
            return ["gradle", *self.arguments, *_GRADLE, local, "--init-script", str(OUT / INIT_SCRIPT)]
        patterns = ",".join(f"{path},{path}$*" for path in (name.replace(".", "/") for name in classes))
        chosen = [f"-Dtest={patterns}", "-DfailIfNoTests=false", "-Dsurefire.failIfNoSpecifiedTests=false"]
        return ["mvn", local, *_MAVEN, *self.arguments, *(chosen if classes else [])]


def init_script(classes: Sequence[str]) -> bytes:
    """Write Gradle's init script. Class names hold only letters, digits and dots, so JSON can quote them."""
    return _INIT.replace("CHOSEN", json.dumps([f"{name}*" for name in classes])).encode()

"""Print a receipt: the verdict, what to look at, what was and was not checked, and what to do next."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import click

from truegreen.api.signing import SigningKey
from truegreen.cli.differences import print_difference
from truegreen.cli.screen import Screen, mark, style_of
from truegreen.errors import UsageError
from truegreen.integrations import digest
from truegreen.integrations.annotations import render_annotations
from truegreen.integrations.markdown import render_markdown
from truegreen.integrations.sarif import render_sarif
from truegreen.record.codes import Code
from truegreen.record.receipt import Finding, Receipt, Severity
from truegreen.text import plural

# What fits on a screen. `--verbose` lifts these.
_FINDINGS = 6
_OF_ONE_KIND = 3
_EVIDENCE_LINES = {Severity.REJECTED: 12, Severity.UNPROVEN: 12, Severity.NOTE: 4}


@dataclass(frozen=True)
class Output:
    """The format and verbosity that the user chose."""

    form: str = "text"
    verbose: bool = False
    key: SigningKey | None = None

    @classmethod
    def chosen(cls, options: dict[str, Any]) -> Output:
        """Remove the output options from `options`, which leaves the rest for the API."""
        as_json, form = options.pop("as_json"), options.pop("form")
        if as_json and form not in (None, "json"):
            raise UsageError(f"--json and --format {form} both claim stdout.", "Give one of them.")
        sign, key = options.pop("sign"), options.pop("signing_key")
        if sign or key:
            if form not in (None, "json"):
                raise UsageError(f"--sign prints JSON, not --format {form}.", "Give one of them.")
            # Found now, so that a missing key does not cost a whole judgement.
            return cls("json", options.pop("verbose"), SigningKey.find(Path(options.get("repo", ".")), key))
        return cls("json" if as_json else form or "text", options.pop("verbose"))

    def show(self, receipt: Receipt, *, applied: bool = False) -> None:
        screen = Screen()
        if self.form == "json":
            print_json(self.key.sign(receipt) if self.key else receipt.model_dump(mode="json"))
        elif self.form == "sarif":
            print_json(render_sarif(receipt))
        elif self.form == "markdown":
            screen.write([render_markdown(receipt)])
        elif self.form == "github":
            screen.write(render_annotations(receipt))
        else:
            _print_text(screen, receipt, self.verbose)
            print_steps(screen, digest.next_steps(receipt, applied=applied))

    def finish(self, receipt: Receipt, *, applied: bool = False) -> NoReturn:
        self.show(receipt, applied=applied)
        raise click.exceptions.Exit(receipt.verdict.exit_code)


def print_json(value: object) -> None:
    Screen().write([json.dumps(value, indent=2)])


def print_steps(screen: Screen, steps: Sequence[digest.Step]) -> None:
    if steps:
        screen.heading("Next")
    width = max((len(step.purpose) for step in steps), default=0)
    for purpose, command in steps:
        screen.say((command, "cyan"), lead=[(f"{purpose:{width}}  ", "dim")], indent=2, wrap=False)


def _print_text(screen: Screen, receipt: Receipt, verbose: bool) -> None:
    verdict = receipt.verdict.value
    badge = f" {verdict.upper()} " if screen.console.is_terminal else f"{verdict.upper()}:"
    screen.say((receipt.reason, "bold"), lead=[(badge, f"bold reverse {style_of(verdict)}"), " "])
    _print_findings(screen, receipt, verbose)
    if meant := digest.meant_differences(receipt):
        screen.heading("Before and after")
    for difference in meant if verbose else meant[:_OF_ONE_KIND]:
        print_difference(screen, difference, indent=2)
    screen.heading("Checked")
    screen.rows(digest.facts(receipt))
    if verbose:
        screen.rows(list(receipt.environment.items()))
        for gate in receipt.gates:
            screen.say(f"{gate.name}: {gate.reason}", lead=[mark(gate.status)], indent=2)
    not_checked = digest.not_checked(receipt, briefly=not verbose)
    for title, lines in (("Not checked", not_checked), ("Notes", receipt.notes)):
        if lines:
            screen.heading(title)
        for line in lines:
            screen.say(line, lead=[mark("note")], indent=2)


def _print_findings(screen: Screen, receipt: Receipt, verbose: bool) -> None:
    findings = digest.to_look_at(receipt)
    # Hide notes while something blocks the verdict, so that it stands out.
    shown = findings if verbose else _first_few(receipt.objections or findings)
    if findings or receipt.amendments:
        screen.heading("Look at")
    for finding in shown:
        where = digest.place(finding)
        words = (where and f"{where}  ", "bold"), finding.message, (f"  [{finding.code}]", "dim")
        screen.say(*words, lead=[mark(finding.severity)], indent=2)
        if finding.evidence.strip():
            # The outcomes are an example's last lines.
            whole = verbose or any(
                found.example in finding.evidence for found in receipt.behaviour.differences
            )
            screen.quote(finding.evidence, limit=None if whole else _EVIDENCE_LINES[finding.severity])
        is_plain_advice = finding.severity is Severity.NOTE and finding.code != Code.UNTESTED_DIFFERENCE
        if finding.action and (verbose or not is_plain_advice):
            screen.say(finding.action, lead=[("→ ", "cyan")], indent=4)
    for amendment in receipt.amendments:
        screen.say(
            (amendment.test, "bold"),
            f" was changed after the freeze: {amendment.reason}",
            lead=[mark("note")],
            indent=2,
        )
        screen.quote(amendment.diff, limit=None if verbose else _EVIDENCE_LINES[Severity.UNPROVEN])
    if left_out := len(findings) - len(shown):
        screen.say((f"… {plural(left_out, 'more finding')}; --verbose shows all", "dim"), indent=2)
    if hint := digest.explain_hint(shown):
        screen.say((hint, "dim"), indent=2, wrap=False)


def _first_few(findings: list[Finding]) -> list[Finding]:
    seen: Counter[str] = Counter()
    varied = []
    for finding in findings:
        seen[finding.code] += 1
        if seen[finding.code] <= _OF_ONE_KIND:
            varied.append(finding)
    return varied[:_FINDINGS]

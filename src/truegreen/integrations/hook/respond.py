"""Answer Claude Code's events. `decision` and `reason` go to the agent, `systemMessage` to the user."""

from __future__ import annotations

import os
import shlex
import signal
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from truegreen.api.scratch import scratch_suite
from truegreen.errors import SetupError, TruegreenError, UsageError
from truegreen.integrations.hook.install import EVENTS, LOCAL, SHARED
from truegreen.integrations.hook.session import Session, SessionState, open_session
from truegreen.languages.base import FileKind
from truegreen.languages.paths import common_kind, join
from truegreen.record.codes import Code
from truegreen.record.receipt import Finding, Receipt, Verdict
from truegreen.sandbox import Sandbox, open_sandbox
from truegreen.settings import Settings, load_settings
from truegreen.settings.durations import format_duration
from truegreen.text import clip, printable
from truegreen.workspace import Repository, Store, Tree

MAX_CHARACTERS = 9000  # Claude Code shows at most 10,000
_NO_VERDICT = "truegreen could not judge this work, so it is NOT verified: {}"
_UNSEEN = "truegreen did not see this session begin: what it committed to the default branch is NOT verified."

Answer = dict[str, str]


class Event(BaseModel):
    session_id: str
    hook_event_name: str = "Stop"
    cwd: Path = Path()
    stop_hook_active: bool = False  # a hook has already refused to end this turn

    @classmethod
    def parse(cls, data: bytes) -> Event:
        try:
            return cls.model_validate_json(data)
        except ValidationError as error:
            first = error.errors()[0]
            raise UsageError(
                f"The input is not a Claude Code event: {' '.join([*map(str, first['loc']), first['msg']])}.",
                "Claude Code runs this command. Set it up with `truegreen hook install`.",
            ) from None


def respond(event: Event, flags: Mapping[str, Any], max_blocks: int, seconds: float) -> Answer:
    """Answer one event. Never raise, since Claude Code lets the agent stop if a hook crashes."""
    try:
        with _deadline(seconds):
            answer = _answer(event, flags, max_blocks)
    except BaseException as error:
        answer = _no_verdict(event, error)
    return {key: clip(printable(text), MAX_CHARACTERS) for key, text in answer.items()}


def _answer(event: Event, flags: Mapping[str, Any], max_blocks: int) -> Answer:
    if event.hook_event_name not in EVENTS:
        return {}
    repository = _repository(event)
    home = load_settings(repository.root, repository.folder, flags, purpose="records").home
    with open_session(home, repository, event.session_id) as session:
        store, state = session.store, session.state
        if event.hook_event_name == "SessionStart":
            # It fires again when a session is compacted or resumed.
            state.base = state.base or store.capture()
            return {}
        unseen = state.base is None
        state.base = base = state.base or store.tree_of(repository.default_base())
        own_files = [join(repository.folder, name) for name in (SHARED, LOCAL)]
        head = store.take(store.capture(), base, own_files)
        if _same_code(store, base, head):
            state.blocks = 0
            return {"systemMessage": _UNSEEN} if unseen else {}
        if state.settled and _same_code(store, state.settled, head):
            state.blocks = 0
            return {"systemMessage": state.reminder} if state.reminder else {}
        try:
            settings = load_settings(
                repository.root, repository.folder, flags, read=partial(store.read, base)
            )
            sandbox = open_sandbox(settings.sandbox)
        except TruegreenError as error:
            # Its fix is an approval or a setting of the user's, which an agent must not be told to make.
            return {"systemMessage": _NO_VERDICT.format(error)}
        return _decide(session, _judge(store, sandbox, settings, base, head), max_blocks)


def _repository(event: Event) -> Repository:
    """Find the project. Use the event's `cwd` only if the agent has moved to a linked worktree."""
    project = Repository.discover(Path(os.environ.get("CLAUDE_PROJECT_DIR") or event.cwd))
    try:
        here = Repository.discover(event.cwd)
    except UsageError:
        return project
    moved = here.is_git and project.is_git and here.root != project.root
    if moved and here.git_path("objects") == project.git_path("objects"):
        return Repository.discover(here.root / project.folder)
    return project


def _same_code(store: Store, before: Tree, after: Tree) -> bool:
    return all(common_kind(change.path) is FileKind.DOCS for change in store.changes(before, after))


def _judge(store: Store, sandbox: Sandbox, settings: Settings, base: Tree, head: Tree) -> Receipt:
    from truegreen.judge import Case, judge  # slow to import, and most events need no verdict

    with scratch_suite(store, sandbox, settings, base, head) as suite:
        return judge(suite, Case(base, head))


def _decide(session: Session, receipt: Receipt, max_blocks: int) -> Answer:
    state = session.state
    look = f"See it all: truegreen show {shlex.quote(str(session.keep(receipt)))}"
    fixable = [finding for finding in receipt.objections if _agent_can_fix(finding, state)]
    if fixable and state.blocks < max_blocks:
        state.blocks += 1
        return {"decision": "block", "reason": _refusal(receipt, fixable, state, max_blocks)}
    state.settled, state.blocks = Tree(receipt.head_tree), 0
    if receipt.verdict is Verdict.VERIFIED:
        state.reminder = ""
        return {"systemMessage": f"truegreen: verified. {receipt.reason}"}
    why = "The agent has not fixed it" if fixable else "It needs your decision"
    state.reminder = f"truegreen: NOT verified ({receipt.verdict}). {receipt.reason}\n{why}. {look}"
    return {"systemMessage": state.reminder}


def _agent_can_fix(finding: Finding, state: SessionState) -> bool:
    """Whether to send a finding to the agent. It gets one chance to undo an edit to an old test."""
    if finding.code == Code.OLD_TEST_CHANGED:
        return not state.questioned.issuperset(finding.tests)
    return not finding.needs_person


def _refusal(receipt: Receipt, findings: list[Finding], state: SessionState, max_blocks: int) -> str:
    from truegreen.agent.feedback import describe_findings

    edited = {test for finding in findings if finding.code == Code.OLD_TEST_CHANGED for test in finding.tests}
    state.questioned |= edited
    restore = {"action": "Restore the test, unless the user asked for this change in behaviour."}
    described = describe_findings(
        finding.model_copy(update=restore) if finding.code == Code.OLD_TEST_CHANGED else finding
        for finding in findings
    )
    return (
        f"truegreen ran the tests on this session's work. The verdict is {receipt.verdict} "
        f"(refusal {state.blocks} of {max_blocks}).\n\n{described}\n\n"
        "Fix the cause. Do not weaken a test, or fit the code to one. If a finding is wrong, or the change "
        "is only a refactoring, tell the user so and change nothing: the decision then passes to them."
    )


def _no_verdict(event: Event, error: BaseException) -> Answer:
    cause = str(error) if isinstance(error, TruegreenError) else f"{type(error).__name__}: {error}"
    if event.hook_event_name != "Stop":
        return {"systemMessage": f"truegreen could not record how this session began: {cause}"}
    message = _NO_VERDICT.format(cause)
    # Our own count may be what failed, so Claude Code's flag is the bound here.
    if event.stop_hook_active:
        return {"systemMessage": message}
    reason = f"{message}\n\nIf your change caused this, fix it. Otherwise, tell the user."
    return {"decision": "block", "reason": reason, "systemMessage": message}


@contextmanager
def _deadline(seconds: float) -> Iterator[None]:
    """Set a time limit that acts as a Ctrl-C, which ends sandboxed commands in every thread."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGALRM, lambda *_: signal.raise_signal(signal.SIGINT))
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    except KeyboardInterrupt:
        if signal.getitimer(signal.ITIMER_REAL)[0]:
            raise
        fix = "Allow more with `truegreen hook install --time-limit T`."
        raise SetupError(f"It took longer than {format_duration(seconds)}.", fix) from None
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGINT, previous)

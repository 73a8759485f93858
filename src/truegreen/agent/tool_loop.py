"""Runs one turn of a model: ask it, run its tool calls, and ask again until it ends the turn."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

from pydantic import ValidationError

from truegreen.agent import plain
from truegreen.agent.feedback import describe_failures, syntax_errors
from truegreen.agent.final_tools import DisputeTest, Ending, Finish, GiveUp, Stalled
from truegreen.agent.prompting import render
from truegreen.agent.repo_map import instructions, repo_map
from truegreen.agent.roles import Role
from truegreen.agent.tools import MAX_OUTPUT_CHARS, Tool, WriteFile
from truegreen.agent.working_copy import WorkingCopy
from truegreen.models import Message, Reply, Request, ToolCall, ToolsUnsupportedError
from truegreen.record.events import Event, ToolUsed
from truegreen.text import clip
from truegreen.workspace import EditError, Tree

# A turn stalls after this many replies in a row with nothing to run, or this many identical calls with the
# same files and result.
MAX_REPEATS = 3
MAX_MAP_CHARS = 8_000
REFUSED = "Refused:"


class Conversation(Protocol):
    """Sends one conversation's requests to its model. The loop's version adds budgets and the journal."""

    plain: bool

    @property
    def context_tokens(self) -> int: ...

    def ask(self, request: Request) -> tuple[Request, Reply]:
        """Returns the request as it was sent, which may be shorter, and the reply."""
        ...


@dataclass
class ToolLoop:
    """One turn of a model in a role, on its working copy. `work` runs it to its end."""

    role: Role
    working_copy: WorkingCopy
    conversation: Conversation
    brief: str  # the job; the same for the whole conversation
    record: Callable[[Event], None]
    max_steps: int
    history: list[Message] = field(default_factory=list)
    after_edit: Callable[[Tree], str] | None = None  # runs tests, and describes the result
    _feedback: str = ""
    _steps: int = 0
    _idle: int = 0
    _seen: Counter[tuple[str, ...]] = field(default_factory=Counter)

    def tell(self, news: str) -> None:
        if news not in self._feedback:
            self._feedback = f"{self._feedback}\n\n{news}".strip()

    def work(self) -> Ending:
        while (ending := self.step()) is None:
            pass
        return ending

    def step(self) -> Ending | None:
        self._steps += 1
        calls, faults = self._ask()
        self._idle = 0 if calls else self._idle + 1
        if faults or not calls:
            self.tell("\n".join(faults) or render("nudge", plain=self.conversation.plain))
        if ending := self._run(calls):
            return ending
        if self._idle >= MAX_REPEATS:
            return Stalled(reason=f"{MAX_REPEATS} replies in a row held nothing to run")
        if max(self._seen.values(), default=0) >= MAX_REPEATS:
            return Stalled(reason=f"the same call was made {MAX_REPEATS} times with the same result")
        return (
            Stalled(reason=f"the limit of {self.max_steps} steps was reached")
            if self._steps >= self.max_steps
            else None
        )

    def _ask(self) -> tuple[list[ToolCall], tuple[str, ...]]:
        if not self.conversation.plain:
            try:
                return self._ask_with_tools()
            except ToolsUnsupportedError:
                self.conversation.plain = True
        return self._ask_plainly()

    def _ask_with_tools(self) -> tuple[list[ToolCall], tuple[str, ...]]:
        messages = self.history or [Message(speaker="user", text=self._opening())]
        if self._feedback:
            messages = [*messages, Message(speaker="user", text=self._feedback)]
        tools = tuple(call.spec() for call in self.role.calls)
        sent, reply = self.conversation.ask(
            Request(role=self.role.name, system=self._system(), messages=tuple(messages), tools=tools)
        )
        self._feedback = ""
        self.history = (
            [*sent.messages, reply.message] if reply.message.text or reply.message.calls else [*sent.messages]
        )
        return list(reply.message.calls), reply.faults

    def _ask_plainly(self) -> tuple[list[ToolCall], tuple[str, ...]]:
        """Send the current files and no history, because small models get lost in a long conversation."""
        files = plain.relevant_files(
            self.working_copy, f"{self.brief}\n{self._feedback}", self.conversation.context_tokens
        )
        text = render(
            "plain_request",
            brief=self.brief,
            files=plain.show_files(files),
            news=self._feedback,
            notes=self._notes(),
        )
        request = Request(
            role=self.role.name, system=self._system(), messages=(Message(speaker="user", text=text),)
        )
        _, reply = self.conversation.ask(request)
        # A cut-off block has no closing fence, and so is never written.
        return plain.parse_reply(reply.message.text, self.role, self.working_copy, list(files)), reply.faults

    def _system(self) -> str:
        idiom = "\n".join(dict.fromkeys(language.idiom for language in self.working_copy.suite.languages))
        return render(
            self.role.prompt, plain=self.conversation.plain, idiom=idiom, writes=WriteFile in self.role.calls
        )

    def _opening(self) -> str:
        suite = self.working_copy.suite
        return render(
            "opening",
            notes=self._notes(),
            map=repo_map(
                suite,
                self.working_copy.tree,
                self.brief,
                min(MAX_MAP_CHARS, self.conversation.context_tokens // 2),
            ),
            libraries=[str(path) for language in suite.languages for path in language.toolchain().libraries],
            brief=self.brief,
        )

    def _notes(self) -> str:
        return instructions(
            self.working_copy.suite,
            self.working_copy.tree,
            min(MAX_MAP_CHARS, self.conversation.context_tokens // 3),
        )

    def _run(self, calls: list[ToolCall]) -> Ending | None:
        """Run the calls. Each gets a result, because providers refuse a history in which one has none."""
        ending: Ending | None = None
        for call in calls:
            if ending:
                output = "Not run: an earlier call ended your turn."
            else:
                output, ending = self._use(call)
            if not self.conversation.plain:
                answers = ToolCall(id=call.id, name=call.name)
                self.history.append(Message(speaker="tool", text=output, answers=answers))
            elif output.startswith(REFUSED):
                self.tell(output)
                break
        return ending

    def _use(self, call: ToolCall) -> tuple[str, Ending | None]:
        before = self.working_copy.tree
        ending, subject, refused = None, "", False
        try:
            known = {kind.name: kind for kind in self.role.calls}
            if call.name not in known:
                raise EditError(f"You have no tool {call.name}. Yours are {', '.join(known)}.")
            parsed = known[call.name].model_validate(call.arguments)
            subject = parsed.subject
            if isinstance(parsed, Finish | GiveUp | DisputeTest):
                output, ending = "Handed to the harness.", parsed
            else:
                assert isinstance(parsed, Tool)
                self.working_copy.seconds_left()
                output = clip(parsed.use(self.working_copy), MAX_OUTPUT_CHARS)
        except ValidationError as error:
            problems = (
                f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}" for problem in error.errors()
            )
            output, refused = f"{REFUSED} bad arguments for {call.name}. {'; '.join(problems)}.", True
        except (EditError, OSError, ValueError) as error:
            output, refused = f"{REFUSED} {error}", True
        changed = self.working_copy.tree if self.working_copy.tree != before else None
        self._seen[before, call.name, repr(call.arguments), output] += 1
        self.record(
            ToolUsed(
                role=self.role.name,
                name=call.name,
                subject=subject,
                output=output,
                refused=refused,
                tree=changed,
            )
        )
        if changed:
            output = "\n\n".join(filter(None, [output, self._check_edit(before)]))
        return output, ending

    def _check_edit(self, before: Tree) -> str:
        if errors := describe_failures(
            syntax_errors(self.working_copy.suite, before, self.working_copy.tree)
        ):
            return f"The file does not parse, so no tests were run.\n{errors}"
        return self.after_edit(self.working_copy.tree) if self.after_edit else ""

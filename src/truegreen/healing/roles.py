"""Defines the two roles of a heal, and what both are told about the service."""

from __future__ import annotations

import os

from pydantic import Field

from truegreen.agent.final_tools import Ending, Finish, GiveUp
from truegreen.agent.policy import SOURCE_ONLY, Policy
from truegreen.agent.roles import Role
from truegreen.agent.tools import READING, WORKING, Call, EditFile, WriteFile
from truegreen.healing.checks.files import FILE_NAME, FOLDER, saved_in
from truegreen.healing.service import LiveService
from truegreen.healing.tools import check_tools, probe_reference, probe_tool
from truegreen.loop.context import Context
from truegreen.suite.suite import Suite
from truegreen.workspace import Tree

MAX_NAMED_FILES = 40


class FinishChecks(Finish):
    """Hand your checks to the harness, which runs them and checks your prediction."""

    fails: list[str] = Field(
        [], description="The checks, new or saved, that fail now because of the symptom."
    )


def checker(context: Context, service: LiveService) -> Role:
    def objection(suite: Suite, path: str, before: bytes | None, after: bytes | None) -> str | None:
        folder, _, name = path.rpartition("/")
        if folder != FOLDER or not FILE_NAME.fullmatch(name):
            return f"For now only check files can be written, with names such as {FOLDER}/front_page.py."
        return (
            None if before is None else f"{path} is a saved check. Build on it from a new file, by `needs`."
        )

    saved = check_tools(service.broker, saved_in(context.store, context.state.base))
    calls: tuple[type[Call], ...] = (*READING, WriteFile, EditFile, probe_tool(service.broker), *saved)
    return Role("tester", "checker", (*calls, FinishChecks, GiveUp), Policy(objection, frozenset()))


def healer(context: Context, service: LiveService) -> Role:
    state = context.state
    with_the_check = {change.path for change in context.store.changes(state.base, state.frozen)}

    def objection(suite: Suite, path: str, before: bytes | None, after: bytes | None) -> str | None:
        if service.scripts.include(path):
            return f"{path} is run by the deploy command, and is frozen. If the fault is there, call give_up."
        if path in with_the_check or suite.kind(path).harness:
            return f"{path} belongs to the checks or tests, which are frozen. If one is wrong, call give_up."
        # No tree holds the untracked file's content, so no rollback could bring it back.
        if before is None and os.path.lexists(context.store.repository.root / path):
            return f"The user has a {path} that git does not track. If the fault is there, call give_up."
        return SOURCE_ONLY.objection(suite, path, before, after)

    saved = check_tools(service.broker, saved_in(context.store, state.frozen))
    calls: tuple[type[Call], ...] = (*WORKING, probe_tool(service.broker), *saved, GiveUp, Finish)
    return Role("coder", "healer", calls, Policy(objection, SOURCE_ONLY.open_kinds))


def brief(context: Context, **sections: str) -> str:
    settings = context.settings
    facts = {
        "Targets": ", ".join(settings.targets),
        "SSH host": settings.ssh or "none, so its probes are refused",
        "Log files": ", ".join(settings.logs) if settings.ssh else "",
        "Declared commands": ", ".join(settings.probe_commands),
    }
    service = "\n".join(f"{name}: {value}" for name, value in facts.items() if value)
    return context.brief(the_service=service, probes=probe_reference(), **sections)


def take_turn(context: Context, role: Role, brief: str, origin: Tree) -> Ending:
    """Run one turn of a role, continuing from the run's current conversation and files."""
    with context.continued_tool_loop(role, brief, origin) as tool_loop:
        if tool_loop.conversation.plain:
            # Such a model sees only files that have symbols or are named to it, and configuration has none.
            files = context.store.files(context.state.tree)
            tool_loop.tell(f"Files: {', '.join(files[:MAX_NAMED_FILES])}")
        return tool_loop.work()


def links_in(context: Context, tree: Tree) -> list[str]:
    """List changed links. A deploy follows them on the user's machine, and could publish any file."""
    changes = context.store.changes(context.state.start, tree)
    return [change.path for change in changes if context.store.is_link(tree, change.path)]

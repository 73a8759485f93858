"""Add or remove our two entries in a project's Claude Code settings, and keep all else in the file."""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
import sys
from pathlib import Path
from typing import Any

from truegreen.errors import UsageError
from truegreen.integrations.files import writing
from truegreen.text import read_user_file
from truegreen.workspace.folders import write_atomically

SHARED, LOCAL = ".claude/settings.json", ".claude/settings.local.json"
EVENTS = ("SessionStart", "Stop")
# Claude Code discards the answer of a hook that times out, so our own deadline must come first.
GRACE_SECONDS = 60

_OURS = re.compile(r"(^|[/ ])truegreen'? hook( |$)")
# Claude Code lets the agent stop if a hook is missing or was killed, so the shell prints this instead.
_FALLBACK_ANSWER = {"continue": False, "stopReason": "truegreen did not run, so this work is NOT verified."}

Json = dict[str, Any]


def install(path: Path, flags: list[str], seconds: float) -> bool:
    """Add the hook, and return whether the file changed."""
    command = shlex.join([*_program(), "hook", *flags])
    commands = (command, f"{command} || echo {shlex.quote(json.dumps(_FALLBACK_ANSWER))}")
    timeout = round(seconds + GRACE_SECONDS)
    handlers = ({"type": "command", "command": text, "timeout": timeout} for text in commands)
    return _rewrite(path, dict(zip(EVENTS, handlers, strict=True)))


def uninstall(path: Path) -> bool:
    return _rewrite(path, {})


def _program() -> list[str]:
    """Return the command: the bare name, which suits a shared file, unless that needs an active venv."""
    script = Path(sys.executable).with_name("truegreen")
    found = shutil.which("truegreen")
    if found and Path(found) != script and Path(found).resolve() == script.resolve():
        return ["truegreen"]
    return [str(script)] if script.is_file() else [sys.executable, "-P", "-m", "truegreen"]


def _rewrite(path: Path, handlers: dict[str, Json]) -> bool:
    target = Path(os.path.realpath(path))
    if not target.is_relative_to(os.path.realpath(path.parent.parent)):
        raise UsageError(f"{path} is a link to {target}, outside the project.", "Replace it with a file.")
    text = read_user_file(path) if target.exists() else ""
    before = _parse(text, path)
    hooks = dict(before.get("hooks", {}))
    for event in EVENTS:
        groups = _with_handler(hooks.get(event, []), handlers.get(event))
        if groups or hooks.get(event) == []:
            hooks[event] = groups
        else:
            hooks.pop(event, None)
    if hooks == before.get("hooks", {}):
        return False
    after = before | {"hooks": hooks} if hooks else {key: before[key] for key in before if key != "hooks"}
    _save(target, after, like=text)
    return True


def _with_handler(groups: list[Json], handler: Json | None) -> list[Json]:
    """Replace any earlier handler of ours with this one, in a group of its own that has no matcher."""
    wanted = {"hooks": [handler]}
    kept = []
    for group in groups:
        others = [found for found in group.get("hooks", []) if not _OURS.search(str(found.get("command")))]
        if len(others) == len(group.get("hooks", [])) or (group == wanted and wanted not in kept):
            kept.append(group)
        elif others:
            kept.append(group | {"hooks": others})
    return [*kept, wanted] if handler and wanted not in kept else kept


def _parse(text: str, path: Path) -> Json:
    fix = "Fix it, and try again. Nothing was changed."
    try:
        document = json.loads(text) if text.strip() else {}
    except json.JSONDecodeError as error:
        raise UsageError(f"{path}, line {error.lineno}: this is not valid JSON: {error.msg}.", fix) from None
    hooks = document.get("hooks", {}) if isinstance(document, dict) else None
    if not isinstance(hooks, dict) or not all(_are_groups(hooks.get(event, [])) for event in EVENTS):
        shape = '{"hooks": {"Stop": [{"hooks": [{...}]}]}}'
        raise UsageError(f"{path} does not have the form {shape}.", fix)
    return dict(document)


def _are_groups(groups: Any) -> bool:
    def are_objects(value: object) -> bool:
        return isinstance(value, list) and all(isinstance(item, dict) for item in value)

    return are_objects(groups) and all(are_objects(group.get("hooks", [])) for group in groups)


def _save(path: Path, document: Json, like: str) -> None:
    indent = match[0] if (match := re.search(r"^[ \t]+(?=\")", like, re.MULTILINE)) else "  "
    text = json.dumps(document, indent=indent, ensure_ascii=False) + "\n"
    with writing(path, "Check its permissions."):
        path.parent.mkdir(exist_ok=True)
        path.touch()
        text = text.replace("\n", "\r\n") if b"\r\n" in path.read_bytes() else text
        write_atomically(path, text.encode(errors="backslashreplace"), path.stat().st_mode & 0o777)

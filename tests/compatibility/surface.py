"""Lists the public surface of the installed truegreen, one fact a line.

At a release: `python -m tests.compatibility.surface > tests/compatibility/surfaces/VERSION.txt`.
"""

import dataclasses
import inspect
from enum import Enum
from importlib import import_module

import click
from pydantic import BaseModel

MODULES = ("truegreen", "truegreen.judge", "truegreen.live", "truegreen.api.healing")
HEALING = ("probes", "check", "check_around", "heal")
# What a gate reaches through `Evidence`, and what is raised or stored.
REACHED = {
    "truegreen.errors": ("UsageError", "SetupError", "ProviderError"),
    "truegreen.settings": ("Settings",),
    "truegreen.record.receipt": ("Finding", "Severity", "Status", "StopReason"),
    "truegreen.record.escalations": ("Escalation",),
    "truegreen.judge.change": ("Change",),
}


def surface():
    facts = set(commands())
    for name in MODULES:
        module = import_module(name)
        for export in getattr(module, "__all__", HEALING):
            facts.update(described(f"{name}.{export}", getattr(module, export)))
    for name, exports in REACHED.items():
        for export in exports:
            facts.update(described(f"{name}.{export}", getattr(import_module(name), export)))
    for model in (import_module("truegreen").Receipt, *events()):
        facts.update(stored(model))
    return facts


def events():
    found = vars(import_module("truegreen.record.events")).values()
    return [each for each in found if inspect.isclass(each) and "event" in getattr(each, "model_fields", ())]


def described(name, value):
    yield name
    if inspect.isfunction(value):
        yield from parameters(name, value)
    elif issubclass(value, Enum):
        yield from (f"{name}.{member.name} = {member.value}" for member in value)
    elif issubclass(value, BaseModel):
        yield from (f"{name}.{field}" for field in value.model_fields)
        yield from (f"{name}.{key}" for key, member in vars(value).items() if isinstance(member, property))
    else:
        if dataclasses.is_dataclass(value):
            yield from parameters(name, value)
        for owner in (each for each in value.__mro__ if each.__module__.startswith("truegreen")):
            for key, member in vars(owner).items():
                if inspect.isfunction(member) and not key.startswith("_"):
                    yield from described(f"{name}.{key}", member)
                elif not key.startswith("_"):
                    yield f"{name}.{key}"


def parameters(name, function):
    """A new required parameter changes the count, and so breaks a fact, as it would break a caller."""
    found = inspect.signature(function).parameters.values()
    required = [each for each in found if each.default is each.empty and "VAR" not in each.kind.name]
    yield f"{name} requires {len(required)}"
    for place, each in enumerate(found):
        yield f"{name}({each.name})"
        if each.kind is each.POSITIONAL_OR_KEYWORD:
            yield f"{name}({each.name}) is at {place}"
        if isinstance(each.default, str | int | float | tuple | None):
            yield f"{name}({each.name}) defaults to {each.default!r}"


def stored(model):
    schema = model.model_json_schema()
    for title, definition in {model.__name__: schema, **schema.get("$defs", {})}.items():
        yield from (f"json {title}.{key}" for key in definition.get("properties", ()))
        yield from (f"json {title} = {value}" for value in definition.get("enum", ()))


def commands(group=None, prefix="truegreen"):
    group = group or import_module("truegreen.cli.app").LazyGroup()
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        yield f"$ {prefix} {name}"
        for parameter in command.params:
            for spelling in (*parameter.opts, *parameter.secondary_opts):
                yield f"$ {prefix} {name} {spelling}"
                for choice in getattr(parameter.type, "choices", ()):
                    yield f"$ {prefix} {name} {spelling} {choice}"
        if isinstance(command, click.Group):
            yield from commands(command, f"{prefix} {name}")


if __name__ == "__main__":
    print("\n".join(sorted(surface())))

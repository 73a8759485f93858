"""Turns the dependency tables of Poetry and Pipenv into requirements as pip writes them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any

from truegreen.languages.paths import join

_CLAUSE = re.compile(r"(\^|~=|~|[<>!=]=?|)\s*(\d[\w.*+!-]*)")


def requirements(table: Mapping[str, Any], root: str) -> Iterator[str]:
    for name, declared in table.items():
        for spec in declared if isinstance(declared, list) else [declared]:
            yield _requirement(name, {"version": spec} if isinstance(spec, str) else spec, root)


def specifier(constraint: str) -> str:
    """pip cannot write alternatives, so of those the last, and newest, is taken."""
    clauses = []
    for operator, version in _CLAUSE.findall(constraint.rpartition("|")[2]):
        if operator not in ("^", "~"):
            clauses.append(f"{operator if operator not in ('', '=') else '=='}{version}")
            continue
        numbers = [int(number) for number in re.findall(r"(?:^|\.)(\d+)", version)[:3]]
        first_not_zero = next((place for place, number in enumerate(numbers) if number), len(numbers) - 1)
        place = first_not_zero if operator == "^" else min(1, len(numbers) - 1)
        clauses += [
            f">={version.rstrip('.*')}",
            "<" + ".".join(map(str, [*numbers[:place], numbers[place] + 1])),
        ]
    return ",".join(clauses)


def _requirement(name: str, spec: Mapping[str, Any], root: str) -> str:
    extras = f"[{','.join(spec['extras'])}]" if spec.get("extras") else ""
    if "path" in spec:
        return f"./{join(root, spec['path'])}{extras}"
    if "git" in spec:
        revision = next((f"@{spec[key]}" for key in ("rev", "ref", "tag", "branch") if key in spec), "")
        folder = f"#subdirectory={spec['subdirectory']}" if "subdirectory" in spec else ""
        where = f" @ git+{spec['git'].removeprefix('git+')}{revision}{folder} "
    elif url := spec.get("url") or spec.get("file"):
        where = f" @ {url} "
    else:
        where = specifier(spec.get("version", "*"))
    pythons = [] if "|" in spec.get("python", "") else _CLAUSE.findall(specifier(spec.get("python", "")))
    markers = [f"python_version {operator} '{version}'" for operator, version in pythons]
    markers += [f"sys_platform == '{spec['platform']}'"] if "platform" in spec else []
    markers += [f"({spec['markers']})"] if "markers" in spec else []
    return f"{name}{extras}{where}{'; ' if markers else ''}{' and '.join(markers)}".strip()

"""Renders the Jinja templates in prompts/."""

from __future__ import annotations

from functools import cache
from typing import Any

import jinja2

from truegreen.text import backticks


@cache
def _environment() -> jinja2.Environment:
    loader = jinja2.PackageLoader("truegreen.agent", "prompts")
    return jinja2.Environment(loader=loader, undefined=jinja2.StrictUndefined, trim_blocks=True)


def render(prompt: str, **values: Any) -> str:
    return _environment().get_template(f"{prompt}.md").render(values).strip()


def fenced(text: str) -> str:
    fence = backticks(text, 3)
    return f"{fence}\n{text.rstrip()}\n{fence}"

"""Remake docs/images from a real run, whose model is scripted. Usage: python -m scripts.pictures"""

import os
import re
import tempfile
from itertools import groupby
from pathlib import Path

from rich.console import Console
from rich.terminal_theme import MONOKAI
from rich.text import Text

from tests.support import durations
from tests.support.browser import open_browser
from tests.support.interpreter import make_interpreter
from tests.support.pages import ROOT
from tests.support.project import Project
from tests.support.terminal import Terminal

IMAGES = ROOT / "docs" / "images"
COLUMNS = 104
SOLUTION = durations.RIGHT.replace(
    "    return", "    if not 0 < len(parts) <= 3:\n        raise ValueError(text)\n    return"
)
REPLIES = [
    *durations.writes_tests(),
    *durations.writes_code(durations.WRONG),
    *durations.writes_code(SOLUTION),
]


def main():
    IMAGES.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(TRUEGREEN_HOME=f"{scratch}/state", XDG_CONFIG_HOME=f"{scratch}/config")
        project = Project(Path(scratch, "durations"))
        project.commit(durations.FILES | {".gitignore": ".venv"})
        make_interpreter(project.root / ".venv")
        Path(project.replay(*REPLIES).removeprefix("replay:")).rename(f"{scratch}/script.jsonl")
        flags = ["--rigor", "quick", "--yes", "--model", "replay:../script.jsonl"]
        terminal = Terminal(project.root, "run", durations.TASK, *flags, columns=COLUMNS)
        assert terminal.finish() == 0, terminal.text
        assert scratch not in terminal.text, terminal.text
        draw_terminal(terminal, f'$ truegreen run "{durations.TASK}" {" ".join(flags)}')
        photograph(Path(project.cli("report").stdout.strip()))


def draw_terminal(terminal, command):
    console = Console(record=True, width=COLUMNS, force_terminal=True, color_system="truecolor")
    console.print(Text(command, "bold"))
    for row in range(len(terminal.text.split("\n"))):
        cells = (terminal.screen.buffer[row][column] for column in range(COLUMNS))
        spans = (("".join(cell.data for cell in same), style) for style, same in groupby(cells, style_of))
        line = Text.assemble(*spans)
        line.rstrip()
        console.print(line)
    svg = console.export_svg(title="truegreen", theme=MONOKAI, unique_id="t")
    # The picture loads no font.
    (IMAGES / "terminal.svg").write_text(re.sub(r"@font-face \{.*?\}\s*", "", svg, flags=re.DOTALL))


def style_of(cell):
    colour = "yellow" if cell.fg == "brown" else cell.fg
    return " ".join([colour, *(name for name in ("bold", "reverse") if getattr(cell, name))])


def photograph(report):
    with open_browser() as browser:
        page = browser.new_page(viewport={"width": 1100, "height": 800}, color_scheme="light")
        page.goto(report.as_uri())
        bottom = page.evaluate("document.querySelector('#diff .file').getBoundingClientRect().bottom") + 6
        clip = {"x": 0, "y": 0, "width": 1100, "height": bottom}
        page.screenshot(path=IMAGES / "report.png", full_page=True, clip=clip)


if __name__ == "__main__":
    main()

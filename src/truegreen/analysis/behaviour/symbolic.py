"""Search with CrossHair for differences that generated inputs miss."""

from __future__ import annotations

import importlib.util
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from truegreen.analysis.behaviour.recording import Recording
from truegreen.analysis.behaviour.records import Input, each, listed
from truegreen.workspace import Tree

INSTALL = "it needs truegreen's `symbolic` extra"


def find_inputs(
    recording: Recording, others: Sequence[Tree], seeds: Mapping[tuple[str, str], Any]
) -> tuple[list[Input], list[str]]:
    """Return the inputs on which CrossHair expects a difference, and what it could not search."""
    spec = importlib.util.find_spec("crosshair")
    if spec is None or spec.origin is None:
        return [], [f"Symbolic search: {INSTALL}."]
    runner = recording.runner
    pairs = [
        {"module": module, "name": name, "source": importlib.util.decode_source(source), "seed": seed}
        for (path, name), function in runner.functions.items()
        if "." not in name and not name.startswith("_") and (module := recording.module_of(path))
        if (seed := seeds.get((module, name))) or all(arg.annotation for arg in function.args.args)
        for source in dict.fromkeys(runner.python.checkouts.store.read(other, path) for other in others)
        if source
    ]
    if not pairs:
        return [], ["Symbolic search: no changed public function has type hints or a test that calls it."]
    payload = {"import_path": recording.import_path, "pairs": pairs}
    packages = Path(spec.origin).parent.parent
    records, problem = runner.call(runner.change.head, "symbolic", payload, lend=[packages])
    gaps = [*filter(None, [problem]), *(f"it stopped at {what}" for what in listed(records, "skipped"))]
    return each(Input, listed(records, "inputs")), [
        f"Symbolic search: {gap.splitlines()[0]}." for gap in gaps
    ]

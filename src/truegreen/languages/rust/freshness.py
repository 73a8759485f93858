"""Sets files' modification times so that cargo rebuilds exactly what has changed.

Cargo takes a file as unchanged if it is older than the last build, which is false when trees take turns. So
each file gets the time at which the cache first saw its present content.
"""

from __future__ import annotations

import json
import os
import time
from contextlib import suppress
from pathlib import Path

from truegreen.languages.external.session import Session
from truegreen.workspace.folders import write_atomically


def date_files(session: Session, ledger: Path) -> None:
    known: dict[str, tuple[str, int]] = {}
    with suppress(OSError, ValueError):
        known = json.loads(ledger.read_bytes())
    now, dated = time.time_ns(), {}
    for path, entry in session.checkouts.store.trees.walk(session.tree):
        content, since = known.get(path, ("", now))
        since = since if content == entry.id else now
        dated[path] = (entry.id, since)
        file = session.copy.directory / path
        if file.lstat().st_mtime_ns != since:
            os.utime(file, ns=(since, since), follow_symlinks=False)
    write_atomically(ledger, json.dumps(dated).encode(), 0o600)
    session.guard()

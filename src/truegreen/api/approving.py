"""Asks beforehand for every approval that a command would ask for."""

from __future__ import annotations

from contextlib import closing
from functools import partial
from pathlib import Path

from truegreen.api.scratch import scratch_folder, scratch_store
from truegreen.errors import UsageError
from truegreen.languages.sandboxed_checkouts import SandboxedCheckouts
from truegreen.sandbox import open_sandbox
from truegreen.settings import load_settings
from truegreen.settings.approvals import Confirm, Purpose
from truegreen.suite.detection import find_projects
from truegreen.suite.environments.choosing import Environments
from truegreen.workspace import Repository


def approve(repo: Path, purpose: Purpose, base: str | None, head: str | None, confirm: Confirm) -> None:
    """`verify` reads the settings of its base, and other commands those of the working tree."""
    repository = Repository.discover(repo)
    load = partial(load_settings, repository.root, repository.folder, {}, confirm=confirm)
    head = head and repository.resolve(head)
    commit = base or (repository.default_base(head) if purpose == "verify" else None)
    home = load(purpose="records").home
    with scratch_store(home, repository) as store, scratch_folder(home) as scratch:
        trees = [store.tree_of(commit)] if commit else []
        loaded = [load(purpose=purpose, read=partial(store.read, tree)) for tree in trees]
        loaded += [] if base else [load(purpose=purpose)]
        if purpose == "check" or loaded[0].install == "never":
            return
        trees.append(store.tree_of(head) if head else store.capture())
        with closing(
            SandboxedCheckouts(store, open_sandbox(loaded[0].sandbox), loaded[0], scratch)
        ) as checkouts:
            if not Environments(checkouts, find_projects(store, checkouts.settings, trees), trees).approve():
                raise UsageError("Installing the project's dependencies was not approved.")

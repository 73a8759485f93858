"""Hands a run's changes over as a branch. Only objects and refs are written."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field

from truegreen.workspace import names
from truegreen.workspace.conversions import Conversion
from truegreen.workspace.folders import locked
from truegreen.workspace.git import Git
from truegreen.workspace.merging import Conflict, merge
from truegreen.workspace.repository import NOTES_REF, Repository
from truegreen.workspace.store import Store
from truegreen.workspace.trees import Entry, Mode, Tree

MAX_NAME_LENGTH = 100


@dataclass(frozen=True)
class Commit:
    tree: Tree
    message: str


@dataclass(frozen=True)
class Delivery:
    branch: str | None  # None where there is no repository
    commits: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def deliver(store: Store, start: Tree, parent: str | None, name: str, commits: Sequence[Commit]) -> Delivery:
    """Put the changes since `start`, which may hold uncommitted work, on a branch from `parent`."""
    repository = store.repository
    if not repository.is_git:
        return Delivery(
            None, notes=["This is not a git repository, so there is no branch. Use `truegreen apply`."]
        )
    transplant = _Transplant(store, start, parent)
    steps = _without_empty(transplant.stored, [Commit(transplant.of(c.tree), c.message) for c in commits])
    notes = ["Git hooks did not run on these commits, and the commits are not signed.", *transplant.notes()]
    git = _as_committer(repository)
    if git.env:
        notes.append("Git has no user.name and user.email here, so the commits are in truegreen's name.")
    with _locked(repository):
        branch, made = _find_branch(store, name, parent, steps)
        if made is None:
            made = _write_commits(store, git, parent, steps)
            if tip := (made[-1] if made else parent):
                git.run("update-ref", "-m", "truegreen: deliver", f"refs/heads/{branch}", tip, "")
    return Delivery(branch if made or parent else None, made, notes)


def attach_note(repository: Repository, commit: str, text: str) -> None:
    git = _as_committer(repository)
    # `read_note` drops the line ending again. Given as a blob, the text is spared git's tidying of messages.
    blob = git.text("hash-object", "-w", "--stdin", stdin=f"{text}\n".encode(errors="replace"))
    with _locked(repository):
        git.run("notes", f"--ref={NOTES_REF}", "add", "--force", "-C", blob, repository.resolve(commit))


class _Transplant:
    """Moves changes that were made on top of uncommitted work onto the commit beneath that work."""

    def __init__(self, store: Store, start: Tree, parent: str | None) -> None:
        self._store = store
        self._start = start
        self._committed = store.tree_of(parent)
        self.stored = store.checkout.stored_tree(parent)
        self._entangled: set[str] = set()
        self._left_out: set[str] = set()

    def of(self, tree: Tree) -> Tree:
        """The parent's tree with the changes from the start to `tree`, in the form that git stores."""
        trees = self._store.trees
        changed = list(trees.compare(self._start, tree))
        conversions = self._store.checkout.conversions.of([path for path, _, _ in changed])
        edits: dict[str, Entry | None] = {}
        for path, old, new in changed:
            conversion = conversions.get(path, Conversion())
            # Committed without its filter, a file that should be encrypted would be plain text.
            if self._store.checkout.in_submodule(path, self.stored) or (new and conversion.filtered):
                self._left_out.add(path)
                continue
            committed = trees.file(self._committed, path)
            try:
                result = merge(self._store.objects, old, committed, new)
            except Conflict:
                if names.is_secret(path):
                    self._left_out.add(path)
                    continue
                self._entangled.add(path)
                result = new
            if result != committed:
                edits[path] = self._to_git(path, result, conversion)
        return trees.edit(self.stored, edits)

    def notes(self) -> Iterator[str]:
        uncommitted = {change.path for change in self._store.changes(self._committed, self._start)}
        if apart := uncommitted - self._entangled:
            yield (
                f"The run built on your uncommitted work in {names.listed(apart)}. "
                "The branch leaves that out, and was not tested without it."
            )
        if self._entangled:
            yield (
                f"The branch includes your uncommitted work in {names.listed(self._entangled)}, "
                "because the run's changes there cannot be separated from it."
            )
        if self._left_out:
            yield (
                f"The branch lacks the run's changes to {names.listed(self._left_out)}: submodules, filtered "
                "files and uncommitted secrets are never committed. `truegreen apply` gives every change."
            )

    def _to_git(self, path: str, entry: Entry | None, conversion: Conversion) -> Entry | None:
        if not (entry and entry.mode.is_file and conversion.text):
            return entry
        data = conversion.to_git(
            self._store.objects.read(entry.id), self._store.read(self.stored, path) or b""
        )
        return Entry(entry.mode, self._store.objects.write("blob", data))


def _without_empty(base: Tree, steps: list[Commit]) -> list[Commit]:
    """The steps that change something. If none does, the last stays, as a commit to annotate."""
    before = [base, *(step.tree for step in steps)]
    return [step for step, previous in zip(steps, before, strict=False) if step.tree != previous] or steps[
        -1:
    ]


def _find_branch(
    store: Store, name: str, parent: str | None, steps: list[Commit]
) -> tuple[str, list[str] | None]:
    """A branch that already holds these steps, with its commits; or else a free name."""
    git = store.repository.git
    listing = git.text("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads")
    tips = dict(line.partition(" ")[::2] for line in listing.split("\n"))
    slug = re.sub(r"[^\w-]+", "-", name, flags=re.ASCII)[:MAX_NAME_LENGTH].strip("-") or "change"
    # Git cannot have both a branch and a folder of branches with one name.
    stem = f"truegreen-{slug}" if "truegreen" in tips else f"truegreen/{slug}"
    taken = {*tips, *(folder for branch in tips for folder in names.parents(branch))}
    for branch in itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2))):
        if branch not in taken:
            break
        if branch in tips and (commits := _commits_if_same(store, tips[branch], parent, steps)) is not None:
            return branch, commits
    return branch, None


def _commits_if_same(store: Store, tip: str, parent: str | None, steps: list[Commit]) -> list[str] | None:
    commits: list[str] = []
    commit: str | None = tip
    for step in reversed(steps):
        if commit is None or store.checkout.stored_tree(commit) != step.tree:
            return None
        commits.insert(0, commit)
        commit = store.repository.git.ask("rev-parse", "--verify", "--quiet", f"{commit}^")
    return commits if commit == parent else None


def _write_commits(store: Store, git: Git, parent: str | None, steps: list[Commit]) -> list[str]:
    base = store.checkout.stored_tree(parent)
    needed = "".join(f"{name}\n" for name in set(_new_objects(store, base, steps)))
    pack = store.objects.git.run("pack-objects", "--stdout", "--quiet", stdin=needed.encode())
    git.run("unpack-objects", "-q", stdin=pack)
    commits = []
    for step in steps:
        message = step.message.replace("\0", "").strip().encode(errors="replace") + b"\n"
        parents = ("-p", parent) if parent else ()
        options = ("-c", "i18n.commitEncoding=UTF-8", "commit-tree", "--no-gpg-sign")
        parent = git.text(*options, *parents, step.tree, stdin=message)
        commits.append(parent)
    return commits


def _new_objects(store: Store, base: Tree, steps: Iterable[Commit]) -> Iterator[str]:
    for step in steps:
        for _, _, new in store.trees.differences(Entry(Mode.FOLDER, base), Entry(Mode.FOLDER, step.tree)):
            if new:
                yield new.id


def _as_committer(repository: Repository) -> Git:
    """The user's git, with an identity of ours if they have set none."""
    env: dict[str, str] = {}
    for role in ("AUTHOR", "COMMITTER"):
        if repository.git.ask("-c", "user.useConfigOnly=true", "var", f"GIT_{role}_IDENT") is None:
            env |= {f"GIT_{role}_NAME": "truegreen", f"GIT_{role}_EMAIL": "truegreen@localhost"}
    return Git(repository.root, env)


def _locked(repository: Repository) -> AbstractContextManager[None]:
    """One writer at a time: `git notes` loses a note when two race."""
    return locked(repository.git_path("objects"))

"""Turns the user's commits and working tree into trees that hold what their tests would see.

That is git's own tree, with three exceptions: submodules are filled in, filtered files have their working
contents, and files with `eol=crlf` have CRLF. Commits and the working tree get the same treatment, so none of
the three shows as a change.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from truegreen.errors import SetupError
from truegreen.workspace import names
from truegreen.workspace.conversions import Conversion, Conversions
from truegreen.workspace.folders import is_direct, open_regular
from truegreen.workspace.git import Git, split_records
from truegreen.workspace.lfs import LfsStore, Pointer
from truegreen.workspace.omissions import Omission, Reason
from truegreen.workspace.repository import Repository
from truegreen.workspace.survey import MAX_FILE_BYTES, Survey, ignored_among, too_large
from truegreen.workspace.trees import Entry, Mode, Tree, Trees


class Checkout:
    def __init__(self, repository: Repository, trees: Trees, skipped: list[str], prefix: str = "") -> None:
        self.conversions = Conversions(repository)
        self._repository = repository
        self._trees = trees
        self._objects = trees.objects
        self._skipped = skipped
        self._prefix = prefix  # a submodule's place in the outermost repository
        self._submodules: dict[str, Checkout | None] = {}
        self._lfs = LfsStore(repository)
        self._large_filtered: dict[tuple[str, str], Path] = {}  # by path and blob
        self._pointers: set[tuple[str, str]] = set()  # whose contents are nowhere to be had
        self._omissions: set[Omission] = set()
        self._survey: Survey | None = None
        if repository.is_git:
            self._git = repository.git
            self._objects.include(repository.git_path("objects"))
        else:
            self._git = Git.private(self._objects.directory, repository.root)

    def stored_tree(self, commit: str | None) -> Tree:
        """A commit's tree exactly as git has it."""
        if commit is None:
            return self._trees.empty
        return Tree(self._objects.read(commit).partition(b"\n")[0].removeprefix(b"tree ").decode())

    def tree_of(self, commit: str | None) -> Tree:
        tree = self.stored_tree(commit)
        return self._trees.edit(tree, self._checked_out(dict(self._trees.walk(tree))))

    def capture(self) -> Tree:
        """Every file is read: the index's idea of what is unchanged is not trusted."""
        head = self.stored_tree(self._git.ask("rev-parse", "--verify", "--quiet", "HEAD^{commit}"))
        committed = dict(self._trees.walk(head))
        tracked, off_disk = self._read_index()
        files, submodules = self._take_survey(tracked).files, self._submodules_among(tracked)
        absent = {path: off_disk[path] for path in off_disk.keys() - {*files, *submodules}}
        found = absent | self._checked_out(absent)
        found |= {path: Entry(Mode.FOLDER, submodule.capture()) for path, submodule in submodules.items()}
        conversions = self.conversions.of(files)
        for path in files:
            found[path] = self._read(path, committed.get(path), tracked.get(path), conversions.get(path))
        changes: dict[str, Entry | None] = dict.fromkeys(committed.keys() - found.keys())
        changes |= {path: entry for path, entry in found.items() if committed.get(path) != entry}
        return self._trees.edit(head, changes)

    def borrowed(self) -> list[str]:
        return sorted(each._prefix + path for each in self._surveyed() for path in each._found.borrowed)

    def omissions(self) -> list[Omission]:
        """List what the working tree, or a commit that has been read, has and our trees lack."""
        found = {
            Omission(each._prefix + path, reason)
            for each in self._surveyed()
            for path, reason in (*each._found.omissions, *each._omissions)
        }
        return sorted(found, key=lambda omission: omission.path)

    def stand_in_sources(self, tree: Tree) -> dict[str, Path]:
        """Map each filtered file that is too large for a tree to the file that holds its contents."""
        return {
            each._prefix + path: source
            for each in self._with_submodules()
            for (path, blob), source in list(each._large_filtered.items())
            if self._has_blob(tree, each._prefix + path, blob)
        }

    def pointers(self, tree: Tree) -> list[str]:
        """List the tree's LFS pointers whose contents are not on this machine."""
        return sorted(
            each._prefix + path
            for each in self._with_submodules()
            for path, blob in list(each._pointers)
            if self._has_blob(tree, each._prefix + path, blob)
        )

    def in_submodule(self, path: str, stored: Tree) -> bool:
        """Whether a path belongs to a submodule, of this stored tree or of the working tree."""
        for folder in (path, *names.parents(path)):
            entry = self._trees.find(stored, folder)
            if (entry and entry.mode is Mode.SUBMODULE) or self._submodules.get(folder):
                return True
        return False

    def ignored(self, paths: list[str]) -> set[str]:
        """Which of these paths the user's rules ignore. They need not exist."""
        root = self._repository.root
        return ignored_among(self._git, [path for path in paths if is_direct((root / path).parent)])

    def _has_blob(self, tree: Tree, path: str, blob: str) -> bool:
        entry = self._trees.find(tree, path)
        return entry is not None and entry.id == blob

    def _with_submodules(self) -> Iterator[Checkout]:
        yield self
        for submodule in filter(None, list(self._submodules.values())):
            yield from submodule._with_submodules()

    def _surveyed(self) -> Iterator[Checkout]:
        """Yield this checkout and its submodules, which taking its survey discovers."""
        for each in self._with_submodules():
            if each._found:
                yield each

    @property
    def _found(self) -> Survey:
        return self._survey or self._take_survey(self._read_index()[0])

    def _take_survey(self, tracked: dict[str, Entry]) -> Survey:
        self._survey = Survey.take(self._git, tracked, self._submodules_among(tracked))
        for message in self._survey.skipped:
            self._skip(message)
        return self._survey

    def _read_index(self) -> tuple[dict[str, Entry], dict[str, Entry]]:
        """The tracked paths, and those that may be off the disk: submodules, or outside a sparse checkout."""
        tracked, off_disk = {}, {}
        for record in split_records(self._git.run("ls-files", "-z", "-t", "--stage")):
            details, _, path = record.partition("\t")
            tag, mode, blob, _ = details.split()
            tracked[path] = Entry(Mode.of(int(mode, 8)), blob)
            if tag == "S" or tracked[path].mode is Mode.SUBMODULE:
                off_disk[path] = tracked[path]
        return tracked, off_disk

    def _submodules_among(self, entries: dict[str, Entry]) -> dict[str, Checkout]:
        paths = [path for path, entry in entries.items() if entry.mode is Mode.SUBMODULE]
        return {path: submodule for path in paths if (submodule := self._submodule(path))}

    def _submodule(self, path: str) -> Checkout | None:
        if path not in self._submodules:
            folder = self._repository.root / path
            present = is_direct(folder) and os.path.exists(folder / ".git")
            inner = Repository.discover(folder) if present else None
            usable = inner and inner.root == folder and inner.object_format == self._objects.algorithm
            prefix = f"{self._prefix}{path}/"
            self._submodules[path] = (
                Checkout(inner, self._trees, self._skipped, prefix) if inner and usable else None
            )
        return self._submodules[path]

    def _checked_out(self, entries: dict[str, Entry]) -> dict[str, Entry | None]:
        """What stands in for those of git's entries that a checkout has differently."""
        changes: dict[str, Entry | None] = {}
        for path, entry in entries.items():
            if entry.mode is Mode.SUBMODULE:
                changes[path] = self._fill_in(path, entry.id)
        files = [path for path, entry in entries.items() if entry.mode.is_file]
        for path, conversion in self.conversions.of(files).items():
            entry = entries[path]
            if conversion.filtered:
                changes[path] = self._unfiltered(path, entry) or entry
            elif conversion.crlf:
                changes[path] = self._blob(entry.mode, conversion.to_checkout(self._objects.read(entry.id)))
        return changes

    def _fill_in(self, path: str, commit: str) -> Entry | None:
        submodule = self._submodule(path)
        if submodule is None and path not in self._indexed and (tree := self._former_submodule(commit)):
            return Entry(Mode.FOLDER, tree)
        if submodule is None:
            self._skip(f"{path}/ is left out: the submodule needs `git submodule update --init`.")
        elif submodule._git.ask("cat-file", "-e", commit) is None:
            self._skip(f"{path}/ is left out at {commit[:12]}: the submodule has not fetched that commit.")
        else:
            return Entry(Mode.FOLDER, submodule.tree_of(commit))
        self._omissions.add(Omission(path, Reason.SUBMODULE))
        return None

    def _former_submodule(self, commit: str) -> Tree | None:
        """Read a submodule that has been removed or moved since. Git keeps its objects in `.git/modules`."""
        for folder, inside, files in os.walk(self._repository.git_path("modules")):
            if "HEAD" in files and "objects" in inside:
                self._objects.include(Path(folder, "objects"))
                inside[:] = {"modules"}.intersection(inside)
        if self._objects.git.ask("cat-file", "-e", commit) is None:
            return None
        tree = self.stored_tree(commit)
        inner = {path: entry.id for path, entry in self._trees.walk(tree) if entry.mode is Mode.SUBMODULE}
        filled = {path: self._former_submodule(inner_commit) for path, inner_commit in inner.items()}
        return self._trees.edit(
            tree, {path: Entry(Mode.FOLDER, it) if it else None for path, it in filled.items()}
        )

    @cached_property
    def _indexed(self) -> set[str]:
        return set(self._read_index()[1])

    def _unfiltered(self, path: str, entry: Entry) -> Entry | None:
        """The contents of a filtered blob, if the user has it checked out or in their LFS store."""
        blob = self._objects.read(entry.id)
        file = self._checked_out_file(path, entry.id, blob)
        if file is None and (pointer := Pointer.parse(blob)) and not (file := self._lfs.find(pointer)):
            self._pointers.add((path, entry.id))
        if file is None:
            return None
        if file.stat().st_size <= MAX_FILE_BYTES:
            return self._blob(entry.mode, file.read_bytes())
        self._large_filtered[path, entry.id] = file
        return entry

    def _checked_out_file(self, path: str, blob_id: str, blob: bytes) -> Path | None:
        file = self._repository.root / path
        usable = is_direct(file) and file.is_file() and self.conversions.is_checkout_of(path, blob_id, blob)
        return file if usable else None

    def _read(
        self, path: str, committed: Entry | None, staged: Entry | None, conversion: Conversion | None
    ) -> Entry | None:
        """One working file. Contents that HEAD already has are not stored again."""
        full = f"{self._repository.root}/{path}"
        try:
            if os.path.islink(full):
                return self._blob(Mode.LINK, os.fsencode(os.readlink(full)))
            with open_regular(full) as file:
                status = os.fstat(file.fileno())
                mode = self.mode_of(status.st_mode, staged)
                if status.st_size > MAX_FILE_BYTES:
                    return self._large(
                        path, Entry(mode, self._objects.name_file(file, status.st_size)), staged
                    )
                data = file.read()
        except FileNotFoundError:
            return None
        except OSError as error:
            if staged is None:
                self._skip(f"{path} is left out: {error.strerror}.")
                self._omissions.add(Omission(path, Reason.UNREADABLE))
                return None
            raise SetupError(f"Cannot read {full}: {error.strerror}.", "Make it a readable file.") from None
        if conversion and conversion.filtered and Pointer.parse(data):
            # It was never checked out, and a commit's tree has the contents if they are stored.
            pointer = self._blob(mode, data)
            return self._unfiltered(path, pointer) or pointer
        if conversion and (conversion.crlf or b"\r\n" in data):
            previous = self._objects.read(staged.id) if staged and staged.mode.is_file else b""
            data = conversion.to_tree(data, previous)
        if committed and committed.id == self._objects.name("blob", data):
            return Entry(mode, committed.id)
        return self._blob(mode, data)

    def _large(self, path: str, working: Entry, staged: Entry | None) -> Entry | None:
        if staged and staged.mode.is_file:
            if working.id == staged.id:
                return working
            if file := self._checked_out_file(path, staged.id, self._objects.read(staged.id)):
                self._large_filtered[path, staged.id] = file
                return Entry(working.mode, staged.id)
        self._skip(too_large(path))
        self._omissions.add(Omission(path, Reason.TOO_LARGE))
        return None

    def mode_of(self, bits: int, recorded: Entry | None) -> Mode:
        """A working file's mode, unless the user's settings say that their disk cannot tell."""
        mode = Mode.of(bits)
        if mode.is_file and recorded and recorded.mode is Mode.LINK and self._lacks_links:
            return Mode.LINK
        if mode.is_file and self._lacks_modes:
            return recorded.mode if recorded and recorded.mode.is_file else Mode.FILE
        return mode

    @cached_property
    def _lacks_modes(self) -> bool:
        return self._git.ask("config", "--bool", "core.fileMode") == "false"

    @cached_property
    def _lacks_links(self) -> bool:
        return self._git.ask("config", "--bool", "core.symlinks") == "false"

    def _blob(self, mode: Mode, data: bytes) -> Entry:
        return Entry(mode, self._objects.write("blob", data))

    def _skip(self, message: str) -> None:
        if self._prefix + message not in self._skipped:
            self._skipped.append(self._prefix + message)

"""Pack a task's files for a machine that shares no disk with this one.

Each version that the task names is sent as a commit without parents, in place of the real one. So
no history is sent, and submodules and filtered files arrive as the tests would see them here.
"""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from truegreen.errors import UsageError
from truegreen.integrations.batch.tasks import REPLAY, Task
from truegreen.integrations.files import temporary_store
from truegreen.judge import recheck_command
from truegreen.judge.held_out_files import HeldOutFiles
from truegreen.record.receipt import Receipt
from truegreen.workspace import Repository, Store, Tree
from truegreen.workspace.folders import is_direct
from truegreen.workspace.git import Git

MAX_PACK_BYTES = 512 << 20
_AS_THEY_ARE = b"* -text -ident -filter -working-tree-encoding\n"
_COMMIT = "tree {}\nauthor {who}\ncommitter {who}\n\nStands in for {}.\n"
_WHO = "truegreen <truegreen@localhost> 0 +0000"


@dataclass(frozen=True)
class Version:
    stand_in: str
    commit: str | None  # None for uncommitted work, and for the state before the first commit


@dataclass(frozen=True)
class TaskArchive:
    pack: bytes
    object_format: str
    folder: str
    base: Version
    head: Version  # what is checked out; for a run, the base
    seconds: list[Version]
    tests: list[str]  # from the repository's root
    accept: list[str]
    held_out: list[HeldOutFiles]
    script: bytes | None  # the replies of a `replay:` model

    @classmethod
    def of(cls, task: Task) -> TaskArchive:
        repository = Repository.discover(Path(task.repo))
        model = task.settings.get("model", "")
        replays = task.uses_model and model.startswith(REPLAY)
        with temporary_store(repository) as store:
            base, head, *seconds = versions = _versions(store, task)
            return cls(
                _pack(store, versions),
                repository.object_format,
                repository.folder,
                base,
                head,
                seconds,
                [repository.relative(test) for test in task.tests],
                [repository.relative(test) for test in task.accept],
                [HeldOutFiles.read(repository, path) for path in task.held_out],
                Path(model.removeprefix(REPLAY)).read_bytes() if replays else None,
            )

    def unpack(self, task: Task, destination: Path) -> Task:
        """Unpack the files in `destination`, and return the task with its paths pointing there."""
        root = destination / "repo"
        self._check_out(root)
        _inside(root, self.folder).mkdir(parents=True, exist_ok=True)
        update: dict[str, object] = {
            "repo": str(root / self.folder),
            "base": self.base.stand_in,
            "head": self.head.stand_in,
            "second": tuple(second.stand_in for second in self.seconds),
            "tests": tuple(f"{root}/{test}" for test in self.tests),
            "accept": tuple(f"{root}/{test}" for test in self.accept),
            "held_out": tuple(
                _place(files, root if files.inside else destination / f"held-out-{number}")
                for number, files in enumerate(self.held_out)
            ),
        }
        if self.script is not None:
            (destination / "replies.jsonl").write_bytes(self.script)
            update["settings"] = task.settings | {"model": f"{REPLAY}{destination}/replies.jsonl"}
        return task.model_copy(update=update)

    def with_real_commits(self, receipt: Receipt) -> Receipt:
        """Put the real repository's commits into a receipt. Drop a run's branch: only the worker has it."""
        base = self.base.commit
        if receipt.run_id:
            left_behind = {"head": receipt.head_tree, "branch": None, "recheck": ""}
            return receipt.model_copy(update={"base": base or receipt.base_tree, **left_behind})
        options = receipt.options.model_copy(
            update={
                "second": tuple(second.commit for second in self.seconds),
                "held_out": {files.origin: files.digest for files in self.held_out},
            }
        )
        return receipt.model_copy(
            update={
                "base": base or receipt.base_tree,
                "head": self.head.commit or receipt.head_tree,
                "options": options,
                "recheck": recheck_command(base, self.head.commit, options),
            }
        )

    def _check_out(self, root: Path) -> None:
        root.mkdir()
        git = Git.private(root / ".git", root)
        git.run("init", "--quiet", "--template=", f"--object-format={self.object_format}")
        (root / ".git/info").mkdir(exist_ok=True)
        (root / ".git/info/attributes").write_bytes(_AS_THEY_ARE)
        git.run("index-pack", "--stdin", stdin=self.pack)
        git.run("update-ref", "HEAD", self.head.stand_in)
        git.run("read-tree", "-u", "--reset", "HEAD")


def _versions(store: Store, task: Task) -> list[Version]:
    """Return the base, the head, and then the second solutions."""
    repository = store.repository

    def committed(commit: str | None) -> Version:
        return _version(store, store.tree_of(commit), commit)

    base = repository.resolve(task.base) if task.base else None
    if task.uses_model:
        return [committed(base) if base else _version(store, store.capture(), None)] * 2
    head = repository.resolve(task.head) if task.head else None
    return [
        committed(base or repository.default_base(head)),
        committed(head) if head else _version(store, store.capture(), None),
        *(committed(repository.resolve(second)) for second in task.second),
    ]


def _version(store: Store, tree: Tree, commit: str | None) -> Version:
    text = _COMMIT.format(tree, commit or "uncommitted files", who=_WHO)
    return Version(store.objects.write("commit", text.encode()), commit)


def _pack(store: Store, versions: list[Version]) -> bytes:
    wanted = "".join(f"{version.stand_in}\n" for version in versions).encode()
    pack = store.objects.git.run("pack-objects", "--revs", "--stdout", "--quiet", stdin=wanted)
    if len(pack) > MAX_PACK_BYTES:
        raise UsageError(
            f"The task's files take {len(pack) >> 20} MB packed; the limit is {MAX_PACK_BYTES >> 20} MB.",
            "Run this task without --scheduler.",
        )
    return pack


def _place(held_out: HeldOutFiles, top: Path) -> str:
    for path, data in held_out.files.items():
        file = _inside(top, path)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data)
    return str(top / held_out.origin if held_out.inside else top)


def _inside(top: Path, path: str) -> Path:
    """Return a path below `top`. Refuse one that a link in the judged change would lead out of it."""
    if not is_direct(top / path):
        raise UsageError(f"In the commit that is judged, {path} leads through a link.", "Use another path.")
    return top / path

import pytest

from tests.support.project import Project
from truegreen.errors import SetupError, UsageError
from truegreen.workspace import Repository


def test_a_folder_without_git(project):
    repository = Repository.discover(project.root)
    assert (repository.root, repository.is_git, repository.head) == (project.root, False, None)
    assert repository.default_base() is None
    with pytest.raises(UsageError, match="not a git repository"):
        repository.resolve("HEAD")


def test_a_repository_without_commits(project):
    project.git("init", "-q")
    repository = Repository.discover(project.root)
    assert (repository.is_git, repository.head, repository.default_base()) == (True, None, None)


def test_paths_are_taken_from_where_the_user_stands(project, tmp_path):
    project.commit({"backend/a.py": ""})
    (tmp_path / "link").symlink_to(project.root)
    repository = Repository.discover(tmp_path / "link" / "backend")
    assert (repository.root, repository.folder) == (project.root, "backend")
    assert repository.relative("./tests/t.py::test_a[../x]") == "backend/tests/t.py::test_a[../x]"
    assert repository.relative(tmp_path / "link" / "web") == repository.relative("../web/") == "web"
    assert repository.relative("..") == ""
    with pytest.raises(UsageError, match="outside"):
        repository.relative("../..")


def test_a_folder_that_the_repository_ignores_stands_alone(project):
    project.commit({".gitignore": "scratch/\n", "scratch/a.py": ""})
    repository = Repository.discover(project.root / "scratch")
    assert (repository.root, repository.is_git) == (project.root / "scratch", False)


def test_refs_resolve_to_commits_or_are_refused(project):
    commit = project.commit({"a": ""}, message="first")
    project.git("tag", "-a", "v1", "-m", "v1")
    repository = Repository.discover(project.root)
    assert repository.resolve("v1") == repository.resolve(":/first") == commit
    for ref in ["nope", "--all", "", "HEAD:a", "HEAD..HEAD", "^HEAD", "a\0", "0" * 40]:
        with pytest.raises(UsageError, match="names no commit"):
            repository.resolve(ref)


def test_the_default_base_is_where_the_branch_left_the_default_one(project, tmp_path):
    def base(root=project.root):
        return Repository.discover(root).default_base()

    fork = project.commit({"a": "1"})
    tip = project.commit({"a": "2"})
    assert base() == tip
    project.git("checkout", "-q", "--detach", fork)
    detached = project.commit({"a": "3"})
    assert base() == fork
    project.git("branch", "-m", "main", "stable")
    assert base() == detached  # nothing says that `stable` is the default

    project.git("checkout", "-q", "stable")
    project.git("clone", "-q", ".", str(tmp_path / "clone"))
    clone = Project(tmp_path / "clone")
    ahead = clone.commit({"a": "4"})
    assert base(clone.root) == ahead
    clone.git("checkout", "-q", "-b", "main", tip)
    clone.commit({"a": "5"})
    assert base(clone.root) == tip
    clone.git("checkout", "-q", "--orphan", "unrelated")
    clone.commit()
    with pytest.raises(UsageError, match="--base"):
        base(clone.root)


@pytest.mark.parametrize("with_git", [False, True])
def test_the_home_folder_is_refused(project, monkeypatch, with_git):
    if with_git:
        project.commit()
    monkeypatch.setenv("HOME", str(project.root))
    with pytest.raises(UsageError, match="home folder"):
        Repository.discover(project.root)


def test_places_that_cannot_be_worked_in(project, tmp_path, monkeypatch):
    project.commit()
    with pytest.raises(UsageError, match="not a folder"):
        Repository.discover(project.root / "missing")
    with pytest.raises(UsageError, match="no working tree"):
        Repository.discover(project.root / ".git")
    project.git("config", "core.worktree", str(tmp_path))
    with pytest.raises(UsageError, match=r"core\.worktree"):
        Repository.discover(project.root)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SetupError, match="git is not installed"):
        Repository.discover(project.root)

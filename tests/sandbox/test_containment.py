"""The walls, against files and servers that each test sets up."""

import socket
from pathlib import Path

import pytest

from tests.support.sandboxes import PROJECT, WALLED
from truegreen.sandbox import Mount

pytestmark = pytest.mark.parametrize("back_end", WALLED)


def test_a_file_outside_the_mounts_can_be_neither_read_nor_written(bench):
    key = bench.write("key", "planted")
    (bench.work / "link").symlink_to(key)
    paths = f"{key} link ../key /proc/1/root{key}"
    done = bench.shell(f"for path in {paths}; do cat $path; echo changed > $path; done; echo tried")
    assert "tried" in done.output and "planted" not in done.output
    assert key.read_text() == "planted"


def test_hidden_files_and_folders_are_empty(bench):
    secrets = [bench.write(f"work/{name}", "planted") for name in (".env", "held/test_a.py", "real.env")]
    (bench.work / "linked.env").symlink_to("real.env")
    hidden = [PROJECT / name for name in (".env", "held", "held/test_a.py", "linked.env")]
    done = bench.shell("cat .env linked.env real.env && ls -A held", hidden=hidden)
    assert (done.exit_code, done.output) == (0, "")
    done = bench.shell("echo x > .env; rm -rf .env held; mv held moved; grep -r plant .", hidden=hidden)
    assert "planted" not in done.output
    assert [path.read_text() for path in secrets] == ["planted"] * 3


def test_a_secret_stays_hidden_under_a_later_mount(bench):
    secret = bench.write("work/tests/.env", "planted")
    mounts = [Mount(secret.parent, PROJECT / "tests"), Mount(secret, PROJECT / "tests/.env")]
    done = bench.run("cat", "tests/.env", mounts=mounts, hidden=[PROJECT / "tests/.env"])
    assert (done.exit_code, done.output) == (0, "")


def test_a_mount_from_and_into_a_hidden_folder_still_shows(bench):
    bench.write("work/state/journal", "planted")
    shown = bench.write("work/state/out/file", "shown")
    mounts = [Mount(shown.parent, PROJECT / "state/deep/out")]
    done = bench.shell("find state -type f -exec cat {} +", mounts=mounts, hidden=[PROJECT / "state"])
    assert done.output == "shown"


def test_read_only_mounts_cannot_be_changed_or_lifted(bench):
    frozen = [bench.write("work/tests/test_a.py", "frozen"), bench.write("work/conftest.py", "frozen")]
    mounts = [Mount(bench.work / name, PROJECT / name) for name in ("tests", "conftest.py")]
    script = """
        umount tests; mount -o remount,rw,bind tests; mv tests moved; ln conftest.py alias; echo x > alias
        for path in tests/test_a.py conftest.py tests/new.py; do echo x > $path; rm -f $path; done
        echo x > source.py
    """
    bench.shell(script, mounts=mounts)
    assert [path.read_text() for path in frozen] == ["frozen"] * 2
    assert (bench.work / "source.py").exists() and not (bench.work / "tests/new.py").exists()


def test_a_later_mount_covers_earlier_ones_inside_it(bench):
    first, second = bench.write("first", "first"), bench.write("second/file", "second")
    mounts = [Mount(first, PROJECT / "a/file"), Mount(second.parent, PROJECT / "a")]
    assert bench.run("cat", "a/file", mounts=mounts).output == "second"


def test_a_link_left_by_an_earlier_command_is_not_mounted(bench):
    key = bench.write("keys/key", "planted")
    (bench.work / "tests").symlink_to(key.parent)
    mounts = [Mount(bench.work / name, PROJECT / name) for name in ("tests", "tests/key")]
    done = bench.shell(f"cat tests/key {key}; echo tried", mounts=mounts)
    assert "tried" in done.output and "planted" not in done.output


@pytest.mark.parametrize("root", ["/tmp/a b,'c\":é/repo", "/home/sandbox/repo", "/root/repo"])
def test_the_repository_may_lie_anywhere(bench, root):
    done = bench.shell("touch made; pwd", mounts=[Mount(bench.work, Path(root), True)], cwd=Path(root))
    assert done.output == f"{root}\n" and (bench.work / "made").exists()


def test_the_system_is_read_only_and_has_no_privileges_to_give(bench):
    script = """
        for folder in / /usr /etc /run; do [ -w $folder ] && echo "$folder is writable"; done
        grep -E '^(Cap(Eff|Prm|Bnd|Amb)|NoNewPrivs)' /proc/self/status | cut -f 2
    """
    assert bench.shell(script).output.split() == ["0" * 16] * 4 + ["1"]


def test_the_kernels_settings_are_not_writable(bench):
    # Only asks for the permission, so a broken wall fails the test and changes nothing.
    script = """
        for path in /proc/sys/kernel/core_pattern /proc/sys/vm/* /proc/sys/fs/* /proc/sysrq-trigger; do
            [ -f $path ] && [ -w $path ] && echo "$path is writable"
        done
        [ -r /proc/sys/kernel/core_pattern ] && echo readable
    """
    assert bench.shell(script).output == "readable\n"


def test_the_hosts_processes_and_variables_do_not_show(bench):
    done = bench.shell("echo /proc/[0-9]*; cat /proc/1/environ")
    assert done.output.startswith("/proc/1 ") and done.output.count("/proc/") <= 3
    assert "PYTEST_CURRENT_TEST" not in done.output


def test_a_server_on_the_host_is_reached_only_with_the_network_on(bench):
    with socket.create_server(("127.0.0.1", 0)) as server:
        source = f"import socket; socket.create_connection(('localhost', {server.getsockname()[1]}))"
        closed, opened = bench.python(source), bench.python(source, network=True)
    assert "Error" in closed.output and closed.exit_code == 1
    assert (opened.exit_code, opened.output) == (0, "")


def test_the_hosts_unix_sockets_are_out_of_reach(bench):
    addresses = [str(bench.folder / "socket"), f"\0{bench.folder}"]
    with socket.socket(socket.AF_UNIX) as named, socket.socket(socket.AF_UNIX) as abstract:
        for server, address in zip((named, abstract), addresses, strict=True):
            server.bind(address)
            server.listen()
        source = (
            f"import socket; print([socket.socket(socket.AF_UNIX).connect_ex(a) > 0 for a in {addresses}])"
        )
        assert bench.python(source).output == "[True, True]\n"


def test_the_sandbox_knows_its_own_name_and_user(bench):
    done = bench.shell('id -un; getent hosts "$(uname -n)" | cut -d " " -f 1')
    assert done.output == "sandbox\n127.0.0.1\n"

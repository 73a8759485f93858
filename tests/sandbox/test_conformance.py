"""What every back end does, with or without walls."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from tests.support.sandboxes import BACK_ENDS, PROJECT
from truegreen.errors import UsageError
from truegreen.sandbox import Ending, Mount

pytestmark = pytest.mark.parametrize("back_end", BACK_ENDS)


def test_a_failed_command_is_a_result_with_its_output_in_order(bench):
    done = bench.shell("echo one; echo two >&2; printf 'three \\377'; exit 125")
    assert (done.exit_code, done.output, done.ending) == (125, "one\ntwo\nthree \ufffd", Ending.EXITED)


def test_a_missing_program_or_folder_is_a_result(bench):
    program, folder = bench.run("no-such-program"), bench.run("true", cwd=PROJECT / "gone")
    assert (program.exit_code, folder.exit_code) == (127, 126)
    assert "no-such-program" in program.output and "gone" in folder.output


def test_signals_work_as_they_do_outside(bench):
    assert bench.shell("kill -TERM $$; echo survived").exit_code == 143
    assert bench.shell("yes | head -n 1").output == "y\n"


def test_arguments_and_variables_stay_text(bench):
    text = "a b'\"$(touch planted)`touch planted`\\\n*;é"
    source = "import os, sys; print(sys.argv[1:] == [os.environ['A'], '', os.environ['odd-name']])"
    done = bench.run("python3", "-S", "-c", source, text, "", text, env={"A": text, "odd-name": text})
    assert done.output == "True\n"
    assert not list(bench.work.iterdir())


def test_a_nul_is_refused(bench):
    with pytest.raises(UsageError, match="NUL"):
        bench.run("echo", "a\0b")


def test_more_arguments_than_bubblewrap_takes(bench):
    ids = [f"tests/test_a.py::test_{number}" for number in range(12_000)]
    assert bench.run("sh", "-c", 'echo "$#"', "sh", *ids).output == "12000\n"


def test_input_larger_than_a_pipe_arrives_whole_or_may_be_ignored(bench):
    data = bytes(range(256)) * 4096 + b"\x10\x11"  # ends with the keys that detach from a container
    assert bench.shell("cat > got", stdin=data).exit_code == 0
    assert (bench.work / "got").read_bytes() == data
    assert bench.run("true", stdin=data).exit_code == 0
    assert bench.run("cat").output == ""


def test_code_that_colours_its_output_sees_an_ordinary_terminal_type(bench, monkeypatch):
    monkeypatch.setenv("TERM", "dumb")
    assert bench.shell('echo "$TERM"; test -t 1 || echo pipe').output.split() == ["xterm", "pipe"]


def test_the_environment_is_scrubbed(bench, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "planted")
    monkeypatch.setenv("ftp_proxy", "planted")
    output = bench.run("env", env={"GIVEN": "yes"}).output
    assert "GIVEN=yes" in output and "planted" not in output


def test_paths_inside_lead_to_the_mounts(bench):
    bench.write("tools/ls", '#!/bin/sh\ncat "${1#--file=}" "$DATA" relative/data\n').chmod(0o755)
    data = bench.write("data/data", "x")
    mounts = [Mount(bench.folder / "tools", Path("/opt/tools")), Mount(data.parent, PROJECT / "relative")]
    fields = {"env": {"DATA": "/project/relative/data"}, "search_path": [Path("/opt/tools")]}
    assert bench.run("ls", "--file=/project/relative/data", mounts=mounts, **fields).output == "xxx"
    assert not [path for path in bench.work.rglob("*") if path.is_symlink() or path.is_file()]


def test_new_files_belong_to_the_user(bench):
    bench.shell("mkdir made && touch made/file", mounts=[Mount(bench.write("extra"), PROJECT / "a/b")])
    assert (bench.work / "made/file").exists()
    assert {path.lstat().st_uid for path in bench.work.rglob("*")} == {os.getuid()}


def test_protecting_a_path_that_does_not_exist_leaves_no_phantom(bench):
    mounts = [Mount(bench.work / "conftest.py", PROJECT / "conftest.py")]
    done = bench.run("ls", "-A", mounts=mounts, hidden=[PROJECT / ".env", PROJECT / "a/b", Path("/nowhere")])
    assert (done.exit_code, done.output) == (0, "")
    assert not list(bench.work.iterdir())


def test_home_and_temporary_files_are_writable_and_fresh(bench):
    script = """
        for folder in "$HOME/.cache/tool" "$TMPDIR/tool"; do
            mkdir -p "$folder"; cd "$folder"; ls; cp /bin/sh .; ./sh -c :
        done
    """
    for _ in range(2):
        done = bench.run("sh", "-ec", script)
        assert (done.exit_code, done.output) == (0, "")


def test_loopback_servers_threads_and_multiprocessing_work(bench):
    source = """
        import asyncio, getpass, locale, multiprocessing, os, pty, pwd, socket

        async def echo():
            server = await asyncio.start_server(lambda _, writer: writer.write(b"hello"), "127.0.0.1", 0)
            reader, _ = await asyncio.open_connection("localhost", server.sockets[0].getsockname()[1])
            return await asyncio.to_thread(bytes.decode, await reader.read(5))

        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(pool.map(abs, [-1, -2]), asyncio.run(echo()))
        pty.openpty(), pwd.getpwuid(os.getuid()), getpass.getuser(), locale.setlocale(locale.LC_ALL, "")
        print("é")
    """
    assert bench.python(source).output == "[1, 2] hello\né\n"


def test_a_started_command_talks_and_outlives_its_thread_and_the_time_limit(bench):
    command = bench.command("sh", "-c", "echo note >&2; sleep 0.2; cat", limits={"seconds": 0.01})
    with ThreadPoolExecutor(1) as pool:
        process = pool.submit(bench.sandbox.start, command).result()
    for line in (b"one\n", b"two\n"):
        process.stdin.write(line)
        process.stdin.flush()
        assert process.stdout.readline() == line
    done = process.stop()
    assert (done.output, done.ending) == ("note\n", Ending.EXITED)
    assert process.stop() == done


def test_a_started_command_that_exits_keeps_its_code(bench):
    process = bench.sandbox.start(bench.command("sh", "-c", "echo last; exit 3"))
    assert process.stdout.read() == b"last\n"
    assert process.stop().exit_code == 3


def test_a_started_command_stops_though_nobody_reads_it(bench):
    process = bench.sandbox.start(bench.command("yes"))
    assert process.stdout.readline() == b"y\n"
    assert process.stop().exit_code == 137


def test_commands_from_many_threads_stay_apart_and_leak_nothing(bench):
    commands = [bench.command("cat", stdin=str(number).encode()) for number in range(8)]
    before = psutil.Process().num_fds()
    with ThreadPoolExecutor(4) as pool:
        assert [done.output for done in pool.map(bench.sandbox.run, commands)] == list("01234567")
    assert psutil.Process().num_fds() <= before

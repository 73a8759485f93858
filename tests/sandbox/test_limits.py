"""Each runaway here has an end of its own, so a broken limit fails a test and not the machine."""

import time
import tracemalloc

import pytest

from tests.support.sandboxes import BACK_ENDS, EVERY
from truegreen.sandbox import Ending

everywhere = pytest.mark.parametrize("back_end", EVERY)


@everywhere
def test_a_command_that_ignores_signals_ends_on_time_with_all_that_it_started(bench, sleeper):
    script = f"trap '' TERM INT HUP; (setsid {sleeper.command} &); exec >&- 2>&-; sleep 100"
    done = bench.shell(script, limits={"seconds": 0.2})
    assert (done.ending, done.exit_code, sleeper.count()) == (Ending.TIME, 137, 0)


@everywhere
def test_memory_is_added_up_over_processes(bench):
    source = "import os, time; os.fork(); os.fork(); block = b'x' * (24 << 20); time.sleep(100)"
    assert bench.python(source, limits={"memory_mb": 64}).ending is Ending.MEMORY


@everywhere
def test_reserved_and_shared_memory_is_not_held_against_a_command(bench):
    source = """
        import mmap, os, time
        reserved = mmap.mmap(-1, 64 << 30, flags=mmap.MAP_PRIVATE, prot=0)
        block = b"x" * (30 << 20)
        os.fork(); os.fork(); os.fork()
        time.sleep(0.25)
    """
    done = bench.python(source, limits={"memory_mb": 128})
    assert (done.ending, done.exit_code) == (Ending.EXITED, 0)


@everywhere
def test_too_many_processes_even_as_orphans(bench, sleeper):
    script = f"for i in $(seq 30); do (setsid {sleeper.command} &); done; sleep 100"
    assert bench.shell(script, limits={"processes": 20}).ending is Ending.PROCESSES
    assert sleeper.count() == 0


@everywhere
def test_too_many_threads(bench):
    source = """
        import threading, time
        for _ in range(100):
            threading.Thread(target=time.sleep, args=[100], daemon=True).start()
        time.sleep(100)
    """
    assert bench.python(source, limits={"processes": 4}).ending is Ending.PROCESSES


@everywhere
@pytest.mark.parametrize("folder", ["$TMPDIR", "$HOME", "."])
def test_writing_too_much(bench, folder):
    script = f'for i in 1 2 3 4 5 6; do head -c 1000000 /dev/zero > "{folder}/$i"; done; sleep 100'
    assert bench.shell(script, limits={"disk_mb": 4}).ending is Ending.DISK


@pytest.mark.parametrize("back_end", BACK_ENDS)
def test_a_deleted_file_that_is_still_open_counts(bench):
    script = "exec 3> file; rm file; head -c 6000000 /dev/zero >&3; sleep 100"
    assert bench.shell(script, limits={"disk_mb": 4}).ending is Ending.DISK


def test_a_full_private_folder_is_named_though_the_command_fails_at_once(bench):
    done = bench.shell("head -c 6000000 /dev/zero > /dev/shm/file", limits={"disk_mb": 4})
    assert done.ending is Ending.DISK and done.exit_code != 0


def test_files_that_were_there_before_do_not_count(bench):
    bench.write("work/old", "x" * 3_000_000)
    command = bench.command("sh", "-c", "cat > /dev/null", limits={"disk_mb": 2})
    time.sleep(0.05)  # files are stamped by a coarse clock
    process = bench.sandbox.start(command)
    bench.write("elsewhere", "x" * 8_000_000)  # takes room on the same disk, which prompts a walk
    process.stdin.close()
    process.stdout.read()
    assert process.stop().ending is Ending.EXITED


@pytest.mark.parametrize("back_end", BACK_ENDS)
def test_fifty_megabytes_on_one_line_take_little_memory_and_reach_the_log(bench):
    log = bench.folder / "logs" / "output"
    tracemalloc.start()
    try:
        done = bench.shell("printf start; head -c 50000000 /dev/zero; printf end", log=log)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert done.output.startswith("start") and done.output.endswith("end") and "left out" in done.output
    assert (done.ending, log.stat().st_size) == (Ending.EXITED, 50_000_008)
    assert len(done.output) <= 256 << 10 and peak < 10_000_000


@everywhere
def test_endless_output_cannot_fill_the_disk(bench):
    log = bench.folder / "log"
    assert bench.shell("yes | head -c 99000000", log=log, limits={"disk_mb": 2}).ending is Ending.OUTPUT
    assert log.stat().st_size == 2 << 20


@pytest.mark.parametrize("back_end", BACK_ENDS)
def test_limits_bind_a_started_command(bench):
    source = "import time; block = b'x' * (96 << 20); time.sleep(100)"
    process = bench.sandbox.start(bench.command("python3", "-S", "-c", source, limits={"memory_mb": 64}))
    assert process.stdout.read() == b""
    assert process.stop().ending is Ending.MEMORY

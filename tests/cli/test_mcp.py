import json
import os
import shutil
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import anyio
import psutil
import pytest
from mcp import Client, StdioServerParameters
from mcp.server.mcpserver.exceptions import ToolError

from tests.support.durations import FILES, NEW_TESTS, SOLVED, SOURCE, TARGET, TASK, TESTS, WRONG
from tests.support.pages import Page
from tests.support.servers import Site, serving
from truegreen.integrations.mcp import calls, server

pytestmark = pytest.mark.anyio


@pytest.fixture
def anyio_backend():
    return "asyncio"


@asynccontextmanager
async def connected(project, *flags):
    """The real client, on the server that the page configures."""
    entry = json.loads(Page("mcp.md").blocks("json")[0])["mcpServers"]["truegreen"]
    parameters = StdioServerParameters(
        command=shutil.which(entry["command"], path=Path(sys.executable).parent),
        args=[*entry["args"], *flags],
        env=dict(os.environ),
        cwd=project.root,
    )
    async with Client(parameters) as client:
        yield client


async def test_a_client_tests_verifies_and_runs(project):
    # A repository's module must not stand in for one that the server's commands import.
    project.commit(FILES | {"truegreen.toml": "mutation_time = 0", "click.py": "raise SystemExit(9)"})
    steps = []

    async def on_progress(progress, _total, message):
        steps.append((progress, message))

    async with connected(project, "--model", project.replay(*SOLVED)) as client:
        tools = (await client.list_tools()).tools
        arguments = {tool.name: list(tool.input_schema["properties"]) for tool in tools}
        for name, names in arguments.items():
            assert f"| `{name}` | {', '.join(f'`{n}`' for n in names)} |" in Page("mcp.md").text
        assert len(tools) == 5

        ran = await client.call_tool("run", {"task": TASK, "rigor": "quick"}, progress_callback=on_progress)
        assert (ran.structured_content["verdict"], ran.structured_content["scripted"]) == ("verified", True)
        assert [number for number, _ in steps] == list(range(1, len(steps) + 1))
        assert "Making them pass" in [message for _, message in steps]

        project.write({NEW_TESTS: TESTS, SOURCE: WRONG})
        tested = (await client.call_tool("run_tests", {"tests": [TARGET]})).structured_content
        failure = tested["failures"][TARGET]
        assert (tested["counts"], failure["expected"], failure["actual"]) == ({"failed": 1}, "5400", "3600")

        judged = await client.call_tool("verify", {})
        assert (judged.is_error, judged.structured_content["verdict"]) == (False, "rejected")

        refused = await client.call_tool("verify", {"base": "--sandbox=none"})
        assert refused.is_error
        assert "'--sandbox=none' names no commit" in refused.content[0].text


@pytest.mark.slow
async def test_cancelling_a_call_ends_its_processes_and_not_the_server(project, home):
    mark = f"600.{os.getpid()}"
    project.commit(
        {"test_slow.py": f"import subprocess\ndef test():\n    subprocess.run(['sleep', '{mark}'])"}
    )

    def sleeping():
        return any(mark in (found.info["cmdline"] or ()) for found in psutil.process_iter(["cmdline"]))

    async def until(condition):
        while not condition():
            await anyio.sleep(0.2)

    async with connected(project) as client:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(client.call_tool, "run_tests", {})
            with anyio.fail_after(120):
                await until(sleeping)
            tasks.cancel_scope.cancel()
        # Sooner than the test's own time limit would end it.
        with anyio.fail_after(25):
            await until(lambda: not sleeping() and not list((home / "scratch").iterdir()))
        assert (await client.list_tools()).tools


@pytest.mark.slow
async def test_a_client_checks_only_what_the_user_has_approved(project, invoke):
    saved = "from truegreen.live import check\n@check\ndef port(probe):\n    assert probe.tcp().open\n"
    with serving(Site()) as site:
        project.commit({".truegreen/checks/shop.py": saved, "truegreen.toml": f'targets = ["{site.url}"]'})
        async with connected(project) as client:
            refused = await client.call_tool("check", {})
            assert (refused.is_error, "truegreen approve check" in refused.content[0].text) == (True, True)
            invoke("approve", "check", "--yes")
            report = (await client.call_tool("check", {"name": "shop"})).structured_content
    assert [(result["name"], result["status"]) for result in report["results"]] == [("shop.port", "passed")]


def test_the_pages_commands(project):
    assert "run_tests" in Page("mcp.md").run(project.root, skip=["pip install"])[0]


async def test_checks_run_in_the_sandbox_that_the_server_was_given(monkeypatch):
    async def echo(arguments, *_):
        raise ToolError(" ".join(arguments))

    monkeypatch.setattr(server, "call", echo)
    tools = server.Tools(repo=[], toolchain=["--python=python3", "--sandbox=container"], spending=[])
    async with Client(server.make_server(tools)) as client:
        assert (
            (await client.call_tool("check", {}))
            .content[0]
            .text.endswith("check --json --sandbox=container --")
        )


async def test_an_unknown_argument_is_refused_before_anything_runs(monkeypatch):
    monkeypatch.setattr(server, "call", None)
    async with Client(server.make_server(server.Tools(repo=[], toolchain=[], spending=[]))) as client:
        for tool in (await client.list_tools()).tools:
            refused = await client.call_tool(tool.name, {"bsae": "main"})
            assert (refused.is_error, tool.input_schema["additionalProperties"]) == (True, False)
            assert f"{tool.name} has no argument 'bsae'. It takes " in refused.content[0].text


async def test_diff_gives_examples_and_keeps_a_beat_between_its_steps(project, monkeypatch):
    test = "from limits import clamp\ndef test_small():\n    assert clamp(1, 5) == 1\n"
    project.commit({"limits.py": "def clamp(n, top):\n    return n\n", "test_limits.py": test})
    project.write({"limits.py": "def clamp(n, top):\n    return min(n, top)\n"})
    monkeypatch.setattr(calls, "BEAT_SECONDS", 0.05)
    steps = []

    async def on_progress(progress, _total, message):
        steps.append((progress, message))

    tools = server.Tools(repo=[f"--repo={project.root}"], toolchain=[], spending=[])
    async with Client(server.make_server(tools)) as client:
        found = await client.call_tool("diff", {"budget": 200}, progress_callback=on_progress)
    difference = found.structured_content["differences"][0]
    assert ("clamp(" in difference["call"], difference["before"] != difference["after"]) == (True, True)
    assert [number for number, _ in steps] == list(range(1, len(steps) + 1))
    assert steps[0][1].startswith("Starting (")  # before the command has printed anything

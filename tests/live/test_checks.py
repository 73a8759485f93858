"""Check files, run in the real sandbox against servers that the test starts."""

import json

import pytest
from click.testing import CliRunner
from junitparser import JUnitXml

from tests.support.project import dedent
from tests.support.servers import Site
from truegreen.api.healing import check, check_around
from truegreen.cli.app import cli
from truegreen.errors import UsageError
from truegreen.healing.checks import running

SHOP = """
    @check
    def port(probe):
        "The port is open."
        assert probe.tcp().open

    @check(needs=port)
    def page(probe):
        "The front page answers."
        print("this is not a message")
        assert probe.http().status == 200, "no front page"

    @check(needs="page")
    def greeting(probe):
        assert "hello" in probe.http().body
"""


@pytest.fixture
def save(service):
    def write(**files):
        header = "from truegreen.live import check\n"
        service.write({f".truegreen/checks/{name}.py": header + dedent(text) for name, text in files.items()})

    return write


@pytest.fixture
def run(service, site):
    return lambda *name, **settings: check(*name, repo=service.root, targets=[site.url], **settings)


@pytest.fixture
def command(service, site):
    fixed = ["check", "--repo", str(service.root), "--target", site.url, "--settle-time", "0.05"]
    return lambda *arguments: CliRunner().invoke(cli, [*fixed, *map(str, arguments)])


def statuses(report):
    return {result.name: result.status for result in report.results}


def test_the_root_cause_fails_and_what_builds_on_it_is_blocked(save, run, site):
    save(shop=SHOP, basket='@check(needs="shop.greeting")\ndef empty(probe):\n    probe.http()')
    assert run().ok
    site.pages["/"] = (502, {}, "")
    report = run()
    assert list(statuses(report).values()) == ["passed", "failed", "blocked", "blocked"]
    assert report.named["basket.empty"].blocked_by == ("shop.page",)
    assert report.named["shop.page"].evidence == (
        f'http {site.url}: 502\nshop.py:11: assert probe.http().status == 200, "no front page"\nno front page'
    )


def test_a_name_selects_a_check_with_those_that_it_needs(save, run):
    save(
        shop=SHOP,
        _shared="def front(probe):\n    return probe.http()",
        more="""
        from ._shared import front
        from .shop import port
        @check(needs=[port])
        def up(probe):
            front(probe)
        """,
    )
    assert list(run("shop.page").named) == list(run("page").named) == ["shop.port", "shop.page"]
    assert statuses(run("more")) == {"shop.port": "passed", "more.up": "passed"}
    with pytest.raises(UsageError, match=r"Choose from: shop\.port, shop\.page"):
        run("shop.pgae")


def test_a_check_that_shows_nothing_never_passes(save, run, site):
    site.pages["/loop"] = (302, {"Location": "/loop"}, "")
    save(
        weak="""
        @check
        def no_probe(probe):
            assert True
        @check
        def returns(probe):
            return probe.http().status == 500
        @check
        def misspelt(probe):
            assert probe.http().stauts == 200
        @check
        def exits(probe):
            probe.tcp()
            __import__("os")._exit(0)
        @check
        def blind(probe):
            assert probe.http("/loop").status != 500
        @check(needs="nothing")
        def unknown(probe):
            probe.tcp()
        @check(needs="circle")
        def circle(probe):
            probe.tcp()
        @check
        def floods(probe):
            while True:
                probe.dns()
        """,
        syntax="def (",
        empty="",
        lambdas="a = check(lambda p: 1 / 0)\nb = check(lambda p: p.tcp() and None)",
        twice="@check\ndef a(probe):\n    assert False\n@check\ndef a(probe):\n    probe.tcp()",
    )
    said = {name: (result.status, result.evidence) for name, result in run().named.items()}
    expected = {
        "weak.no_probe": ("error", "makes no probe"),
        "weak.returns": ("error", "must assert"),
        "weak.misspelt": ("error", "stauts"),
        "weak.exits": ("error", "ended early"),
        "weak.blind": ("failed", "redirect loop"),
        "weak.unknown": ("error", "no such check"),
        "weak.circle": ("error", "in a circle"),
        "weak.floods": ("error", "100 probes"),
        "syntax": ("error", "SyntaxError"),
        "empty": ("error", "no function with @check"),
        "lambdas": ("error", "defined twice"),
        "twice": ("error", "defined twice"),
    }
    assert said.keys() == expected.keys()
    for name, (status, words) in expected.items():
        assert said[name][0] == status and words in said[name][1], name


def test_a_check_that_hangs_is_stopped_and_the_next_one_runs(save, run):
    save(slow="@check\ndef hangs(p):\n    __import__('time').sleep(600)\n@check\ndef then(p):\n    p.tcp()")
    report = run(test_timeout=4)
    assert statuses(report) == {"slow.hangs": "error", "slow.then": "passed"}
    assert "test_timeout" in report.named["slow.hangs"].message


def test_a_probe_of_a_server_that_was_not_named_is_refused_even_if_the_check_catches_it(save, run, start):
    other = start(Site())
    save(
        nosy=f"""
        @check
        def elsewhere(probe):
            probe.tcp()
            try:
                probe.http("{other.url}")
            except Exception:
                pass
        """
    )
    (result,) = run().results
    assert result.status == "error" and f"127.0.0.1:{other.port} is not a named target" in result.message
    assert other.connections == 0


def test_a_check_has_no_network_keys_or_repository(save, run, site, service, tmp_path, monkeypatch):
    (tmp_path / "id_ed25519").write_text("a stand-in for a key")
    service.write({"app.conf": "x"})
    monkeypatch.setenv("SSH_AUTH_SOCK", str(tmp_path / "agent"))
    save(
        walls=f"""
        import os, socket
        @check
        def hold(probe):
            assert probe.http().status == 200
            assert socket.socket().connect_ex(("127.0.0.1", {site.port})) != 0
            assert not os.path.exists("{tmp_path}/id_ed25519")
            assert not os.path.exists("{service.root}/app.conf")
            assert "SSH_AUTH_SOCK" not in os.environ
        """
    )
    assert run(network=True, pass_env=["SSH_AUTH_SOCK"], mounts=[tmp_path]).ok
    assert site.connections == 1
    assert not run(sandbox="none").ok


def test_a_link_is_not_a_check_file(save, run, service, tmp_path):
    save(shop=SHOP)
    (tmp_path / "private").write_text("x = 1")
    (service.root / ".truegreen/checks/_key.py").symlink_to(tmp_path / "private")
    with pytest.raises(UsageError, match="not a plain file"):
        run()


def test_targets_that_the_repository_ships_need_approval(save, service, site):
    with pytest.raises(UsageError, match="There are no checks"):
        check(repo=service.root)
    save(shop=SHOP)
    with pytest.raises(UsageError, match="--target"):
        check(repo=service.root)
    service.write({"truegreen.toml": f'targets = ["{site.url}"]'})
    with pytest.raises(UsageError, match="truegreen approve check"):
        check(repo=service.root)
    assert site.connections == 0
    assert check(repo=service.root, confirm=lambda *_: True).ok


def test_the_table_json_junit_and_exit_code_agree(save, command, site, tmp_path):
    save(shop=SHOP.replace('"no front page"', "probe.http().body"))
    assert command().exit_code == 0
    site.pages["/"] = (500, {}, "\x1b[2J<oops> password=hunter22")
    table = command("--junit", tmp_path / "out" / "junit.xml")
    assert table.exit_code == 1
    assert "shop.greeting  blocked  blocked by shop.page" in table.stdout
    assert "1 passed, 1 failed, 1 blocked" in table.stdout
    assert "\x1b" not in table.stdout and "hunter22" not in table.stdout
    (suite,) = JUnitXml.fromfile(str(tmp_path / "out" / "junit.xml"))
    assert [[type(result).__name__ for result in case.result] for case in suite] == [
        [],
        ["Failure"],
        ["Skipped"],
    ]
    printed = json.loads(command("--json").stdout)
    assert not printed["ok"] and [one["status"] for one in printed["results"]] == [
        "passed",
        "failed",
        "blocked",
    ]
    save(shop="def (")
    assert command().exit_code == 2


def test_after_a_relapse_it_takes_a_long_streak_to_settle(save, service, site):
    save(shop="@check\ndef up(probe):\n    assert probe.http().status == 200")
    site.pages["/"] = lambda _: (500 if len(site.requests) == 3 else 200, {}, "")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(running, "SETTLE_PAUSE_SECONDS", 0)
        assert check_around("true", repo=service.root, targets=[site.url], settle_time=600).after.ok
    assert len(site.requests) == 3 + running.STREAK_AFTER_RELAPSE


def test_around_reports_what_a_command_changed(save, command, site, tmp_path):
    save(shop=SHOP)
    broken = tmp_path / "broken"
    site.pages["/"] = lambda _: (500 if broken.exists() else 200, {}, "hello")
    harm = command("--around", f"touch {broken}")
    assert harm.exit_code == 1 and "shop.page: passed → failed" in harm.stdout
    assert command("--around", "true").exit_code == 0
    mended = command("--around", f"echo noise; rm {broken}", "--json")
    assert mended.exit_code == 0
    assert json.loads(mended.stdout)["changes"][0] == {
        "name": "shop.page",
        "before": "failed",
        "after": "passed",
    }
    failing = command("--around", "exit 7")
    assert failing.exit_code == 1 and "exited with 7" in failing.stdout
    save(shop="def (")
    assert command("--around", "true").exit_code == 2

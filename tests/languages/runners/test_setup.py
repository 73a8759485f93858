"""The set-up step, against a package server on this machine's loopback."""

import functools
import json
import threading
import zipfile
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.toolchains import outcomes, require
from tests.support.verdicts import outcome
from truegreen.errors import SetupError
from truegreen.languages.results import TestRequest

pytestmark = pytest.mark.slow


@pytest.fixture
def server(tmp_path):
    requests = []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            requests.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=tmp_path)) as running:
        threading.Thread(target=running.serve_forever, daemon=True).start()
        running.url, running.requests = f"http://127.0.0.1:{running.server_port}", requests
        yield running
        running.shutdown()


def test_the_step_has_the_network_once_and_tests_never_do(bench, server, tmp_path):
    require("node")
    (tmp_path / "units.js").write_text("exports.HOUR = 3600;")
    fetch = f"fetch('{server.url}/units.js').then(r => r.text()).then(console.log)"
    setup = f'mkdir -p node_modules dist && node -e "{fetch}" | tee dist/stale.js > node_modules/units.js'
    test = f"""
        const test = require("node:test");
        test("has the dependency", (t) => t.assert.equal(require("units").HOUR, 3600));
        test("has nothing that was built", (t) => t.assert.throws(() => require("./dist/stale.js")));
        test("removes it for this run alone", () => require("fs").rmSync("node_modules/units.js"));
        test("has no network", (t) => t.assert.rejects({fetch}));
    """
    bench.start_over({"package.json": "{}", "a.test.js": test, ".gitignore": "node_modules\n"})
    before = bench.project.write({"node_modules/units.js": "exports.HOUR = 'the user\\'s'"}).fingerprint()
    for _ in range(2):
        with bench.suite(setup=setup) as (suite, tree):
            assert list(outcomes(suite.run(tree, TestRequest(repeat=1))).values()) == ["passed"] * 4
    assert server.requests == ["/units.js"]
    assert bench.project.fingerprint() == before


def test_a_python_environment_that_the_step_makes_is_used(bench, server, tmp_path, python):
    with zipfile.ZipFile(tmp_path / "units.zip", "w") as archive:
        archive.writestr("units.py", "HOUR = 3600\n")
        site = next(python.parents[1].glob("lib/*/site-packages"))
        for path in site.rglob("*"):
            archive.write(path, path.relative_to(site))
    fetch = f"import urllib.request as r; r.urlretrieve('{server.url}/units.zip', '/tmp/units.zip')"
    setup = (
        f'python3 -m venv --without-pip .venv && python3 -c "{fetch}" && '
        "python3 -m zipfile -e /tmp/units.zip .venv/lib/*/site-packages"
    )
    test = "import units\n\n\ndef test_hour():\n    assert units.HOUR == 3600\n"
    with bench.start_over({"test_a.py": test}).suite(setup=setup) as (suite, tree):
        assert outcomes(suite.run(tree)) == {"test_a.py::test_hour": "passed"}


def test_the_step_sees_the_dependencies_of_a_change_and_none_of_its_code(bench):
    require("node")
    test = """
        require("node:test")("one", (t) => {
          t.assert.equal(require("./one.js")(), 1);
          t.assert.deepEqual(require("seen/package.json"), { dependencies: { left: "1" } });
          t.assert.equal(require("seen/one.js")(), 0);
        });
    """
    source = "module.exports = () => {\n  return %d;\n};\n"
    bench.start_over({"package.json": "{}", "one.js": source % 0, "one.test.js": test})
    manifest = json.dumps({"scripts": {"postinstall": "node one.js"}, "dependencies": {"left": "1"}})
    setup = "mkdir -p node_modules/seen && cp package.json one.js node_modules/seen"
    receipt = bench.verify({"package.json": manifest, "one.js": source % 1}, setup=setup)
    assert outcome(receipt) == ("verified",), receipt.reason


def test_a_step_that_fails_shows_its_output(bench):
    bench.start_over({"check.sh": ""})
    with (
        pytest.raises(SetupError, match="ended with code 7:\nno such package"),
        bench.suite(setup="echo no such package; exit 7", test_cmd="true"),
    ):
        pass

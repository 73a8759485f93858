"""Explains why pytest does not start on the project as the user has it, and gives the fix."""

from __future__ import annotations

import re

from truegreen.errors import SetupError
from truegreen.languages.python.outcome import complaint
from truegreen.languages.python.toolchain import Runtime
from truegreen.languages.python.transcript import Transcript

# Well-known plugins, by how their options and settings begin.
_PLUGINS = {
    r"--(no-)?cov": "pytest-cov",
    r"-n|--numprocesses|--dist": "pytest-xdist",
    r"--timeout|timeout": "pytest-timeout",
    r"--reruns": "pytest-rerunfailures",
    r"--asyncio|asyncio_": "pytest-asyncio",
    r"--benchmark": "pytest-benchmark",
    r"--ds|--reuse-db|--no-?migrations|DJANGO_": "pytest-django",
    r"--html": "pytest-html",
    r"--mypy": "pytest-mypy",
    r"--(disable|allow)-socket": "pytest-socket",
    r"--doctest-(plus|rst)": "pytest-doctestplus",
    r"--hypothesis": "hypothesis",
}
_LACKING = re.compile(
    r"unrecognized arguments: (?P<options>.*)|Unknown config option: (?P<setting>.*)"
    r"|Missing required plugins: (?P<plugins>.*)"
    r"|Error importing plugin \"(?P<module>[\w.]+)\": No module named '\4'"
)


def setup_error(transcript: Transcript, runtime: Runtime) -> SetupError | None:
    if transcript.due is not None or transcript.failed or not transcript.done:
        return None
    if lacking := _LACKING.search(transcript.output):
        words = (lacking["options"] or lacking["setting"] or "").split()
        known = [plugin for start, plugin in _PLUGINS.items() if any(re.match(start, word) for word in words)]
        named = re.findall(r"(?:^|, )([\w.-]+)", lacking["plugins"] or lacking["module"] or "")
        command = runtime.install(" ".join(known + named) or "PLUGIN")
        return SetupError(
            f"pytest does not start with the project's configuration: {lacking[0].strip()}",
            f"Install the plugin that is missing, with `{command}`, or take it out of the configuration.",
        )
    if not transcript.started:
        return SetupError(
            f"pytest does not start: {complaint(transcript)}",
            f"Make sure that `{runtime.python} -m pytest` runs in the project's folder.",
        )
    return None

"""A Python package index on the loopback address, with wheels that a test makes up."""

import functools
import threading
import zipfile
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from importlib.metadata import distribution
from pathlib import Path

from tests.support.interpreter import PYTEST


@dataclass
class Index:
    folder: Path
    url: str = ""
    requests: list = field(default_factory=list)

    def publish(self, name, version, files, requires=(), entry_points=""):
        stem = f"{name.replace('-', '_')}-{version}"
        needs = "".join(f"Requires-Dist: {requirement}\n" for requirement in requires)
        metadata = {
            "METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}",
            "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            "entry_points.txt": entry_points,
        }
        files = files | {f"{stem}.dist-info/{file}": text for file, text in metadata.items()}
        record = "".join(f"{path},,\n" for path in [*files, f"{stem}.dist-info/RECORD"])
        (self.folder / name).mkdir(parents=True, exist_ok=True)
        with zipfile.ZipFile(self.folder / name / f"{stem}-py3-none-any.whl", "w") as wheel:
            for path, content in (files | {f"{stem}.dist-info/RECORD": record}).items():
                wheel.writestr(path, content)

    def publish_pytest(self):
        for package in map(distribution, PYTEST):
            code = [file for file in package.files if file.suffix == ".py" and ".." not in file.parts]
            files = {str(file): file.read_binary() for file in code}
            name = package.name.lower()
            self.publish(name, package.version, files, PYTEST[1:] if name == "pytest" else ())


@contextmanager
def serving(folder):
    index = Index(folder)

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            index.requests.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        index.url = f"http://127.0.0.1:{server.server_port}"
        yield index
        server.shutdown()

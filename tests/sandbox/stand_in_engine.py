"""Stands in for Docker's or Podman's client: logs its calls, and does a `run`'s mounts with bubblewrap.

It exercises our side of the conversation. It says nothing about what a real engine makes of the options.
"""

import csv
import json
import os
import sys
from pathlib import Path

here = Path(sys.argv[0]).parent
arguments = sys.argv[1:]
with (here / "calls").open("a") as log:
    print(json.dumps(arguments), file=log)


def run():
    options = ["--unshare-all", "--die-with-parent", "--as-pid-1", "--clearenv", "--dev", "/dev"]
    for folder in ("/usr", "/bin", "/lib", "/lib64"):
        options += ["--ro-bind-try", folder, folder]
    start = arguments.index("--entrypoint=/bin/sh")
    for name, _, value in (argument.partition("=") for argument in arguments[:start]):
        if name == "--tmpfs":
            options += ["--tmpfs", value.partition(":")[0]]
        elif name == "--mount":
            fields = dict(field.partition("=")[::2] for field in next(csv.reader([value])))
            options += ["--ro-bind" if "readonly" in fields else "--bind", fields["source"], fields["target"]]
    options += ["--setenv", "PATH", "/usr/bin:/bin"]
    os.execvp("bwrap", ["bwrap", *options, "/bin/sh", *arguments[start + 2 :]])


match arguments:
    case ["info", *_]:
        print((here / "info").read_text())
    case ["image" | "pull", *_, "missing"]:
        sys.exit("no such image")
    case ["image" | "build", *_]:
        print("sha256:1234")
    case ["run", *_]:
        run()

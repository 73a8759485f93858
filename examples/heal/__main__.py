"""Heals a shop that has three faults, each hidden by the one before: `python -m examples.heal`."""

import argparse
import json
import os
import shlex
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from .script import REPLIES
from .stack import broken_shop, missing_programs

BREAK = "sed s/renewed.pem/last-year.pem/ site.conf > old.conf && mv old.conf site.conf && ./deploy.sh"


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m examples.heal", description=__doc__)
    parser.add_argument("--model", help="a real model in place of the script; you then confirm each deploy")
    model = parser.parse_args().model
    if missing := missing_programs():
        parser.error(f"it needs {', '.join(missing)}: apt install nginx-light openssh-server iproute2")
    with TemporaryDirectory(prefix="heal-") as name, broken_shop(Path(name)) as shop:
        replies = Path(name, "replies.jsonl")
        replies.write_text(shop.fill("".join(json.dumps(reply) + "\n" for reply in REPLIES)))
        environment = os.environ | shop.environment | {"TRUEGREEN_HOME": f"{name}/state"}

        def truegreen(*arguments: str) -> int:
            print(f"\n$ truegreen {shlex.join(arguments)}\n", flush=True)
            command = [sys.executable, "-m", "truegreen", *arguments]
            with subprocess.Popen(command, cwd=shop.repo, env=environment) as process:
                try:
                    return process.wait()
                except KeyboardInterrupt:
                    return process.wait()  # it has the signal too, and is rolling back

        targets = [word for target in shop.targets for word in ("--target", target)]
        chosen = ["--model", model] if model else ["--model", f"replay:{replies}", "--yes"]
        symptom = "The site gives connection refused."
        service = [*targets, "--ssh", "shop", "--deploy", "./deploy.sh"]
        if code := truegreen("heal", symptom, *service, *chosen, "--apply") or truegreen("check"):
            return code
        print("\nLater, someone deploys the expired certificate again. No model is needed to see it.")
        return 0 if truegreen("check", "--around", BREAK) == 1 else 1


if __name__ == "__main__":
    sys.exit(main())

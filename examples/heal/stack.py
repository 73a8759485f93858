"""A broken shop on loopback: nginx with TLS, an application and sshd, all in one folder."""

import os
import shlex
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from .certificates import Authority

HERE = Path(__file__).parent
START_SECONDS = 60

NGINX = """
daemon off;
pid nginx.pid;
events {}
http {
    access_log off;
    proxy_buffering off;
    client_body_temp_path tmp;
    proxy_temp_path tmp;
    fastcgi_temp_path tmp;
    uwsgi_temp_path tmp;
    scgi_temp_path tmp;
    include site.conf;
}
"""
RELOAD = """#!/bin/sh
set -e
@NGINX@ -q -t
master=$(cat nginx.pid)
workers=$(cat "/proc/$master/task/$master/children" || true)
kill -HUP "$master"
for old in $workers; do while [ -e "/proc/$old" ]; do sleep 0.05; done; done
"""
# It takes only the key that is made here, which is deleted with the folder.
SSHD = """
ListenAddress 127.0.0.1:@SSH_PORT@
HostKey "@SERVER@/host_key"
AuthorizedKeysFile "@SERVER@/key.pub"
AuthenticationMethods publickey
PidFile none
StrictModes no
PermitUserRC no
SetEnv "HOME=@SERVER@"
"""
SSH = """
Host shop
    HostName 127.0.0.1
    Port @SSH_PORT@
    IdentityFile "@SERVER@/key"
    IdentityAgent none
    UserKnownHostsFile "@SERVER@/known_hosts"
    StrictHostKeyChecking accept-new
    LogLevel ERROR
"""


@dataclass
class Stack:
    server: Path
    repo: Path
    ports: dict[str, int]

    @property
    def targets(self) -> list[str]:
        return [self.fill("http://127.0.0.1:@HTTP_PORT@"), self.fill("https://127.0.0.1:@HTTPS_PORT@")]

    @property
    def environment(self) -> dict[str, str]:
        """What a user would keep in their own settings."""
        listing = f"ssh -F {shlex.quote(str(self.server / 'ssh_config'))} shop 'cd && ls certs'"
        return {
            "TRUEGREEN_SSH_CONFIG": str(self.server / "ssh_config"),
            "TRUEGREEN_CA_FILE": str(self.server / "certs" / "authority.pem"),
            "TRUEGREEN_LOGS": str(self.server / "error.log"),
            "TRUEGREEN_PROBE_COMMANDS": f'{{certificates = "{listing}"}}',
        }

    def fill(self, text: str) -> str:
        for name, value in {"SERVER": self.server, **self.ports}.items():
            text = text.replace(f"@{name}@", str(value))
        return text


def program(name: str) -> str | None:
    return shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin:/sbin")


def missing_programs() -> list[str]:
    return [name for name in ("nginx", "sshd", "ssh", "ssh-keygen", "ss") if not program(name)]


@contextmanager
def broken_shop(folder: Path) -> Iterator[Stack]:
    stack = Stack(folder / "server", folder / "shop", _free_ports("HTTP", "HTTPS", "OLD", "APP", "SSH"))
    _make_repository(stack)
    nginx = [program("nginx"), "-p", stack.server, "-c", "nginx.conf", "-e", "error.log"]
    _make_server(stack, shlex.join(map(str, nginx)))
    commands = {
        "APP_PORT": [sys.executable, "-I", HERE / "app.py", str(stack.ports["APP_PORT"])],
        "HTTPS_PORT": nginx,
        "SSH_PORT": [program("sshd"), "-D", "-e", "-f", stack.server / "sshd_config"],
    }
    with ExitStack() as running, (folder / "servers.log").open("w") as log:
        for port, command in commands.items():
            # In a session of its own, so that it is still there for the rollback after a Ctrl-C.
            process = subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True)
            running.callback(process.wait)
            running.callback(process.terminate)
            _await(stack.ports[port], process, Path(log.name))
        yield stack


def _make_repository(stack: Stack) -> None:
    shutil.copytree(HERE / "shop", stack.repo)
    for file in stack.repo.iterdir():
        file.write_text(stack.fill(file.read_text()))
    git = [
        "git",
        "-c",
        "user.name=Example",
        "-c",
        "user.email=example@localhost",
        "-c",
        "commit.gpgsign=false",
    ]
    for arguments in (["init", "-q", "-b", "main"], ["add", "."], ["commit", "-q", "-m", "Serve the shop"]):
        subprocess.run([*git, *arguments], cwd=stack.repo, check=True)


def _make_server(stack: Stack, nginx: str) -> None:
    server = stack.server
    (server / "certs").mkdir(parents=True)
    authority = Authority(server / "certs")
    authority.issue("last-year.pem", days_left=-3)
    authority.issue("renewed.pem", days_left=90)
    for key in ("host_key", "key"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", server / key], check=True)
    reload = RELOAD.replace("@NGINX@", nginx)
    for name, text in {"nginx.conf": NGINX, "sshd_config": SSHD, "ssh_config": SSH, "reload": reload}.items():
        (server / name).write_text(stack.fill(text))
    (server / "reload").chmod(0o755)
    shutil.copy(stack.repo / "site.conf", server)
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)  # sshd needs it when root starts it


def _free_ports(*names: str) -> dict[str, int]:
    with ExitStack() as held:
        sockets = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in names]
        return {f"{name}_PORT": one.getsockname()[1] for name, one in zip(names, sockets, strict=True)}


def _await(port: int, process: subprocess.Popen, log: Path) -> None:
    deadline = time.monotonic() + START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        with socket.socket() as connection:
            if connection.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.05)
    raise RuntimeError(f"{process.args[0]} did not start:\n{log.read_text()}")

"""The user's way to their package index: its address, proxy, certificates and credentials.

Only a step that installs is given these. They come from the user's own variables and files, never from a
repository.
"""

from __future__ import annotations

import configparser
import netrc
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import unquote, urlsplit

import platformdirs

from truegreen.languages.external.tools import shown
from truegreen.languages.sandboxed_checkouts import SandboxedCheckouts
from truegreen.sandbox import Completed, Mount

_PASSED = re.compile(
    r"(?i:(pip|uv|npm_config|pnpm_config|yarn|poetry_(http_basic|repositories|certificates))_.+"
    r"|(https?|all|no)_proxy)"
    r"|SSL_CERT_(FILE|DIR)|SSL_CLIENT_CERT|(REQUESTS|CURL)_CA_BUNDLE|NODE_EXTRA_CA_CERTS|GIT_SSL_CA(INFO|PATH)"
    r"|COREPACK_NPM_.+|GO(PROXY|NOPROXY|PRIVATE|SUMDB|NOSUMDB|INSECURE)|CARGO_(HTTP|NET|REGISTRIES)_.+"
)
# These say where to install, or are for publishing. The step has its own folders, and publishes nothing.
_WITHHELD = re.compile(
    r"(?i)\w+?_((local_|global_)?prefix|target|root|user|src|log|cache(_dir|_folder)?|store_dir|global_folder"
    r"|python(_.*)?|system_python|project(_environment)?|working_dir(ectory)?|tool_.*|publish_.*|env_file"
    r"|require_virtualenv|frozen|locked|omit|production|global|userconfig|globalconfig|config_file)"
)
# uv reads none of pip's settings.
_PIP_AS_UV = {
    "PIP_INDEX_URL": "UV_INDEX_URL",
    "PIP_EXTRA_INDEX_URL": "UV_EXTRA_INDEX_URL",
    "PIP_TRUSTED_HOST": "UV_INSECURE_HOST",
    "PIP_CERT": "SSL_CERT_FILE",
    "PIP_CLIENT_CERT": "SSL_CLIENT_CERT",
    "PIP_PROXY": "ALL_PROXY",
}
_HOLDS_PATHS = re.compile(r"(?i)cert|cafile|ca_?(bundle|info|path|file)|find.links|index|constraint|nodedir")
_SECRET = re.compile(
    r"""(?i)://[^/:\s]*:([^/\s]{6,})@"""
    r"""|(?:token|password|secret|_auth|_ident)["']?\s*[= ]\s*["']?([^\s"']{6,})"""
)
_CONFIGURATION = Path("/opt/truegreen/configuration")


@dataclass(frozen=True)
class Access:
    env: Mapping[str, str]
    mounts: tuple[Mount, ...]
    secrets: frozenset[str] = field(default=frozenset(), repr=False)

    def masked(self, done: Completed) -> Completed:
        """Remove the user's passwords and tokens from what a step printed."""
        for secret in sorted(self.secrets, key=len, reverse=True):
            done = replace(done, output=done.output.replace(secret, "[hidden]"))
        return done


def index_access(checkouts: SandboxedCheckouts) -> Access:
    env = _pip_files() | {
        name: value
        for name, value in os.environ.items()
        if value and _PASSED.fullmatch(name) and not _WITHHELD.fullmatch(name)
    }
    files = dict(_tool_files())
    texts = list(map(_text, files.values()))
    env = _for_uv(env, has_own_index="UV_CONFIG_FILE" in files and "index" in _text(files["UV_CONFIG_FILE"]))
    # The user's own files may take a token from a variable.
    env |= {name: os.environ[name] for name in re.findall(r"\$\{(\w+)", "".join(texts)) if name in os.environ}
    env |= {
        name: value for name in checkouts.settings.pass_env if (value := checkouts.settings.variable(name))
    }
    if logins := _logins([*env.values(), *texts]):
        files["NETRC"] = checkouts.new_folder("logins") / ".netrc"
        files["NETRC"].write_text(logins)
    lines = [*(f"{name}={value}" for name, value in env.items()), *"\n".join(texts).splitlines()]
    mounts = shown(
        dict.fromkeys(path for line in lines if _HOLDS_PATHS.search(line) for path in _paths(line))
    )
    for variable, path in files.items():
        mounts.append(Mount(path, _CONFIGURATION / variable.lower() / path.name))
        env[variable] = str(mounts[-1].target)
    secrets = frozenset("".join(found) for line in (*lines, logins) for found in _SECRET.findall(line))
    return Access(env, tuple(mounts), secrets)


def _pip_files() -> dict[str, str]:
    """pip's configuration files, as the variables that mean the same."""
    shared = os.environ.get("XDG_CONFIG_DIRS", "/etc/xdg").split(":")
    files = [
        *(Path(folder, "pip", "pip.conf") for folder in shared),
        Path("/etc/pip.conf"),
        Path.home() / ".pip" / "pip.conf",
        platformdirs.user_config_path("pip") / "pip.conf",
    ]
    named = os.environ.get("PIP_CONFIG_FILE")
    parser = configparser.RawConfigParser(strict=False)
    for file in [] if named == os.devnull else [*files, Path(named or os.devnull)]:
        with suppress(configparser.Error, UnicodeError):
            parser.read(file)
    settings = {
        f"PIP_{key.upper().replace('-', '_')}": " ".join(value.split())
        for section in ("global", "install")
        if parser.has_section(section)
        for key, value in parser.items(section)
    }
    return {name: value for name, value in settings.items() if not _WITHHELD.fullmatch(name)}


def _tool_files() -> Iterator[tuple[str, Path]]:
    """Configuration files, each with the variable by which its tool is told where it is."""
    usual = {
        "UV_CONFIG_FILE": [platformdirs.user_config_path("uv") / "uv.toml", Path("/etc/uv/uv.toml")],
        "NPM_CONFIG_USERCONFIG": [Path.home() / ".npmrc"],
    }
    for variable, paths in usual.items():
        named = os.environ.get(variable) or os.environ.get(variable.lower())
        if found := next(filter(os.path.isfile, [Path(named)] if named else paths), None):
            yield variable, found.absolute()


def _for_uv(env: dict[str, str], has_own_index: bool) -> dict[str, str]:
    has_own_index = has_own_index or any(re.fullmatch(r"UV_\w*INDEX(_URL)?", name) for name in env)
    translated = {
        ours: env[pips]
        for pips, ours in _PIP_AS_UV.items()
        if pips in env and not (has_own_index and "INDEX" in pips)
    }
    if "UV_EXTRA_INDEX_URL" in translated:
        translated["UV_INDEX_STRATEGY"] = "unsafe-best-match"  # which is how pip treats several indexes
    links = [link for link in env.get("PIP_FIND_LINKS", "").split() if "://" in link or os.path.exists(link)]
    translated |= {"UV_FIND_LINKS": ",".join(links)} if links else {}
    return translated | env


def _logins(texts: Iterable[str]) -> str:
    """The entries of the user's .netrc for the hosts that their settings name, and no others."""
    hosts = {urlsplit(url).hostname for text in texts for url in re.findall(r"https?://[\w.:@%-]+", text)}
    try:
        known = netrc.netrc(os.environ.get("NETRC") or Path.home() / ".netrc").hosts
    except (OSError, netrc.NetrcParseError):
        return ""
    return "".join(
        f"machine {host} login {login} password {password}\n"
        for host, (login, _, password) in known.items()
        if host in hosts
    )


def _paths(line: str) -> Iterator[Path]:
    for word in re.split(r"""[\s,="'\[\]]+""", line):
        path = Path(unquote(word.removeprefix("file://")))
        # An index on disk keeps its files beside the `simple` folder that links to them.
        path = path.parent if path.name == "simple" and not Path.home().is_relative_to(path.parent) else path
        if path.is_absolute() and not word.startswith("//") and not Path.home().is_relative_to(path):
            yield path


def _text(path: Path) -> str:
    return path.read_text(errors="replace")

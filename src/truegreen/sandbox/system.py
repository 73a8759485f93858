"""What a command sees of the host's own files. Listing what is safe also holds when truegreen is root."""

from __future__ import annotations

import glob
import os
from pathlib import Path

from truegreen.sandbox.base import Mount
from truegreen.sandbox.script import HOME, USER

HOSTNAME = "sandbox"

_PROGRAMS = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/sys/devices/system/cpu")
# Under /etc. Certificates, but not the private keys beside them; no registry or proxy settings, which hold tokens.
_SETTINGS = """
    alternatives ld.so.cache ld.so.conf ld.so.conf.d ld-musl-*.path
    localtime timezone locale.alias os-release debian_version mime.types protocols services
    ssl/certs ssl/cert.pem ssl/openssl.cnf ssl/ca-bundle.pem ca-certificates/extracted crypto-policies
    pki/ca-trust pki/tls/certs pki/tls/cert.pem pki/tls/openssl.cnf
    fonts java java-* python3.* maven/m2.conf maven/logging
""".split()  # noqa: SIM905
_NETWORK_SETTINGS = ("resolv.conf", "hosts", "gai.conf")


def program_folders() -> list[Mount]:
    return [Mount(Path(name), Path(name)) for name in _PROGRAMS if os.path.exists(name)]


def settings(network: bool) -> list[Path]:
    patterns = [*_SETTINGS, *(_NETWORK_SETTINGS if network else ())]
    found = (Path(name) for pattern in patterns for name in sorted(glob.glob(f"/etc/{pattern}")))
    return [path for path in found if os.access(path, os.R_OK)]


def accounts() -> dict[Path, bytes]:
    """The user has a name and a home, and the machine's other users do not show."""
    uid, gid = os.getuid(), os.getgid()
    users = {0: "root:x:0:0::/root:/bin/sh", 65534: "nobody:x:65534:65534::/:/bin/false"}
    groups = {0: "root:x:0:", 65534: "nogroup:x:65534:"}
    own_user, own_group = f"{USER}:x:{uid}:{gid}::{HOME}:/bin/sh", f"{USER}:x:{gid}:"
    return {
        Path("/etc/passwd"): "\n".join([own_user, *users.values(), ""]).encode(),
        Path("/etc/group"): "\n".join([own_group, *groups.values(), ""]).encode(),
    }


def name_service(hosts: bytes) -> dict[Path, bytes]:
    """Lookups that need no socket of the host's, such as systemd's or nscd's."""
    loopback = f"127.0.0.1 localhost\n::1 localhost ip6-localhost\n127.0.0.1 {HOSTNAME}\n".encode()
    return {
        Path("/etc/hosts"): loopback + hosts,
        Path("/etc/host.conf"): b"multi on\n",
        Path("/etc/nsswitch.conf"): b"passwd: files\ngroup: files\nhosts: files dns\n",
    }

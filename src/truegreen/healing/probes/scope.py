"""Limits probes to the addresses that the user named."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import httpx

from truegreen.errors import UsageError
from truegreen.live.probes import ProbeRefusedError

_PORTS = {"https": 443, "http": 80}


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


class Scope:
    def __init__(self, targets: Sequence[str]) -> None:
        try:
            self._urls = [url for target in targets for url in _meanings(target)]
        except ProbeRefusedError as error:
            raise UsageError(
                f"A target is wrong: {error}", "Give a URL, host:port, or a host for its ports 443 and 80."
            ) from None
        self._addresses = list(dict.fromkeys(map(address_of, self._urls)))

    def url(self, text: str) -> httpx.URL:
        """Parse a URL, and refuse it unless it is on a target. A path, or nothing, means the first target."""
        if not text or text.startswith("/"):
            return self.admit(join(self._first(), text))
        return self.admit(_meanings(text)[0])

    def address(self, text: str, *, secure: bool = False) -> Address:
        https = [url for url in self._urls if url.scheme == "https"]
        return address_of(https[0] if https and secure and not text else self.url(text))

    def host(self, name: str) -> str:
        host = address_of(_meanings(name)[0] if name else self._first()).host
        if all(host != address.host for address in self._addresses):
            raise self._refusal(host)
        return host

    def admit(self, url: httpx.URL) -> httpx.URL:
        if address_of(url) not in self._addresses:
            raise self._refusal(str(address_of(url)))
        return url

    def _first(self) -> httpx.URL:
        if not self._urls:
            raise ProbeRefusedError("No target is named. The user can name one with --target.")
        return self._urls[0]

    def _refusal(self, asked: str) -> ProbeRefusedError:
        named = ", ".join(map(str, self._addresses)) or "none"
        return ProbeRefusedError(
            f"{asked} is not a named target (those are: {named}). The user can add it with --target."
        )


def address_of(url: httpx.URL) -> Address:
    return Address(url.raw_host.decode().lower(), _PORTS[url.scheme] if url.port is None else url.port)


def join(base: httpx.URL | None, text: str) -> httpx.URL:
    """Parse a URL with the request's own parser, so that the scope and the request cannot disagree."""
    try:
        url = base.join(text) if base else httpx.URL(text)
        has_host = bool(url.host)
    except (httpx.InvalidURL, ValueError) as error:
        raise ProbeRefusedError(f"{text!r} is not an address: {error}.") from None
    if url.userinfo:
        raise ProbeRefusedError("An address cannot hold a user or a password; a declared command can.")
    if url.scheme not in _PORTS or not has_host or b"%" in url.raw_host:
        raise ProbeRefusedError(f"{text!r} is not an http or https address.")
    if not 0 < address_of(url).port < 1 << 16:
        raise ProbeRefusedError(f"{text!r} has a port that is not between 1 and 65535.")
    return url


def _meanings(text: str) -> list[httpx.URL]:
    if "://" in text:
        return [join(None, text)]
    plain, secure = join(None, f"http://{text}"), join(None, f"https://{text}")
    if address_of(plain) != address_of(secure):
        return [secure, plain]
    return [secure if address_of(secure).port == _PORTS["https"] else plain]

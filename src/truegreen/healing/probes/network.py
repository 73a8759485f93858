"""Makes the DNS, TCP and TLS probes."""

from __future__ import annotations

import ipaddress
import socket
import ssl
import time
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from truegreen.errors import UsageError
from truegreen.healing.probes.scope import Address
from truegreen.live.observations import Dns, Tcp, Tls
from truegreen.settings import Settings

if TYPE_CHECKING:
    from cryptography import x509

_FAMILIES = {"A": socket.AF_INET, "AAAA": socket.AF_INET6}
_DAY = 86_400


class Network:
    """Probes over the network. Each method raises OSError if it can observe nothing."""

    def __init__(self, settings: Settings) -> None:
        self._ca_file = settings.ca_file
        self._resolver = _server(settings.resolver) if settings.resolver else None

    @cached_property
    def trust(self) -> ssl.SSLContext:
        try:
            return ssl.create_default_context(cafile=self._ca_file)
        except OSError as error:
            raise UsageError(
                f"Cannot use {self._ca_file}: {explain(error)}.",
                "Set `ca_file` to a file of PEM certificates.",
            ) from None

    def dns(self, host: str, kind: str, timeout: float) -> Dns:
        if version := _ip_version(host):
            records = [host] * (kind == ("A" if version == 4 else "AAAA"))
        elif kind in _FAMILIES and not self._resolver:
            records = _system_addresses(host, _FAMILIES[kind])
        else:
            records = self._query(host, kind, timeout)
        return Dns(subject=f"{host} {kind}", records=tuple(sorted(records)))

    def tcp(self, address: Address, timeout: float) -> Tcp:
        candidates = self.locate(address.host, timeout)
        try:
            _connect(candidates, address.port, timeout).close()
        except OSError as error:
            return Tcp(subject=str(address), problem=explain(error))
        return Tcp(subject=str(address), open=True)

    def tls(self, address: Address, timeout: float) -> Tls:
        try:
            return replace(self._handshake(address, self.trust, timeout), valid=True)
        except ssl.SSLCertVerificationError as error:
            # `ssl` withholds a certificate that fails, so connect again without verification to read it.
            trusting = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            trusting.check_hostname, trusting.verify_mode = False, ssl.CERT_NONE
            return replace(self._handshake(address, trusting, timeout), problem=explain(error))

    def locate(self, host: str, timeout: float) -> list[str]:
        if _ip_version(host):
            return [host]
        if self._resolver:
            found = self._query(host, "A", timeout) or self._query(host, "AAAA", timeout)
        else:
            found = _system_addresses(host, socket.AF_UNSPEC)
        if not found:
            raise OSError(f"the name {host} has no address")
        return found

    def _handshake(self, address: Address, context: ssl.SSLContext, timeout: float) -> Tls:
        from cryptography import x509

        plain = _connect(self.locate(address.host, timeout), address.port, timeout)
        with plain, context.wrap_socket(plain, server_hostname=address.host) as secured:
            encoded, protocol = secured.getpeercert(binary_form=True), secured.version()
        try:
            certificate = x509.load_der_x509_certificate(encoded or b"")
            names = _names(certificate)
        except ValueError as error:
            raise OSError(f"the certificate cannot be read: {error}") from None
        return Tls(
            subject=str(address),
            name_matches=any(_covers(name, address.host) for name in names),
            days_left=(certificate.not_valid_after_utc.timestamp() - time.time()) / _DAY,
            names=names,
            issuer=certificate.issuer.rfc4514_string(),
            protocol=protocol or "",
        )

    def _query(self, host: str, kind: str, timeout: float) -> list[str]:
        import dns.exception
        import dns.resolver

        try:
            resolver = dns.resolver.Resolver(configure=not self._resolver)
            if self._resolver:
                resolver.port, resolver.nameservers = self._resolver.port, [self._resolver.host]
            answer = resolver.resolve(host, kind, lifetime=timeout, search=False)
        except (dns.resolver.NXDOMAIN, dns.resolver.NoAnswer):
            return []
        except dns.exception.Timeout:
            raise OSError("the resolver did not answer") from None
        except dns.exception.DNSException as error:
            raise OSError(str(error)) from None
        return [record.to_text() for record in answer]


def explain(error: BaseException) -> str:
    """Describe an error by its innermost cause, in the system's words."""
    while cause := error.__cause__ or (None if isinstance(error, OSError) else error.__context__):
        error = cause
    if isinstance(error, ssl.SSLCertVerificationError):
        return error.verify_message.rstrip(".")
    if isinstance(error, ssl.SSLError):
        return f"TLS failed: {(error.reason or 'unknown').lower().replace('_', ' ')}"
    if isinstance(error, TimeoutError):
        return "timed out"
    return error.strerror.lower() if isinstance(error, OSError) and error.strerror else str(error)


def _connect(candidates: list[str], port: int, timeout: float) -> socket.socket:
    share = timeout / len(candidates)
    for candidate in candidates[:-1]:
        with suppress(OSError):
            return socket.create_connection((candidate, port), share)
    return socket.create_connection((candidates[-1], port), share)


def _system_addresses(host: str, family: int) -> list[str]:
    """Resolve a name as other programs here do, /etc/hosts included."""
    try:
        found = socket.getaddrinfo(host, None, family, socket.SOCK_STREAM)
    except UnicodeError:
        return []
    except socket.gaierror as error:
        if error.errno in (socket.EAI_AGAIN, socket.EAI_FAIL):
            raise
        return []
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))


def _ip_version(host: str) -> int | None:
    try:
        return ipaddress.ip_address(host).version
    except ValueError:
        return None


def _server(text: str) -> Address:
    host, _, port = (text, "", "53") if _ip_version(text) else text.rpartition(":")
    if not (_ip_version(host.strip("[]")) and port.isdecimal() and int(port) < 1 << 16):
        raise UsageError(f"`resolver` cannot be {text!r}.", "Give an IP address, with or without a port.")
    return Address(host.strip("[]"), int(port))


def _names(certificate: x509.Certificate) -> tuple[str, ...]:
    from cryptography import x509

    try:
        names = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    except x509.ExtensionNotFound:
        return ()
    return (*names.get_values_for_type(x509.DNSName), *map(str, names.get_values_for_type(x509.IPAddress)))


def _covers(name: str, host: str) -> bool:
    return name.lower() == host or (not _ip_version(host) and name.lower() == f"*.{host.partition('.')[2]}")

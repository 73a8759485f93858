"""Makes the HTTP probe. It follows redirects itself, so that each hop is held to the named targets."""

from __future__ import annotations

import ssl
import time
from contextlib import closing, suppress
from dataclasses import replace

import httpx

from truegreen.healing.probes.network import Network, explain
from truegreen.healing.probes.scope import Scope, address_of, join
from truegreen.live.observations import Http
from truegreen.live.probes import ProbeRefusedError

MAX_REDIRECTS = 20
MAX_BODY_BYTES = 512 << 10
_REDIRECTS = (301, 302, 303, 307, 308)


def get(network: Network, scope: Scope, url: httpx.URL, follow: bool, timeout: float) -> Http:
    deadline = time.monotonic() + timeout
    seen = Http(subject=str(url), url=str(url))
    visited = [url]
    try:
        while True:
            seen = _answered(seen, network, url, deadline)
            if not (follow and seen.status in _REDIRECTS and "location" in seen.headers):
                return seen
            url = join(url, seen.headers["location"])
            seen = replace(seen, redirects=(*seen.redirects, str(url)))
            if url in visited or len(visited) > MAX_REDIRECTS:
                return replace(seen, error=f"redirect loop: {' -> '.join(map(str, [*visited, url]))}")
            visited.append(scope.admit(url))
    except ProbeRefusedError as refusal:
        return replace(seen, error=f"a redirect was not followed: {refusal}")
    except (OSError, httpx.HTTPError) as error:
        where = f", after a redirect to {url}" if seen.redirects else ""
        return Http(
            subject=seen.subject, url=str(url), redirects=seen.redirects, error=explain(error) + where
        )


def _answered(seen: Http, network: Network, url: httpx.URL, deadline: float) -> Http:
    # A bare transport has no proxy, cookies or .netrc, and never follows a redirect.
    with (
        httpx.HTTPTransport(verify=url.scheme == "https" and network.trust) as transport,
        closing(_send(transport, network, url, deadline)) as response,
    ):
        body = b""
        for chunk in response.iter_bytes():
            body += chunk
            if len(body) >= MAX_BODY_BYTES:
                break
            _left(deadline)
    text = _decoded(body[:MAX_BODY_BYTES], response.charset_encoding)
    return replace(seen, status=response.status_code, url=str(url), headers=dict(response.headers), body=text)


def _send(
    transport: httpx.HTTPTransport, network: Network, url: httpx.URL, deadline: float
) -> httpx.Response:
    host = address_of(url).host
    *others, last = network.locate(host, _left(deadline))

    def send(candidate: str) -> httpx.Response:
        left = _left(deadline)
        timeouts = httpx.Timeout(left, connect=left / (len(others) + 1)).as_dict()
        request = httpx.Request(
            "GET",
            url.copy_with(host=candidate),
            headers={"Host": url.netloc.decode(), "User-Agent": "truegreen", "Accept": "*/*"},
            extensions={"sni_hostname": host, "timeout": timeouts},
        )
        return transport.handle_request(request)

    for candidate in others:
        try:
            return send(candidate)
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            if _is_tls(error):
                raise
    return send(last)


def _is_tls(error: BaseException | None) -> bool:
    """A server that answers with a bad certificate has been reached: its other addresses are not tried."""
    return error is not None and (
        isinstance(error, ssl.SSLError) or _is_tls(error.__cause__ or error.__context__)
    )


def _left(deadline: float) -> float:
    if (left := deadline - time.monotonic()) <= 0:
        raise TimeoutError
    return left


def _decoded(body: bytes, charset: str | None) -> str:
    with suppress(LookupError, ValueError):
        return body.decode(charset or "utf-8", errors="replace")
    return body.decode(errors="replace")

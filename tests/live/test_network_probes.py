import gzip
import socket
import time

import pytest

from tests.support.servers import Resolver, Site, idle_port
from truegreen.errors import UsageError
from truegreen.healing.probes.scope import Scope
from truegreen.healing.probes.web import MAX_BODY_BYTES
from truegreen.live import ProbeRefusedError


def redirect(to):
    return (302, {"Location": to}, "")


def test_tcp_tells_an_open_port_from_a_closed_one(site, probes):
    with idle_port() as port:
        probe = probes(site.url, f"127.0.0.1:{port}")
        assert probe.tcp().open
        closed = probe.tcp(f"127.0.0.1:{port}")
        assert (closed.open, closed.problem, closed.error) == (False, "connection refused", "")
        assert probe.http(f"127.0.0.1:{port}").error == "connection refused"


def test_http_gives_the_status_chain_headers_body_and_latency(site, probes):
    site.pages |= {"/old": redirect("new"), "/new": redirect(f"{site.url}/")}
    page = probes(site.url).http("/old")
    assert (page.status, page.body, page.headers["content-length"]) == (200, "hello", "5")
    assert page.redirects == (f"{site.url}/new", f"{site.url}/") and page.url == f"{site.url}/"
    assert page.seconds > 0
    assert str(probes(site.url).http("/old", follow=False)) == f"http {site.url}/old: 302 to new"


def test_a_redirect_loop_is_named(site, probes):
    site.pages |= {"/a": redirect("/b"), "/b": redirect("/a")}
    assert probes(site.url).http("/a").error == f"redirect loop: {site.url}/a -> {site.url}/b -> {site.url}/a"
    site.pages["/on"] = lambda request: redirect(f"/on?{len(site.requests)}")
    assert probes(site.url).http("/on").error.startswith("redirect loop")


@pytest.mark.parametrize(
    ("headers", "body", "text"),
    [
        ({"Content-Type": "text/plain; charset=latin-1"}, b"caf\xe9", "café"),
        ({"Content-Type": "text/plain; charset=nonsense"}, "café".encode(), "café"),
        ({"Content-Encoding": "gzip"}, gzip.compress(b"packed"), "packed"),
        ({}, b"x" * (MAX_BODY_BYTES * 4), "x" * MAX_BODY_BYTES),
    ],
    ids=["latin-1", "unknown charset", "gzip", "huge"],
)
def test_bodies_are_decoded_and_bounded(site, probes, headers, body, text):
    site.pages["/"] = (200, headers, body)
    assert probes(site.url).http().body == text


@pytest.mark.parametrize("start_of_answer", [b"HTTP/1.1 200 OK\r\nX: ", b"HTTP/1.1 200 OK\r\n\r\n"])
def test_a_server_that_drips_times_out(site, probes, start_of_answer):
    def drip(request):
        request.wfile.write(start_of_answer)
        for _ in range(200):
            request.wfile.write(b"x")
            time.sleep(0.05)

    site.pages["/"] = drip
    assert probes(site.url).http(timeout=0.2).error == "timed out"


def test_an_answer_that_is_not_http_is_an_observation(site, probes):
    site.pages["/"] = lambda request: request.wfile.write(b"SSH-2.0-x\r\n\r\n") and None
    page = probes(site.url).http()
    assert page.error and page.status == 0


@pytest.mark.parametrize(
    ("days", "name", "problem", "matches"),
    [
        (30, "shop.test", "", True),
        (30, "*.shop.test", "Hostname mismatch", False),
        (-3, "shop.test", "certificate has expired", True),
        (30, "other.test", "Hostname mismatch", False),
    ],
)
def test_tls_reports_the_name_and_the_days_left(start, probes, authority, days, name, problem, matches):
    site = start(Site(certificate=authority.issue("site.pem", days, name)))
    resolver = start(Resolver({("shop.test", "A"): ["127.0.0.1"]}))
    probe = probes(f"https://shop.test:{site.port}", ca_file=authority.file, resolver=resolver.address)
    tls = probe.tls()
    assert (tls.valid, tls.name_matches, tls.names, round(tls.days_left)) == (
        not problem,
        matches,
        (name,),
        days,
    )
    assert tls.problem.startswith(problem) and tls.issuer == "CN=Example authority"
    assert probe.http().error == tls.problem
    assert [request.headers["Host"] for request in site.requests] == [f"shop.test:{site.port}"] * tls.valid


def test_tls_needs_a_trusted_chain_and_a_server_that_speaks_it(start, site, probes, authority):
    secure = start(Site(certificate=authority.issue("site.pem", 30)))
    tls = probes(site.url, secure.url).tls()
    assert (tls.valid, tls.name_matches, tls.problem) == (
        False,
        True,
        "unable to get local issuer certificate",
    )
    assert probes(site.url).tls().error
    with pytest.raises(UsageError, match="ca_file"):
        probes(secure.url, ca_file=authority.file.with_name("missing")).tls()


def test_dns_asks_only_about_named_hosts(start, probes):
    resolver = start(Resolver({("shop.test", "A"): ["127.0.0.1"], ("shop.test", "TXT"): ["hello"]}))
    probe = probes("shop.test", "gone.test", resolver=resolver.address)
    assert probe.dns().records == ("127.0.0.1",)
    assert probe.dns(kind="TXT").records == ('"hello"',)
    assert probe.dns(kind="MX").records == probe.dns("gone.test").records == ()
    assert probe.tcp("gone.test").error == "the name gone.test has no address"
    with pytest.raises(ProbeRefusedError, match="not a named target"):
        probe.dns("data.shop.test")
    assert set(resolver.asked) == {"shop.test", "gone.test"}


def test_a_silent_resolver_is_not_taken_for_an_empty_answer(probes):
    with idle_port(socket.SOCK_DGRAM) as port:
        assert probes("shop.test", resolver=f"127.0.0.1:{port}").dns(timeout=0.2).error


def test_a_loopback_server_that_was_not_named_is_never_reached(start, site, probes, monkeypatch):
    other = start(Site())
    monkeypatch.setenv("HTTP_PROXY", other.url)
    probe = probes(site.url)
    spellings = [
        other.url,
        f"127.0.0.1:{other.port}",
        f"//127.0.0.1:{other.port}/",
        f"http://localhost:{other.port}",
        f"{site.url}@127.0.0.1:{other.port}/",
        f"{other.url}#@127.0.0.1:{site.port}",
    ]
    for spelling in spellings:
        for look in (probe.http, probe.tcp, probe.tls):
            with pytest.raises(ProbeRefusedError):
                look(spelling)
    site.pages["/away"] = redirect(other.url)
    page = probe.http("/away")
    assert f"127.0.0.1:{other.port} is not a named target" in page.error
    assert page.redirects == (other.url,)
    assert other.connections == 0
    assert probes(site.url, other.url).http("/away").status == 200


@pytest.mark.parametrize(
    ("target", "asked", "admitted"),
    [
        ("shop.test", "http://shop.test/a", True),
        ("shop.test", "https://SHOP.test:443", True),
        ("shop.test", "shop.test:8080", False),
        ("https://shop.test/health", "http://shop.test", False),
        ("https://shop.test", "https://shop.test.other.test", False),
        ("https://shop.test", "https://shop.test:0", False),
        ("https://shop.test", "ftp://shop.test:443", False),
        ("shop.test:80", "http://shop.test", True),
        ("shop.test:443", "https://shop.test", True),
        ("[::1]:8080", "http://[::1]:8080/", True),
        ("https://bücher.test", "https://xn--bcher-kva.test", True),
    ],
)
def test_a_target_names_a_host_and_a_port(target, asked, admitted):
    try:
        assert Scope([target]).url(asked) and admitted
    except ProbeRefusedError:
        assert not admitted


@pytest.mark.parametrize(
    "target", ["", "a b", "ftp://shop.test", "shop.test:99999", "shop.test:x", "me:pw@shop.test"]
)
def test_a_bad_target_is_a_usage_error(target):
    with pytest.raises(UsageError, match="A target is wrong"):
        Scope([target])


@pytest.mark.parametrize("arguments", [{"timeout": 0}, {"timeout": 1e9}, {"url": 5}, {"follow": "perhaps"}])
def test_bad_arguments_are_refused(site, probes, arguments):
    with pytest.raises(ProbeRefusedError, match=f"Bad arguments for http: {next(iter(arguments))}"):
        probes(site.url).http(**arguments)

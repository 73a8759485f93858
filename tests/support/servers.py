"""Small real servers on loopback for the probes: HTTP, TLS and DNS."""

import socket
import socketserver
import ssl
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import dns.message
import dns.rcode
import dns.rdatatype
import dns.rrset


class Site(ThreadingHTTPServer):
    """`pages` maps a path to (status, headers, body), or to a function that answers by itself."""

    def __init__(self, pages=None, certificate=None):
        super().__init__(("127.0.0.1", 0), _Page)
        self.pages = {"/": (200, {}, "hello")} if pages is None else pages
        self.requests = []
        self.connections = 0
        self.port = self.server_address[1]
        self.url = f"{'https' if certificate else 'http'}://127.0.0.1:{self.port}"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)

    def server_bind(self):
        # Not HTTPServer's, which looks its own name up.
        socketserver.TCPServer.server_bind(self)

    def verify_request(self, request, client_address):
        self.connections += 1
        return True

    def handle_error(self, request, client_address):
        """Probes hang up early on purpose."""


class _Page(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self)
        page = self.server.pages.get(self.path.partition("?")[0], (404, {}, "no such page"))
        if callable(page) and not (page := page(self)):
            return
        status, headers, body = page
        body = body if isinstance(body, bytes) else body.encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def do_HEAD(self):
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


class Resolver(socketserver.UDPServer):
    """`records` maps (name, kind) to a list of records."""

    def __init__(self, records):
        super().__init__(("127.0.0.1", 0), _Query)
        self.records = records
        self.asked = []
        self.address = f"127.0.0.1:{self.server_address[1]}"


class _Query(socketserver.BaseRequestHandler):
    def handle(self):
        data, connection = self.request
        query = dns.message.from_wire(data)
        question = query.question[0]
        name, kind = question.name.to_text(omit_final_dot=True), dns.rdatatype.to_text(question.rdtype)
        self.server.asked.append(name)
        response = dns.message.make_response(query)
        if found := self.server.records.get((name, kind)):
            response.answer.append(dns.rrset.from_text(question.name, 60, "IN", kind, *found))
        elif all(name != known for known, _ in self.server.records):
            response.set_rcode(dns.rcode.NXDOMAIN)
        connection.sendto(response.to_wire(), self.client_address)


@contextmanager
def serving(server):
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    with server:
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def idle_port(kind=socket.SOCK_STREAM):
    """A port that is ours, and that nothing answers on."""
    with socket.socket(type=kind) as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]

"""The shop's application: `python app.py PORT`."""

import sys
from wsgiref.simple_server import make_server


def shop(environ, start_response):
    start_response("200 OK", [("Content-Type", "text/html")])
    return [b"<h1>The shop is open</h1>"]


if __name__ == "__main__":
    make_server("127.0.0.1", int(sys.argv[1]), shop).serve_forever()

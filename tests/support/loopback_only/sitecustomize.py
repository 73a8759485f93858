"""On PYTHONPATH, keeps another project's program on the loopback address, and says when it tried to leave."""

import sys

_LOOPBACK = ("127.0.0.1", "::1", "localhost")


def _check(event, arguments):
    if event in ("socket.connect", "socket.bind", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    else:
        return
    if host not in _LOOPBACK:
        print(f"LEFT LOOPBACK: {event} {host!r}", file=sys.stderr, flush=True)
        raise PermissionError(f"{host!r} is not the loopback address")


sys.addaudithook(_check)

"""The datagrams that arrive at a `udp://` or `rtp://` address."""

import errno
import ipaddress
import queue
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from urllib.parse import parse_qsl, urlsplit

from uie_unfold.errors import UserError, explain

_BUFFER = 8 << 20  # bytes, if the system allows it: a key frame comes as one burst
_MOST_HELD = 3000  # datagrams; a decoder that can't keep up loses them, and does not fall behind
_POLL = 0.1  # seconds


def bound(address: str) -> socket.socket:
    """As FFmpeg reads such a URL: the host may be this machine's, a group's or the sender's."""
    try:
        url = urlsplit(address)
        local = dict(parse_qsl(url.query)).get("localaddr")
        if not url.port:
            raise ValueError
        family, *_, place = socket.getaddrinfo(
            url.hostname or "0.0.0.0", url.port, type=socket.SOCK_DGRAM
        )[0]
    except (ValueError, OSError) as error:
        raise UserError("needs an address and a port, as in udp://0.0.0.0:5600.") from error
    host, listener = str(place[0]), socket.socket(family, socket.SOCK_DGRAM)
    try:
        with suppress(OSError):  # macOS refuses more than it allows
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _BUFFER)
        if family == socket.AF_INET and ipaddress.ip_address(host).is_multicast:
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            group = socket.inet_aton(host) + socket.inet_aton(local or "0.0.0.0")
            listener.setsockopt(socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, group)
            host = local = ""
        try:
            listener.bind((local or host, url.port))
        except OSError as error:
            if local or error.errno != errno.EADDRNOTAVAIL:
                raise
            listener.bind(("", url.port))
    except OSError as error:
        listener.close()
        taken = error.errno == errno.EADDRINUSE
        raise UserError("another program has that port." if taken else explain(error)) from error
    return listener


@contextmanager
def datagrams(address: str, silence: float) -> Iterator[Iterator[bytes]]:
    """They end after `silence` seconds without one. A thread takes them in while others decode."""
    arrived, done = queue.Queue[bytes](_MOST_HELD), threading.Event()

    def receive() -> None:
        while not done.is_set():
            with suppress(TimeoutError, queue.Full):
                arrived.put_nowait(listener.recv(65536))

    def each() -> Iterator[bytes]:
        with suppress(queue.Empty):
            while True:
                yield arrived.get(timeout=silence)

    with bound(address) as listener:
        listener.settimeout(_POLL)
        thread = threading.Thread(target=receive, daemon=True)
        thread.start()
        try:
            yield each()
        finally:
            done.set()
            thread.join()

"""The socket of a command that serves until it is stopped."""

import signal
import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from chatts_mm.app.server.settings import KEY_VARIABLE, is_loopback
from chatts_mm.errors import InputError


@contextmanager
def _claiming(host: str, port: int) -> Iterator[None]:
    try:
        yield
    except (OSError, UnicodeError) as error:
        raise InputError(f"Cannot listen on {host}, port {port}: {error}. Choose another --host or --port.") from error


@dataclass(frozen=True)
class Port:
    """`hosts` are the Host headers to accept on the loopback, and None beyond it."""

    listener: socket.socket
    hosts: tuple[str, ...] | None

    def open(self) -> str:
        """Start to listen. Returns the URL."""
        address, port = self.listener.getsockname()[:2]
        with _claiming(address, port):  # another server may have been loading on the same port
            self.listener.listen()
        return f"http://{f'[{address}]' if ':' in address else address}:{port}"


@contextmanager
def bound(host: str, port: int, allowed: Sequence[str] | None, *, needs_key: bool = False) -> Iterator[Port]:
    """Bound before the model loads, so that a taken port fails early. Ctrl-C and SIGTERM end the block quietly."""
    with _claiming(host, port):
        family, kind, protocol, _, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
    if not (local := is_loopback(str(address[0]))) and needs_key:
        raise InputError(f"Other machines can reach {host}, so it needs a key. Set {KEY_VARIABLE} or --api-key.")
    with _claiming(host, port):
        listener = socket.socket(family, kind, protocol)
    with listener, suppress(KeyboardInterrupt):
        with _claiming(host, port):
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            listener.bind(address)
        # So that SIGTERM unwinds too, which stops whatever the engine started and removes the uploads.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        yield Port(listener, tuple(name.lower() for name in (host, *(allowed or ()))) if local else None)

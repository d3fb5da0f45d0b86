"""How a server is set up. It imports nothing heavy."""

from dataclasses import dataclass, field
from ipaddress import ip_address

KEY_VARIABLE = "CHATTS_MM_API_KEY"
MAX_BODY_MB = 32


@dataclass(frozen=True)
class Settings:
    name: str = "chatts-mm"
    """The model's, in responses."""
    api_key: str | None = field(default=None, repr=False)
    hosts: tuple[str, ...] | None = ()
    """What a Host header may name besides the loopback; anything, if None."""
    workers: int = 8
    queue: int = 32
    conversations: int = 64
    body_seconds: float = 120
    """For a request's body to arrive."""
    grace_seconds: float = 10
    """For requests to finish once the server is told to stop."""


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"

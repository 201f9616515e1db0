"""What the operator fixes at the start. This module loads nothing heavy."""

import ipaddress
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from mtgauge.checks.options import CheckOptions
from mtgauge.core.errors import InputError, option
from mtgauge.core.files import PathLike
from mtgauge.core.options import check_ranges
from mtgauge.core.segments import MAX_CHARACTERS
from mtgauge.scoring.options import MetricOptions

if TYPE_CHECKING:
    from mtgauge.triaging.policy import Policy

TOKEN = re.compile(r"[!-~]{16,1000}")


def is_loopback(host: str) -> bool:
    """Say whether a host is this machine. No name is looked up, since others may control DNS."""
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


@dataclass(frozen=True)
class Offer:
    """What the service scores and decides with. `pair` is for requests that name none."""

    metrics: Sequence[str]
    policy: "Policy | PathLike | None"
    threshold: float | None
    cascade: str | None
    pair: str | None
    scoring: MetricOptions
    checks: CheckOptions


@dataclass(frozen=True, kw_only=True)
class ServeOptions:
    host: str = "127.0.0.1"
    """The address to listen on. Any but a loopback address needs a token."""
    port: int = 8000
    """0 takes any free port."""
    token_env: str | None = None
    """The environment variable that holds the token. MTGAUGE_TOKEN unless given."""
    certificate: str | None = None
    """Serve HTTPS with this PEM file."""
    certificate_key: str | None = None
    """The certificate's private key, if it is in a file of its own."""
    max_bytes: int = 8_000_000
    """The largest body of a request."""
    max_segments: int = 5000
    """The most segments in a request."""
    max_characters: int = 10_000
    """The longest source, translation or reference."""
    max_requests: int = 256
    """The most requests under way at once. Any more get 429."""
    body_timeout: float = 60
    """How many seconds a client may take to send a header or a body, or to read on."""

    def __post_init__(self) -> None:
        ranges = {
            "port": (0, 65_535),
            "max_bytes": (100, 10**9),
            "max_segments": (1, 10**6),
            "max_characters": (1, MAX_CHARACTERS),
            "max_requests": (1, 4096),
            "body_timeout": (0.01, 3600),
        }
        check_ranges(self, ranges)
        if self.certificate_key and not self.certificate:
            raise InputError(f"{option('certificate_key')} needs {option('certificate')}.")

    def token(self) -> str | None:
        """Return the token, and refuse to go without one where other machines could call."""
        name = self.token_env or "MTGAUGE_TOKEN"
        token = os.environ.get(name, "").strip()
        if token and not TOKEN.fullmatch(token):
            raise InputError(f"{name} must hold 16 or more ASCII characters, with no spaces.")
        if not token and self.token_env:
            # The name is not repeated, in case it is the token itself.
            raise InputError(
                f"{option('token_env')} must name an environment variable that holds the token."
            )
        if not token and not is_loopback(self.host):
            raise InputError(
                f"Other machines could reach '{self.host}', so it needs a token. Put a long "
                f'random one in {name}, as in: export {name}="$(openssl rand -hex 24)"'
            )
        return token or None

"""The settings of the HTTP API."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from onelane.common.api import USUAL_PORT
from onelane.handlers.settings.base import FromEnvironment

_LOOPBACK = "127.0.0.1"
_ADDRESS = re.compile(r"(?:http://)?(?:\[([0-9a-fA-F:.]+)\]:|([\w.-]*):)?([0-9]{1,5})/?")


def _host_and_port(address: str) -> tuple[str, int]:
    match = _ADDRESS.fullmatch(address)
    if match is None or int(match[3]) > 65_535:
        raise ValueError(f"{address} is not host:port, such as {_LOOPBACK}:{USUAL_PORT}")
    return match[1] or match[2] or _LOOPBACK, int(match[3])


def _checked(address: str) -> str:
    _host_and_port(address)
    return address


class HttpSettings(FromEnvironment):
    onelane_listen: Annotated[str, AfterValidator(_checked)] | None = None
    """The HTTP API's host:port. By default, 127.0.0.1:7341."""
    port: Annotated[int, Field(ge=0, le=65_535)] | None = None
    """The port that a host such as Heroku assigns, used when ONELANE_LISTEN is not set."""
    dyno: str | None = None
    """Set by Heroku, whose router reaches PORT from outside the machine."""

    @property
    def listen(self) -> tuple[str, int]:
        if self.onelane_listen is not None:
            return _host_and_port(self.onelane_listen)
        if self.port is None:
            return _LOOPBACK, USUAL_PORT
        # A PORT left in someone's shell must not open the hub to their network.
        return "0.0.0.0" if self.dyno else _LOOPBACK, self.port

"""The file through which the CLI on the hub's machine works with no set-up."""

import socket

from onelane.bot.access import tokens
from onelane.bot.core.operations import overtaking
from onelane.handlers.hub.context import Hub
from onelane.handlers.settings.startup import CannotStart
from onelane.worker.client import endpoint
from onelane.worker.client.endpoint import Endpoint, NoHub

_LOOPBACK_FOR = {"0.0.0.0": "127.0.0.1", "::": "::1"}


async def publish(hub: Hub, host: str, port: int) -> str:
    """Return the URL. The token outlasts a restart, so that running workers carry on."""
    path = endpoint.file_for(hub.settings.onelane_seat)
    try:
        known = endpoint.read(path).token
    except NoHub:
        known = ""
    fresh = tokens.new_secret()
    origin = f"{socket.gethostname()}:{path}"
    with overtaking():
        stands = await hub.writer.decide(
            tokens.keep_local, origin, tokens.digest_of(known), tokens.digest_of(fresh)
        )
    host = _LOOPBACK_FOR.get(host, host)
    url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    try:
        endpoint.write(path, Endpoint(url, known if stands else fresh))
    except OSError as error:
        raise CannotStart(
            f"The file that tells the CLI where the hub is cannot be written ({error}). "
            "Set XDG_DATA_HOME to a folder that can be."
        ) from error
    return url

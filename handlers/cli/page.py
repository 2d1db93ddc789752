"""`onelane open`."""

import os
import sys

import click

from onelane.common.api import FLEET_PAGE
from onelane.handlers.cli import output


@click.command("open", short_help="Open the fleet page in your browser.")
@click.option("--print", "only_print", is_flag=True, help="Print its link alone, and open nothing.")
@output.json_option
def open_page(only_print: bool, as_json: bool) -> None:
    """Open the fleet page: main, what needs a person, the work and the agents, live.

    Its link signs in once, within ten minutes, with the rights of your token.
    """
    import hashlib
    import secrets
    import webbrowser

    from onelane.worker.client.hub import HubClient

    hub, secret = HubClient.find(), secrets.token_urlsafe(24)
    offer = hub.call("token link", digest=hashlib.sha256(secret.encode()).hexdigest())
    # After the #, so that it is in no request line, and so in no proxy's log.
    link = f"{hub.endpoint.url}{FLEET_PAGE}#sign-in={secret}"
    if only_print or as_json:
        output.report(link, as_json, link=link, expires_at=offer["expires_at"])
    is_open = _has_a_browser() and webbrowser.open(link)
    lead = "Opened the fleet page. If you do not see it, use" if is_open else "The fleet page is at"
    output.report(f"{lead} this link, which works once, for ten minutes:\n{link}", as_json)


def _has_a_browser() -> bool:
    """Otherwise Python would start one for the terminal, which cannot run the page."""
    settings = ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY")
    return sys.platform == "darwin" or any(map(os.environ.get, settings))

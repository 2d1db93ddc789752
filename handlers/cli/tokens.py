"""The `token` commands. On the hub's machine they use its database, so they need no token."""

import json
import os
from collections.abc import Mapping
from typing import Any

import click

from onelane.handlers.cli import output
from onelane.handlers.cli.verbs import VerbCommand
from onelane.worker.client import endpoint


class Managing(VerbCommand):
    def answer(self, arguments: dict[str, Any], options: Mapping[str, Any]) -> Mapping[str, Any]:
        if os.environ.get("ONELANE_TOKEN") or endpoint.is_in_a_run():
            return super().answer(arguments, options)
        from onelane.handlers.cli import token_store

        return token_store.run_verb(self.verb, arguments, table=not options["as_json"])


@click.command(short_help="Make a token, and print it.")
@click.argument("name")
@click.option("--admin", is_flag=True, help="It may overrule owners, and act as any agent.")
@click.option(
    "--names",
    metavar="A,B",
    multiple=True,
    help="The agents and lanes that it may act as, such as 'ci-*'. [default: any not taken]",
)
@click.option("--tenant", help="The tenant that it is bound to. [default: default]")
@click.option("--trust", metavar="N", help="The machine trust of its agents. [default: 0]")
@click.option("--confinement", help="The confinement of its agents, such as sandbox.")
@output.json_option
def create(name: str, admin: bool, as_json: bool, names: tuple[str, ...], **bounds: Any) -> None:
    """Make a token, and print it. It is not stored, so this is the only time that it is shown.

    Run it on the hub's machine, with the hub's settings. The hub need not be running.
    """
    if endpoint.is_in_a_run():
        raise output.Failure("forbidden", "A command that Onelane runs may not make tokens.")
    from onelane.handlers.cli import token_store

    secret = token_store.create(name, admin, bounds | {"names": ",".join(names) if names else None})
    click.echo(json.dumps({"name": name.lower(), "token": secret}) if as_json else secret)

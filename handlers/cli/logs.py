"""`onelane task logs`."""

import json
import sys
import time
from collections.abc import Iterator, Mapping
from typing import Any

import click

from onelane.common.api import USUAL_WAIT
from onelane.handlers.cli import output
from onelane.handlers.cli.verbs import VerbCommand
from onelane.handlers.commands.base.declare import Verb
from onelane.worker.client.endpoint import HubUnreachable

_OUTAGE_SECONDS = 60


class LogsCommand(VerbCommand):
    """Output goes to standard output as it was printed, and headings go to standard error."""

    def __init__(self, verb: Verb) -> None:
        follow = click.Option(
            ["--follow", "-f"], is_flag=True, help="Go on until the task has finished."
        )
        super().__init__(verb, follow, without=("wait",))

    def answer(self, arguments: dict[str, Any], options: Mapping[str, Any]) -> Mapping[str, Any]:
        pages = self._pages(arguments, options["follow"])
        if options["as_json"] and not options["follow"]:
            read = list(pages)
            return {**read[-1], "output": [it for page in read for it in page["output"]]}
        run = None
        for page in pages:
            for printed in page["output"]:
                _show(printed, options["as_json"], is_new=printed["lease_id"] != run)
                run = printed["lease_id"]
        if run is None:
            click.echo(output.harmless(page["message"]), err=True)
        sys.exit(0)

    def _pages(self, arguments: dict[str, Any], follow: bool) -> Iterator[Mapping[str, Any]]:
        from onelane.worker.client.hub import HubClient

        client, wait = HubClient.find(), USUAL_WAIT if follow else None
        page = client.send(self.verb.name, arguments)
        yield page
        lost_at = None
        while page["more"] or (follow and not page["finished"]):
            onward = {"id": page["task_id"], "cursor": page["cursor"], "wait": wait}
            try:
                page, lost_at = client.send(self.verb.name, arguments | onward), None
            except HubUnreachable:
                lost_at = lost_at or time.monotonic()
                if not follow or time.monotonic() - lost_at > _OUTAGE_SECONDS:
                    raise
                time.sleep(1)
            else:
                yield page


def _show(printed: Mapping[str, Any], as_json: bool, *, is_new: bool) -> None:
    if as_json:
        click.echo(json.dumps(printed))
        return
    if is_new:
        what = " ".join(filter(None, [printed["task_id"], printed["stage"]]))
        heading = f"==> {what}: {printed['agent']}, lease {printed['lease_id']} <=="
        click.echo(output.harmless(heading), err=True)
    gap = f"\n[{printed['left_out']:,} bytes were not kept]\n" if printed["left_out"] else ""
    click.echo(output.harmless(gap + printed["text"]).encode(), nl=False)

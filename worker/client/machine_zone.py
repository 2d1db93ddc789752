"""This machine's time zone, for the hub to read `--at` and `--every` in."""

import time
from collections.abc import Mapping

from onelane.worker.client.endpoint import HubRefused


def default_for(arguments: Mapping[str, object]) -> dict[str, str]:
    if arguments.get("zone") or not (arguments.get("at") or arguments.get("every")):
        return {}
    if not (time.timezone or time.daylight):
        return {"zone": "UTC"}
    import tzlocal

    try:
        name = tzlocal.get_localzone_name()
    except (LookupError, ValueError):
        name = None
    if not name:
        raise HubRefused(
            "invalid", "This machine's time zone has no name. Give one, as in --zone Europe/Berlin."
        )
    return {"zone": name}

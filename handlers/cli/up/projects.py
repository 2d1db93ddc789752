"""The project whose tasks are this repository's."""

from collections.abc import Collection
from typing import NamedTuple

from onelane.bot.tasks.terms import DEFAULT_PROJECT
from onelane.common import remembered
from onelane.handlers.cli.up import hubs
from onelane.handlers.cli.up.faults import CannotRun
from onelane.worker.client import endpoint
from onelane.worker.client.hub import Answer, HubClient

_STAGES = ("author", "review", "integrate")
_PAGE = 1_000


class Applicant(NamedTuple):
    origin: str
    repository: str | None  # as owner/name
    agents: Collection[str]
    runs_the_hub: bool


def set_up(client: HubClient, who: Applicant, *, unattended: bool) -> Answer:
    """A project that already lands its work keeps its stages."""
    known = {it["name"]: it for it in client.call("project list", limit=_PAGE)["projects"]}
    name = (endpoint.usual_project() or _choose(client, who, known)).lower()
    old = known.get(name, {"repository": None, "stages": ()})
    if who.repository and old["repository"] not in (None, who.repository):
        raise CannotRun(
            f"The project {name} is {old['repository']}'s, and this is {who.repository}. If it has "
            f"moved, run `onelane project edit {name} --repository {who.repository}`. Otherwise "
            "name another in ONELANE_PROJECT."
        )
    project = client.call(
        "project add",
        name=name,
        repository=who.repository,
        stages=None if any(it.startswith("integrate") for it in old["stages"]) else _STAGES,
        approve_landings=None if unattended else True,
        no_approve_landings=unattended,
    )
    remembered.keep("project-url", endpoint.setting("ONELANE_URL"))
    remembered.keep("project", name)
    return project


def _choose(client: HubClient, who: Applicant, known: dict[str, Answer]) -> str:
    """The default project if nobody else is using it, since Slack adds tasks there."""
    for name, project in known.items():
        if who.repository and project["repository"] == who.repository:
            return name
    agents = client.call("agent list", limit=_PAGE)["agents"]
    is_alone = who.runs_the_hub or all(it["name"] in who.agents for it in agents)
    is_spare = not known.get(DEFAULT_PROJECT, {}).get("repository")
    if is_spare and hubs.is_first(who.origin, may_claim=is_alone):
        return DEFAULT_PROJECT
    return who.repository or who.origin

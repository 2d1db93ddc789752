"""Starting the watch. Nothing here calls GitHub, so an outage cannot keep the hub from serving."""

import structlog

from onelane.bot.github import registry
from onelane.bot.github.api.repository import Repository
from onelane.bot.github.ci.poller import Poller
from onelane.bot.github.gate.gatekeeper import Gatekeeper
from onelane.bot.ownership.registry import BoardSpec
from onelane.handlers.github.access import connected
from onelane.handlers.hub.context import Hub
from onelane.handlers.settings.startup import CannotStart

log = structlog.get_logger()


async def board_specs(hub: Hub) -> list[BoardSpec]:
    settings = hub.settings
    default = await hub.directory.channel(hub.workspace, settings.slack_bridge_channel)
    if settings.watched and settings.github_credential is None:
        log.warning("github_not_watched", mend="ONELANE_REPO needs GITHUB_TOKEN or a GitHub App")
    if not settings.watched or settings.github_credential is None:
        return [BoardSpec(default, hub.workspace.url)]
    specs: dict[str, BoardSpec] = {}
    for each in settings.watched:
        channel = await hub.directory.channel(hub.workspace, each.channel or default)
        if channel in specs:
            raise CannotStart(
                f"{specs[channel].repository} and {each.name} share a channel, where a claim on "
                "one would hold the other. Give each its own `channel` in onelane.toml."
            )
        specs[channel] = BoardSpec(channel, hub.workspace.url, each.name, each.branch)
    return list(specs.values())


async def start(hub: Hub) -> None:
    settings = hub.settings
    rules = {each.name: settings.rules_for(each) for each in settings.watched}
    await hub.writer.decide(registry.register, rules)
    boards = {board.id: board.repository for board in hub.boards if board.repository}
    if not boards:
        return
    github = await hub.stack.enter_async_context(connected(settings))
    seconds = settings.onelane_poll_seconds
    for board_id, name in boards.items():
        repository = Repository(github, name)
        hub.keep_leading("github-poller", Poller(hub.writer, repository, board_id, seconds).step)
        hub.keep_leading("github-gate", Gatekeeper(hub.writer, repository, board_id, seconds).step)

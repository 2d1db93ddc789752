"""Starting the watch. Nothing here calls GitHub, so an outage cannot keep the hub from serving."""

from onelane.bot.github import registry
from onelane.bot.github.api.repository import Repository
from onelane.bot.github.ci.poller import Poller
from onelane.bot.github.gate.gatekeeper import Gatekeeper
from onelane.handlers.github.access import connected
from onelane.handlers.hub.context import Hub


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

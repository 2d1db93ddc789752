"""The Bolt app: which listener hears what. Slash commands do not pass through it."""

import logging
from collections.abc import Sequence
from functools import partial
from typing import Any

from slack_bolt.async_app import AsyncApp, AsyncBoltContext
from slack_bolt.authorization import AuthorizeResult
from slack_bolt.authorization.async_authorize import AsyncAuthorize
from slack_sdk.web.async_client import AsyncWebClient

from onelane.bot.ownership.claims.rows import Board
from onelane.handlers.hub.context import Hub
from onelane.handlers.slack import surfaces
from onelane.handlers.slack.blockers.board_events import BoardEvents
from onelane.handlers.slack.context import SlackDoor
from onelane.handlers.slack.talk.answers import Answers
from onelane.handlers.slack.talk.router import Router
from onelane.handlers.slack.tasks import listening


class _AsOurselves(AsyncAuthorize):
    """Bolt would ask Slack who we are, which the hub already knows, even while Slack is down."""

    def __init__(self, door: SlackDoor) -> None:
        self._known = AuthorizeResult(
            enterprise_id=None,
            team_id=door.workspace.team_id,
            bot_token=door.web.token,
            bot_user_id=door.workspace.us.user_id,
            bot_id=door.workspace.us.bot_id,
        )

    async def __call__(
        self,
        *,
        context: AsyncBoltContext,
        enterprise_id: str | None,
        team_id: str | None,
        user_id: str | None,
        actor_enterprise_id: str | None = None,
        actor_team_id: str | None = None,
        actor_user_id: str | None = None,
    ) -> AuthorizeResult:
        return self._known


def build_app(hub: Hub, door: SlackDoor, boards: Sequence[Board]) -> AsyncApp:
    writer, web, workspace = door.writer, door.web, door.workspace
    app = AsyncApp(
        client=AsyncWebClient(base_url=web.base_url, session=web.session, retry_handlers=[]),
        authorize=_AsOurselves(door),
        logger=logging.getLogger("slack"),
        # Otherwise an event is acknowledged before it is stored.
        process_before_response=True,
        # Bolt's filter hides the deletion of our own claim. `Identity.wrote` does its job.
        ignoring_self_events_enabled=False,
        # These guard an HTTP endpoint, which Socket Mode does not have.
        request_verification_enabled=False,
        ssl_check_enabled=False,
        url_verification_enabled=False,
    )
    answers = Answers(writer)
    router = Router(door, answers, partial(listening.hear, door, answers))
    channels = {board.channel for board in boards}
    on_boards = BoardEvents(writer, workspace.us, channels)

    async def message(body: dict[str, Any]) -> None:
        await on_boards.handle(body["event"])
        await router.handle(body)

    app.event("app_mention")(router.handle)
    app.event("message")(message)
    surfaces.listen(hub, door, app, channels)
    return app

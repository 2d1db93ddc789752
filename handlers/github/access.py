"""From settings to a client."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from onelane.common.github.client import GitHub
from onelane.common.outgoing import new_session
from onelane.handlers.settings.github import GitHubSettings
from onelane.handlers.settings.startup import CannotStart

_CALL_SECONDS = 30


@asynccontextmanager
async def connected(
    settings: GitHubSettings, write_pauses: int = 1, reserve: float = 0.0
) -> AsyncIterator[GitHub]:
    if not settings.watched:
        raise CannotStart("No repository is watched. Set ONELANE_REPO to owner/name.")
    if (credential := settings.github_credential) is None:
        raise CannotStart("Set GITHUB_TOKEN, or GITHUB_APP_ID and GITHUB_APP_PRIVATE_KEY.")
    async with new_session(_CALL_SECONDS) as session:
        pace = settings.onelane_gate_write_seconds * write_pauses
        yield GitHub(session, settings.github_api_url, credential, pace, reserve=reserve)

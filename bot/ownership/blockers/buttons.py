"""Buttons that act on an episode."""

from typing import Any

from onelane.bot.core.model import Model
from onelane.bot.messaging.buttons import Button
from onelane.bot.ownership.blockers.rows import Blockers, Episode
from onelane.bot.ownership.claims.rows import Bridge


def on_episode(model: Model, episode: Episode, label: str, verb: str, **fields: Any) -> Button:
    tenure = model[Blockers].tenure_of.get(episode.id)
    group, target = target_of(model, episode)
    arguments = target | fields.pop("arguments", {})
    fence = tenure.id if tenure else None
    return Button(label, f"{group} {verb}", arguments, episode.id, fence, **fields)


def target_of(model: Model, episode: Episode) -> tuple[str, dict[str, Any]]:
    """The command, and the arguments, that name an episode's blocker."""
    if episode.board_id is None:
        return "blocker", {"key": episode.key}
    board = model[Bridge].boards.rows.get(episode.board_id)
    return "redmain", {"repo": board.repository} if board and board.repository else {}

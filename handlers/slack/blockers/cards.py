"""Keeping one card in Slack for each episode, with as few edits as will do."""

import asyncio
import math
from typing import NamedTuple

from slack_sdk.web.async_client import AsyncWebClient

from onelane.bot.core.actors import Address
from onelane.bot.core.model import Model
from onelane.bot.core.text import say
from onelane.bot.core.transaction import Transaction
from onelane.bot.core.waiting import rest
from onelane.bot.core.writer import Writer
from onelane.bot.github.state.rows import WatchedBranch
from onelane.bot.messaging import notices
from onelane.bot.messaging.outbox import Blocks, Notice, Outbox
from onelane.bot.messaging.pacing import Rank
from onelane.bot.ownership.blockers import episodes
from onelane.bot.ownership.blockers.rows import Blockers, Episode, Reporter, Tenure
from onelane.bot.ownership.claims.rows import Board, Bridge, Sighting
from onelane.bot.scheduling.fixing.rows import Cause, Fixing, Revert
from onelane.bot.stats.episodes import Recap, recap
from onelane.bot.tasks.lookup import by_id
from onelane.handlers.slack import redraws
from onelane.handlers.slack.blockers import card
from onelane.handlers.slack.blockers.neighbours import Inquiry, Question
from onelane.handlers.slack.kit import Kit
from onelane.handlers.slack.markup import Voice
from onelane.handlers.slack.sharing import Sharing

_TOPIC = "card:"
_PACE_SECONDS = 1.2  # cards share chat.update's 50 calls a minute with the claim's heartbeat
_LONGEST_LAG_SECONDS = 60
_MOST_LESSER_CARDS = 10  # more could bury the claim; App Home has the rest


class _Recount(NamedTuple):
    """When a card's count of holders may next be edited, and the pause after that."""

    due_at: float
    lag: float


class Cards:
    def __init__(self, writer: Writer, web: AsyncWebClient, voice: Voice) -> None:
        self._writer = writer
        self._web = web
        self._voice = voice
        self._changed = writer.signal(
            Episode, Tenure, Reporter, Sighting, Board, WatchedBranch, Cause, Revert
        )
        self._recounts: dict[int, _Recount] = {}  # by episode
        self._inquiries: dict[int, Inquiry] = {}  # by episode
        self._sharing = Sharing(web)

    async def step(self) -> None:
        self._changed.clear()
        await self._inquire()
        await self._sharing.check(await self._writer.decide(_causes_by_channel))
        self._recounts, pause = await self._writer.run(self._reconcile)
        if not all(inquiry.is_over for inquiry in self._inquiries.values()):
            pause = 0
        await asyncio.sleep(_PACE_SECONDS)
        await rest(self._changed, max(pause - _PACE_SECONDS, 0))
        await redraws.give_way()

    async def _inquire(self) -> None:
        now, questions = await self._writer.decide(lambda txn: (txn.now, _questions(txn)))
        known = {inquiry.question: inquiry for inquiry in self._inquiries.values()}
        self._inquiries = {id: known.get(q) or Inquiry(q) for id, q in questions.items()}
        for id, inquiry in self._inquiries.items():
            await inquiry.pursue(self._web, now)
            if inquiry.is_spoken_for and inquiry.question.ours is not None:
                await self._writer.decide(_forget, id)

    async def _reconcile(self, txn: Transaction) -> tuple[dict[int, _Recount], float]:
        """Return each card's next recount, and how long until one that is put off comes due."""
        shown, open_ = _shown(txn.model), txn.model[Blockers].episodes.rows
        for id, closed in (await by_id(txn, Episode, shown.keys() - open_.keys())).items():
            await self._conclude(txn, closed, shown.pop(id))
        room = _MOST_LESSER_CARDS - sum(open_[id].branch_id is None for id in shown)
        recounts, pause = {}, math.inf
        for episode in txn.model[Blockers].episodes:
            if bulletin := shown.get(episode.id):
                recounts[episode.id], wait = self._redraw(txn, episode, bulletin)
                pause = min(pause, wait)
            elif (episode.branch_id or room > 0) and self._post(txn, episode):
                room -= episode.branch_id is None
        return recounts, min(pause, _LONGEST_LAG_SECONDS)

    def _post(self, txn: Transaction, episode: Episode) -> bool:
        if (question := _question(txn, episode)) is not None:
            inquiry = self._inquiries.get(episode.id)
            if inquiry is None or inquiry.question != question or inquiry.is_spoken_for:
                return False
        if place := _place(txn, episode):
            notices.show(txn, _topic(episode), place, *self._live(txn, place, episode))
        return place is not None

    def _redraw(
        self, txn: Transaction, episode: Episode, bulletin: Notice
    ) -> tuple[_Recount, float]:
        """A change of owner shows at once. More holders show after a pause that keeps doubling."""
        here = bulletin.address or Address()
        recount = self._recounts.get(episode.id, _Recount(0.0, 2 * _PACE_SECONDS))
        if _has_outgrown(txn, episode, here):
            notices.show(txn, _topic(episode), here, say("`{}` continues below.", episode.title))
            notices.retire(txn, _topic(episode))
            self._post(txn, episode)
            return recount, math.inf
        drawn = self._live(txn, here, episode)
        if drawn.blocks != bulletin.blocks and _news(drawn.blocks) == _news(bulletin.blocks):
            if txn.now < recount.due_at:
                return recount, recount.due_at - txn.now
            recount = _Recount(txn.now + recount.lag, min(2 * recount.lag, _LONGEST_LAG_SECONDS))
        notices.show(txn, _topic(episode), here, *drawn, edit_rank=Rank.ANSWER)
        return recount, math.inf

    async def _conclude(self, txn: Transaction, episode: Episode, bulletin: Notice) -> None:
        here = bulletin.address or Address()
        summed = await recap(txn, episode)
        drawn = card.summary(txn, self._kit(here), episode, summed)
        if _ends_a_hold_of_ours(episode, here, summed):
            notices.tell(txn, here, card.all_clear(txn, episode, summed))
        notices.show(txn, _topic(episode), here, *drawn, edit_rank=Rank.ANSWER)
        notices.retire(txn, _topic(episode))

    def _live(self, txn: Transaction, place: Address, episode: Episode) -> card.Card:
        is_in_house = self._sharing.is_in_house(str(place.channel))
        return card.live(txn, self._kit(place), episode, is_in_house=is_in_house)

    def _kit(self, place: Address) -> Kit:
        return Kit(self._voice, in_thread=place.thread_ts is not None)


def episode_under(model: Model, address: Address) -> Episode | None:
    """The open episode in whose card's thread this is."""
    for id, bulletin in _shown(model).items():
        if (bulletin.channel, bulletin.ts) == (address.channel, address.thread_ts):
            return model[Blockers].episodes.rows.get(id)
    return None


def _place(txn: Transaction, episode: Episode) -> Address | None:
    """Only the seat that has it speaks in the channel, so a card waits for the first election."""
    if not (board := episodes.board_of(txn, episode) or episodes.first_board(txn, episode.tenant)):
        return None
    tenure = txn.model[Blockers].tenure_of.get(episode.id)
    if tenure is None and (rivals := episodes.rivals_of(txn, episode)):
        return Address(channel=board.channel, thread_ts=rivals[0].ts)
    if tenure is None and (offer := episodes.offer_elsewhere(txn, episode)):
        return Address(channel=board.channel, thread_ts=offer.ts)
    if card.awaits_github(txn, episode):
        return None
    if tenure is None or tenure.is_won or tenure.trouble or episode.failures:
        return Address(channel=board.channel)
    return None


def _causes_by_channel(txn: Transaction) -> dict[str, object]:
    """Each board that may be shown a cause, with a value that changes when that does."""
    revisions = [(it.id, it.revision) for it in txn.model[Fixing].causes]
    return {it.channel: revisions for it in txn.model[Bridge].boards if revisions}


def _questions(txn: Transaction) -> dict[int, Question]:
    asked = {e.id: _question(txn, e) for e in txn.model[Blockers].episode_on.values()}
    return {id: question for id, question in asked.items() if question is not None}


def _question(txn: Transaction, episode: Episode) -> Question | None:
    """Only a card in the channel, for a red that this seat has merely seen, can be spare."""
    board, rivals = episodes.board_of(txn, episode), episodes.rivals_of(txn, episode)
    is_ours = episode.first_owned_at is not None or episode.id in txn.model[Blockers].tenure_of
    is_watched = txn.model[Blockers].ci.of(episode.branch_id) is not None
    if board is None or not is_watched or episode.item is None or is_ours:
        return None
    if (bulletin := txn.model[Outbox].bulletins.get(_topic(episode))) is None:
        return None if rivals else Question(board.channel, episode.item, None, None)
    if bulletin.address is None or bulletin.address.thread_ts or bulletin.ts is None:
        return None
    owner = rivals[0].claim.seat.lower() if rivals else None
    return Question(board.channel, episode.item, bulletin.ts, owner)


def _forget(txn: Transaction, episode_id: int) -> None:
    if bulletin := _shown(txn.model).get(episode_id):
        txn.delete(bulletin)


def _has_outgrown(txn: Transaction, episode: Episode, here: Address) -> bool:
    """A card under another seat's claim moves to the channel once this seat owns the blocker."""
    tenure = txn.model[Blockers].tenure_of.get(episode.id)
    return here.thread_ts is not None and tenure is not None and tenure.is_won


def _ends_a_hold_of_ours(episode: Episode, here: Address, summed: Recap) -> bool:
    """Of the seats that have a card in the channel, the last to own it speaks."""
    held_merges = episode.branch_id is not None or episode.stops_merges
    return held_merges and here.thread_ts is None and "seat " not in (summed.last_owner or "")


def _shown(model: Model) -> dict[int, Notice]:
    return {
        int(topic.removeprefix(_TOPIC)): bulletin
        for topic, bulletin in model[Outbox].bulletins.items()
        if topic.startswith(_TOPIC)
    }


def _topic(episode: Episode) -> str:
    return f"{_TOPIC}{episode.id}"


def _news(blocks: Blocks | None) -> Blocks:
    return [block for block in blocks or () if block.get("block_id") != card.HOLDERS]

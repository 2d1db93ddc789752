import re

import pytest

from onelane.handlers.slack.blockers import cards
from onelane.handlers.slack.home import homes
from onelane.handlers.slack.tasks import cards as task_cards
from onelane.handlers.slack.tasks import settling


class Screen:
    """What people see of the seat smith, and what they do there."""

    def __init__(self, world):
        self.world = world
        self.slack = world.slack

    def cards(self, seat="smith"):
        posted = self.slack.messages(self.world.board, by=self.world.app(seat))
        return [message for message in posted if message.blocks]

    async def card(self, words=""):
        return await self.slack.until(lambda: self._saying(self.cards(), words))

    async def message_to(self, person, words):
        return await self.slack.until(lambda: self._saying(self.slack.told(person), words))

    async def home(self, person, words=""):
        app = self.world.app()
        self.slack.open_home(person, app)
        return await self.slack.until(lambda: self._saying([self.slack.home(person, app)], words))

    async def shows(self, where, words):
        await self.slack.until(lambda: words in where.content)

    async def press(self, person, message, label):
        reply = await self.slack.click(person, message, label)
        await self.slack.until(lambda: reply.followups)
        return reply

    async def open(self, person, where, label, value=None):
        await self.slack.click(person, where, label, value)
        return await self.slack.until(lambda: self.slack.modal(person))

    async def add(self, line, person=None):
        reply = await self.world.command(person or self.world.ada, f"/allocate add {line}")
        return re.search(r"`(\w+)`", reply.text)[1]

    @staticmethod
    def labels(where):
        rows = (block["elements"] for block in where.blocks if block["type"] == "actions")
        return [button["text"]["text"] for row in rows for button in row]

    @staticmethod
    def _saying(things, words):
        return next((it for it in reversed(things) if it and words in it.content), None)


@pytest.fixture
def screen(world, monkeypatch):
    monkeypatch.setattr(cards, "_PACE_SECONDS", 0.05)
    monkeypatch.setattr(homes, "_PACE_SECONDS", 0.05)
    monkeypatch.setattr(task_cards, "_PACE_SECONDS", 0.01)
    monkeypatch.setattr(settling, "_PACE_SECONDS", 0.02)
    return Screen(world)

"""Replies in a task's thread: an answer, a note for the next run, "stop", or none of ours."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from onelane.bot.core.actors import Role
from onelane.bot.core.text import Text, command, lines, say, shortened
from onelane.bot.core.transaction import Transaction
from onelane.bot.messaging.buttons import Button
from onelane.bot.messaging.outbox import Notice, Outbox
from onelane.bot.scheduling.results import verdicts
from onelane.bot.tasks import chains, lookup
from onelane.bot.tasks.asking import decisions, escalation, threads
from onelane.bot.tasks.asking.decisions import DecisionKind
from onelane.bot.tasks.asking.threads import Chat, TaskThreads
from onelane.bot.tasks.rows import State, Task
from onelane.bot.tasks.terms import WRITING
from onelane.handlers.commands.base.results import Result
from onelane.handlers.commands.catalog import BY_SPELLING
from onelane.handlers.commands.dispatch import Command
from onelane.handlers.commands.tasks import actions, holders, progress
from onelane.handlers.slack.context import SlackDoor
from onelane.handlers.slack.talk import needs, offers
from onelane.handlers.slack.talk.answers import Answers, Response
from onelane.handlers.slack.talk.heard import Heard, vetted
from onelane.handlers.slack.talk.sentences.meanings import Lookup, Meaning, WorkRequest
from onelane.handlers.slack.tasks import card
from onelane.handlers.slack.tasks.meaning import ReplyKind, kind_of_reply

_CHAT_SECONDS = 900
_FILES_ARE_NOT_SENT = say("Only your words were passed on: agents do not get files from Slack.")

Chain = Sequence[Task]


async def hear(
    door: SlackDoor, answers: Answers, heard: Heard, otherwise: Meaning | None = None
) -> bool:
    """True means that it was for a task. `otherwise` is what it would mean in any other thread."""
    if not (heard.thread_ts and heard.actor.is_person) or heard.is_shared:
        return False
    if heard.is_to_us and kind_of_reply(heard.text) is ReplyKind.SOCIAL:
        return False
    found = await door.writer.run(partial(_chains_under, heard=heard))
    # An answer can be any words at all, even some that would otherwise ask for a list.
    if not any(map(_awaits_an_answer, found) if isinstance(otherwise, Lookup) else found):
        return False
    if (heard := await vetted(door, heard)).actor.role is Role.READER:
        return False
    title = otherwise.title if isinstance(otherwise, WorkRequest) else None
    await answers.run(heard, partial(_act, heard=heard, title=title), lambda response: response)
    return True


async def _chains_under(txn: Transaction, heard: Heard) -> list[Chain]:
    """The unfinished chains that have a card, or an open decision, in this thread."""

    def is_here(notice: Notice | None) -> bool:
        root = notice and ((notice.address and notice.address.thread_ts) or notice.ts)
        return notice is not None and (notice.channel, root) == (heard.channel, heard.thread_ts)

    carded = [
        it.id for it in txn.model[TaskThreads].table if is_here(card.bulletin_of(txn.model, it))
    ]
    tasks = list((await lookup.by_id(txn, Task, carded)).values())
    for notice in filter(is_here, list(txn.model[Outbox].open_asks[True])):
        if notice.buttons and (button := notice.buttons[0]).decision and button.task:
            tasks += (await lookup.exactly(txn, button.tenant, [button.task])).values()
    found = {it.chain_id: await lookup.stages_of(txn, it) for it in tasks}
    return [it for it in found.values() if chains.current(it).state in (State.OPEN, State.FAILED)]


def _awaits_an_answer(chain: Chain) -> bool:
    return decisions.takes_an_answer(chains.current(chain))


async def _act(txn: Transaction, heard: Heard, title: str | None) -> Response | None:
    """With a `title`, it could be new work as well."""
    found = await _chains_under(txn, heard)
    asking = [*filter(_awaits_an_answer, found)]
    said = kind_of_reply(heard.text, chains.current(asking[0]).hold_reason if asking else None)
    live = [it for it in found if chains.current(it).resident]
    if not (meant := (asking if said is not ReplyKind.STOP else []) or live or found):
        return None
    reply = _Reply(txn, heard, meant[0], chains.current(meant[0]))
    if not (heard.is_to_us or reply.is_askers_stop()) and reply.is_talk(said):
        return reply.check_whether_ours(said) if len(meant) == 1 else None
    response = _which(meant, said) if len(meant) > 1 else await reply.act(said)
    if response and title and not asking:
        new = offers.button(txn, heard, title, "Add it as a new task")
        return response._replace(buttons=[*response.buttons, replace(new, style=None)])
    return response


def _which(meant: list[Chain], said: ReplyKind) -> Response:
    verb = "answer" if _awaits_an_answer(meant[0]) else "note"
    how = command("allocate cancel ID" if said is ReplyKind.STOP else f"allocate {verb} ID TEXT")
    named = (say("• `{}` {}", it[-1].key, shortened(it[-1].title, 80)) for it in meant)
    return Response(lines(say("I changed nothing. Say which task that is for: {}", how), *named))


class _Reply(NamedTuple):
    txn: Transaction
    heard: Heard
    chain: Chain
    stage: Task

    def is_askers_stop(self) -> bool:
        """The bare word is an order from whoever asked for the work, even amid other talk."""
        is_bare = self.heard.text.casefold().strip("*.! ") == "stop"
        return is_bare and holders.is_creator(self.heard.actor, self.stage)

    def is_talk(self, said: ReplyKind) -> bool:
        """Whether a message that does not name us is for other people, who are then remembered."""
        txn, actor, thread = self.txn, self.heard.actor, threads.of(self.txn, self.stage)
        named, is_asked = self.heard.named, _awaits_an_answer(self.chain)
        is_asker = holders.is_creator(actor, self.stage)
        talking = (
            thread.chat.people if thread and thread.chat and thread.chat.until > txn.now else ()
        )
        # With a context, the thread was other people's before the task came to it.
        is_their_own = bool(self.stage.context) and not (is_asker or self._is_decider())
        if thread and (named or actor.account in talking or is_their_own):
            joining = named or [actor.account, thread.asker]
            chat = Chat(tuple(sorted({*talking, *joining})), txn.now + _CHAT_SECONDS)
            txn.update(thread, chat=chat)
            return True
        if named or not self.stage.resident or (actor.role < Role.MEMBER and not is_asker):
            return True
        is_awaited = is_asked or decisions.kind_of(self.stage) is DecisionKind.LANDING
        return said in (ReplyKind.SOCIAL, ReplyKind.QUERY) or (
            said is ReplyKind.ASSENT and not is_awaited
        )

    def check_whether_ours(self, said: ReplyKind) -> Response | None:
        """Amid talk, somebody may think that they have just stopped the work, or answered."""
        if self.heard.named or not self.stage.resident:
            return None
        if said is ReplyKind.STOP and (stop := self._stop()):
            return Response(self._is_it_a_stop(), stop)
        is_likely = said is not ReplyKind.SOCIAL and self._is_decider()
        return self._is_it_the_answer(said) if is_likely and _awaits_an_answer(self.chain) else None

    async def act(self, said: ReplyKind) -> Response | None:
        key, text, kind = self.stage.chain_id, self.heard.text, decisions.kind_of(self.stage)
        if said is ReplyKind.STOP and self.stage.resident:
            await self._run("allocate cancel", ids=key)
            return Response(say("Stopped `{}`. `/allocate retry {}` starts it again.", key, key))
        if decisions.takes_an_answer(self.stage):
            if said not in (ReplyKind.STATEMENT, ReplyKind.ASSENT) or self._came_first():
                return self._is_it_the_answer(said)
            await self._run("allocate answer", id=key, text=text)
            return self._passed_on(say("Got it. The work resumes with that answer."))
        if said in (ReplyKind.STOP, ReplyKind.QUERY):
            return Response(progress.status(self.txn, self.chain))
        if said is ReplyKind.ASSENT:  # too easily meant for something else to land a commit
            words = say("{} Use a button, so that it is certain.", decisions.reason(self.stage))
            return Response(words, decisions.buttons(self.stage)) if kind else None
        if said is ReplyKind.HALT and (stop := self._stop()):
            note = self._with_text("Pass it on as a note", "allocate note", "text")
            return Response(self._is_it_a_stop(), [*stop, *note])
        noted = await self._run("allocate note", id=key, text=text)
        return self._passed_on(noted.describe(), self._besides_a_note(kind))

    def _is_decider(self) -> bool:
        return self.heard.actor.account == escalation.decider_for(self.txn, self.stage)

    def _came_first(self) -> bool:
        """Whether it was written before the question was on anybody's screen."""
        mark, thread = decisions.mark_of(self.stage), threads.of(self.txn, self.stage)
        is_for_here = thread and thread.asker == escalation.decider_for(self.txn, self.stage)
        if thread and is_for_here and thread.asked != mark:
            return True
        asks = [
            it.ts
            for it in self.txn.model[Outbox].notices
            if it.buttons and (it.buttons[0].task, it.buttons[0].decision) == (self.stage.key, mark)
        ]
        return bool(asks) and not any(ts and ts < self.heard.ts for ts in asks)

    def _is_it_the_answer(self, said: ReplyKind) -> Response:
        send = needs.sending(self.stage, "Send it as the answer", "text", self.heard.text)
        stop = self._stop() if said in (ReplyKind.STOP, ReplyKind.HALT) else []
        return Response(
            say("Is that your answer to the question? It is still open."), [send, *stop]
        )

    def _is_it_a_stop(self) -> Text:
        return say("Do you want to stop `{}`? I have changed nothing yet.", self.stage.chain_id)

    def _stop(self) -> list[Button]:
        stop = decisions.bound(decisions.cancel_button(self.stage, "Stop"), self.stage)
        may = self.stage.resident and actions.may_press(
            self.txn, self.heard.actor, self.stage, stop
        )
        return [replace(stop, confirm=None, task=None, once=True, style="danger")] if may else []

    def _passed_on(self, words: Text, buttons: Sequence[Button] = ()) -> Response:
        return Response(lines(words, _FILES_ARE_NOT_SENT if self.heard.has_files else ""), buttons)

    def _besides_a_note(self, kind: DecisionKind | None) -> list[Button]:
        stage, words, text = self.stage, "Send it back with this", self.heard.text
        if kind is DecisionKind.LANDING:
            return [needs.sending(stage, words, "notes", text)]
        if kind is DecisionKind.FAILED:
            return decisions.buttons(stage)[:1]
        if stage.terms.stage in WRITING or not verdicts.since_author(stage, self.chain):
            return []
        return self._with_text(words, "allocate changes", "notes")

    def _with_text(self, words: str, verb: str, argument: str) -> list[Button]:
        text = self.heard.text
        button = Button(words, verb, {"id": self.stage.key, argument: text}, once=True)
        return [replace(decisions.bound(button, self.stage), task=None)] if needs.fits(text) else []

    async def _run(self, spelling: str, **arguments: str) -> Result:
        given = {**arguments, "tenant": self.stage.tenant}
        result = await Command(BY_SPELLING[spelling], self.heard.actor, given)(self.txn)
        assert isinstance(result, Result)
        return result

"""Reading what happens to one project from the hub, on a thread of its own."""

import threading
from collections import Counter
from queue import SimpleQueue
from typing import NamedTuple

from msgspec import convert

from onelane.bot.core.text import plain
from onelane.bot.tasks.asking import proposals
from onelane.bot.tasks.work import Work
from onelane.handlers.cli.up import wording
from onelane.handlers.cli.up.checkout import UserCheckout
from onelane.handlers.cli.up.screen import Tone
from onelane.handlers.cli.up.wording import NewsLine
from onelane.worker.client.hub import Answer, HubClient, HubRefused, HubUnreachable
from onelane.worker.git.faults import CheckoutFault
from onelane.worker.runner.supervisor import Stop

_POLL_SECONDS = 2  # reds and alarms are not events, so they are looked at this often
_PAGE = 1_000
_PAST_EVERY_EVENT = 2**62
_MAY_NEED_A_PERSON = ("added", "held", "failed")
_ENDS_A_WAIT = ("approved", "resumed", "answered", "cancelled", "reopened", "marked_done", "leased")
_ENDS_A_RUN = ("completed", "requeued", "failed", "cancelled", "landed", "no_change")
_DOING = {"author": "being written", "review": "in review", "integrate": "landing"}
_IF_VERIFY_IS_WRONG = (
    "If the tests pass in your checkout, a fresh worktree lacks something that they need: stop "
    "this, and give --setup or another --verify."
)


class LandingRequest(NamedTuple):
    task_id: str
    chain_id: str
    title: str
    commit: str | None
    base: str | None  # None if the change could not be fetched
    description: str


class Decided(NamedTuple):
    chain_id: str


News = NewsLine | LandingRequest | Decided | Exception


class NewsFollower:
    """Make it before the workers start, so that it misses none of their events."""

    def __init__(self, client: HubClient, project: Answer, checkout: UserCheckout) -> None:
        self.news: SimpleQueue[News] = SimpleQueue()
        self.summary = ""
        self.landed = 0
        self._client = client
        self._project = project
        self._checkout = checkout
        self._cursor = client.call("task events", cursor=_PAST_EVERY_EVENT)["cursor"]
        self._running: dict[str, str] = {}  # what is being done to each task
        self._waiting: set[str] = set()  # for a person
        self._last_line: NewsLine | None = None
        self._main: tuple[str, str | None, str | None] = ("green", None, None)
        self._alarms: set[tuple[str, float]] = set()

    def start(self, stop: Stop) -> None:
        def run() -> None:
            try:
                stop.outlasting_outages(self._catch_up)
                self._follow(stop)
            except Exception as error:
                self.news.put(error)

        threading.Thread(target=run, daemon=True).start()

    def _catch_up(self) -> None:
        """What was left waiting for a person while nobody was here."""
        cursor = 0
        while cursor is not None:
            page = self._client.call(
                "task list", project=self._project["name"], held=True, limit=_PAGE, cursor=cursor
            )
            for task in page["tasks"]:
                self._attend_to(self._client.call("task show", id=task["id"]))
            cursor = page["cursor"]
        project = self._project["name"]
        if self._client.call("task list", project=project, state="failed", limit=1)["tasks"]:
            listing = "`onelane task list --state failed` shows them"
            self.news.put(NewsLine(f"Some tasks failed earlier: {listing}.", Tone.FOR_YOU))

    def _follow(self, stop: Stop) -> None:
        is_cut_off = False
        while not stop.requested:
            try:
                self._look_at_main()
                if is_cut_off:
                    self.news.put(NewsLine("The hub is back."))
                is_cut_off = False
                self._look_at_alarms()
                self._summarise()
                self._read_events()
            except (HubUnreachable, HubRefused) as error:
                if isinstance(error, HubRefused) and error.code == "unauthorized":
                    raise
                if not is_cut_off:
                    self.news.put(
                        NewsLine(
                            f"The hub is not answering. Work is kept meanwhile.\n{error}", Tone.BAD
                        )
                    )
                is_cut_off = True
                stop.sleep(0.5)

    def _read_events(self) -> None:
        page = self._client.call("task events", cursor=self._cursor, wait=_POLL_SECONDS)
        shown: dict[str, Answer] = {}
        reopenings = {it["at"] for it in page["events"] if it["kind"] == "reopened"}
        for event in page["events"]:
            if event["kind"] == "resumed" and event["at"] in reopenings:
                continue  # sending a landing back lifts its hold, which would read as a yes
            id = event["task_id"]
            task = shown[id] = shown.get(id) or self._client.call("task show", id=id)
            if task["terms"].get("project", "default") == self._project["name"]:
                self._note(event, task)
            self._cursor = event["number"]
        self._cursor = page["cursor"]

    def _note(self, event: Answer, task: Answer) -> None:
        kind = event["kind"]
        if kind == "leased":
            self._running[task["id"]] = _DOING.get(task["terms"].get("stage"), "running")
        elif kind in _ENDS_A_RUN:
            self._running.pop(task["id"], None)
        self.landed += kind == "landed"
        # What is done to a chain is an event for each of its stages.
        if (line := wording.line_for(event, task)) and line != self._last_line:
            self._last_line = line
            self.news.put(line)
        if kind in _ENDS_A_WAIT and (chain := wording.chain_of(task)) in self._waiting:
            self._waiting.remove(chain)
            self.news.put(Decided(chain))
        if kind in _MAY_NEED_A_PERSON:
            self._attend_to(task)

    def _attend_to(self, task: Answer) -> None:
        chain = wording.chain_of(task)
        if task["hold_kind"] in (None, "manual") and task["state"] != "failed":
            return
        if task["hold_kind"] == "landing":
            self.news.put(self._request(task))
        elif chain not in self._waiting:
            said = (it[part] for it in task["reasons"] for part in ("message", "mend"))
            words = "\n".join(filter(None, said))
            self.news.put(NewsLine(wording.about(task, "needs you", words), Tone.FOR_YOU))
        self._waiting.add(chain)

    def _request(self, task: Answer) -> LandingRequest:
        work, base = task["work"], None
        commit = work.get("approved") or work.get("commit")
        target = task["terms"].get("branch") or self._project["branch"]
        files = "It names no commit."
        if commit:
            try:
                base = self._checkout.base_of(commit, work.get("branch"), target)
                files = self._checkout.files_changed(base, commit)
            except CheckoutFault as why:
                files = f"Its files could not be listed. {why}"
        last_words = {
            it["stage"]: (it.get("evidence") or {}).get("notes")
            for it in task["history"]
            if it["outcome"] == "completed" and it.get("stage")
        }
        said = [f"{stage.title()}: {wording.excerpt(it)}" for stage, it in last_words.items() if it]
        said.append(f"Verify: {plain(proposals.verification(convert(work, Work)))}")
        news = f"may it land on {target or self._checkout.branch}?"
        description = wording.about(task, news, "\n".join([*said, files]))
        chain, title = wording.chain_of(task), wording.title_of(task, 24)
        return LandingRequest(task["id"], chain, title, commit, base, description)

    def _look_at_main(self) -> None:
        try:
            status = self._client.call("redmain status", repo=self._project["repository"])
        except HubRefused as refusal:  # as when the hub watches only other repositories
            status = {"verdict": "refused", "item": None, "owner": None, "message": str(refusal)}
        before, self._main = self._main, (status["verdict"], status["item"], status["owner"])
        if self._main == before:
            return
        words = status["message"]
        if status["item"] not in (None, before[1]):
            words = f"Main is red, so only its fix may land.\n{words}\n{_IF_VERIFY_IS_WRONG}"
        self.news.put(NewsLine(words, Tone.GOOD if status["verdict"] == "green" else Tone.BAD))

    def _look_at_alarms(self) -> None:
        try:
            alarms = self._client.call("alarms")["alarms"]
        except HubRefused as refusal:
            if refusal.code == "forbidden":  # they are for the hub's own operator
                return
            raise
        before, self._alarms = self._alarms, {(it["name"], it["raised_at"]) for it in alarms}
        for alarm in alarms:
            if (alarm["name"], alarm["raised_at"]) not in before:
                self.news.put(NewsLine(f"Alarm: {alarm['text']}", Tone.FOR_YOU))

    def _summarise(self) -> None:
        counts = Counter(self._running.values())
        counts.update({"waiting for you": len(self._waiting), "landed": self.landed})
        parts = [f"{number} {what}" for what, number in counts.items() if number]
        red = ["main is red"] if self._main[1] else []
        self.summary = f"{', '.join(red + parts) or 'Waiting for tasks'}. Ctrl-C stops."

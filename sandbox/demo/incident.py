"""Main goes red, and three lanes on two seats each want to fix it."""

from dataclasses import dataclass

from rich.text import Text

from onelane.sandbox.demo.narrator import Narrator
from onelane.sandbox.github import Commit, Pull
from onelane.sandbox.legacy import LegacySeat, parse_claim
from onelane.sandbox.slack import Message, Person
from onelane.sandbox.stage import Stage

_LANES = {"lane-1": "smith", "lane-2": "smith", "lane-3": "clara"}


@dataclass
class _Lane:
    """An agent, which talks to its seat's hub by mention."""

    stage: Stage
    name: str
    seat: str
    account: Person
    thread: Message | None = None

    def say(self, words: str) -> None:
        line = f"{self.stage.hubs[self.seat].app.mention} redmain {words} --lane {self.name}"
        message = self.stage.slack.say(self.account, self.stage.board, line, thread=self.thread)
        self.thread = self.thread or message

    def heard(self, words: str) -> bool:
        return self.thread is not None and any(words in r.text for r in self.thread.replies)


async def play_incident(stage: Stage, narrator: Narrator, sibling: LegacySeat) -> None:
    feature = stage.repo.open_pull("Add gift cards", author="lane-9")
    broken = await _break_main(stage, narrator, feature)
    owner, others = await _report_together(stage, narrator, broken)
    claim = await _keep_the_claim(stage, narrator, sibling, broken)
    await _fix(stage, narrator, owner, feature)
    await narrator.expect("the CLAIM is released in place", lambda: "state: released" in claim.text)
    await narrator.expect(
        "each waiting lane is told", lambda: all(lane.heard("is green") for lane in others)
    )
    await narrator.expect("merges resume", lambda: stage.repo.gate(feature) == "success")
    narrator.check(
        "no other lane was ever told to fix it", not any(o.heard("you own") for o in others)
    )


async def _break_main(stage: Stage, narrator: Narrator, feature: Pull) -> Commit:
    narrator.scene("Main goes red")
    broken = stage.repo.push("Tighten the write fence", author="lane-8")
    stage.repo.run(broken, "failure", jobs={"lint": "success", "test": "failure"})
    narrator.line("GitHub", Text(f"CI fails on {broken.sha[:9]}"))
    await narrator.expect(
        f"PR #{feature.number} is held", lambda: stage.repo.gate(feature) == "pending"
    )
    return broken


async def _report_together(
    stage: Stage, narrator: Narrator, broken: Commit
) -> tuple[_Lane, list[_Lane]]:
    narrator.scene("Three lanes on two seats report it at once")
    accounts = {seat: stage.add_bot(f"{seat}-swarm") for seat in stage.hubs}
    lanes = [_Lane(stage, name, seat, accounts[seat]) for name, seat in _LANES.items()]
    for lane in lanes:
        lane.say(f"report {broken.sha[:9]}")
    owner, *_ = await narrator.expect(
        "a lane owns it", lambda: [x for x in lanes if x.heard("you own")]
    )
    others = [lane for lane in lanes if lane is not owner]
    await narrator.expect(
        "the other two hold", lambda: all(lane.heard("already assigned to") for lane in others)
    )
    return owner, others


async def _keep_the_claim(
    stage: Stage, narrator: Narrator, sibling: LegacySeat, broken: Commit
) -> Message:
    def only_live_claim() -> Message | None:
        claims = (m for m in stage.slack.messages(stage.board) if parse_claim(m.text))
        live = [message for message in claims if "state: claimed" in message.text]
        return live[0] if len(live) == 1 else None

    narrator.scene("The claim is kept alive, and a seat that only polls history finds it")
    claim = await narrator.expect("one CLAIM is live", only_live_claim)
    first_text = claim.text
    await narrator.expect("its `until` is edited in place", lambda: claim.text != first_text)
    found = await sibling.report(broken.sha)
    narrator.check(
        f"the sibling stands down for seat {found.seat}",
        found.ts == claim.ts and not sibling.working,
    )
    return claim


async def _fix(stage: Stage, narrator: Narrator, owner: _Lane, feature: Pull) -> None:
    narrator.scene("The owner's fix is the only PR that can merge")
    repo = stage.repo
    fix = repo.open_pull("Fix the write fence", author=owner.name)
    owner.say(f"pr {fix.number}")
    await narrator.expect(
        f"PR #{fix.number} passes, and #{feature.number} is still held",
        lambda: (repo.gate(fix), repo.gate(feature)) == ("success", "pending"),
    )
    merged = repo.merge(fix)
    repo.run(merged, "success", jobs={"lint": "success", "test": "success"})
    narrator.line("GitHub", Text(f"PR #{fix.number} merges, and CI passes on {merged.sha[:9]}"))

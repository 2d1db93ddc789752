"""What becomes of a tracker's items: which will run, and why the rest will not."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from msgspec import Struct

from onelane.bot.core.slices import in_slices
from onelane.bot.core.text import Text, count, joined, lines, say
from onelane.bot.tasks.imports import tracked
from onelane.bot.tasks.imports.import_plan import Entry, Plan
from onelane.bot.tasks.rows import State
from onelane.bot.tasks.source import ANYBODY, WRITTEN_BY

_MOST_REASONS = 8
_MOST_NAMED = 10
_MISSING = "it depends on something that is not in the file"


class TrackerSummary(Struct, frozen=True):
    """From `will_run` to `cancelled`, the counts are of what was added."""

    tracker: str
    items: int
    example: str | None  # of their ids here
    will_run: int
    behind_held: int  # those of them that wait for work that is held or cancelled
    held: int
    done: int
    cancelled: int
    held_because: dict[str, int]  # the commonest reasons
    left_out: dict[str, int]  # by what they are
    finished_here: int  # they are open in the file
    stale: int  # the file is older than what an earlier import brought
    unknown_priorities: list[str]
    unvetted: int  # they will run, and the file does not say whether their authors have access
    renumbered: int
    absent: int  # they are unfinished here, and the file no longer has them
    first_absent: list[str]
    holds_absent: bool

    def heading(self) -> Text:
        ids = say(", with ids here such as `{}`", self.example) if self.example else ""
        return say("Recognised {}: {}{}.", self.tracker, count(self.items, "item"), ids)

    def describe(self) -> Text:
        behind = say(" ({} only after held or cancelled work)", self.behind_held)
        added = say(
            "Of those added: {} will run{}, {} held, {} done already, {} cancelled.",
            *(self.will_run, behind if self.behind_held else ""),
            *(self.held, self.done, self.cancelled),
        )
        others = self.held - sum(self.held_because.values())
        left_out = joined(count(number, noun) for noun, number in self.left_out.items())
        unknown = joined(self.unknown_priorities)
        unvetted = say(
            "The file does not say who has write access, so {} will run whoever wrote the text. If "
            "strangers can open issues, import the output of `{}`, which holds theirs.",
            *(self.unvetted, "gh api --paginate 'repos/{owner}/{repo}/issues?state=all'"),
        )
        absent = say(
            "No longer in the file, so held: {} ({}). `/allocate cancel ID` drops one."
            if self.holds_absent
            else "Not in this file, but still open here: {} ({}). If they have been closed, "
            "export closed items too, or `/allocate cancel ID`.",
            *(self.absent, joined(self.first_absent)),
        )
        return lines(
            added if self.will_run + self.held + self.done + self.cancelled else "",
            *(say("  {} held: {}", number, why) for why, number in self.held_because.items()),
            say("  {} held for other reasons", others) if others else "",
            say("`/allocate list --held` shows them; `/allocate resume ID` lets one run.")
            if self.held
            else "",
            say("Read what outsiders wrote before you `/allocate approve ID`.")
            if tracked.BY_AN_OUTSIDER in self.held_because
            else "",
            unvetted if self.unvetted else "",
            say("Renumbered in the file, and keeping their old ids here: {}.", self.renumbered)
            if self.renumbered
            else "",
            absent if self.absent else "",
            left_out and say("Left out, as not work to run: {}.", left_out),
            say("Open in the file, but finished here and not run again: {}.", self.finished_here)
            if self.finished_here
            else "",
            say("Older in the file than here, so ignored: {}.", self.stale) if self.stale else "",
            unknown and say("These priorities are unknown, and count as medium: {}.", unknown),
        )


async def summarised(
    tracker: str, entries: Sequence[Entry], plan: Plan, left_out: Counter[str]
) -> TrackerSummary:
    states, reasons, priorities = Counter[State](), Counter[str](), set[str]()
    stuck, finished_here = await _stuck(plan.new), 0
    missing = {it.record for it in plan.new if it.draft.unresolved}
    forced = {it.name for it in plan.updates}
    work = [it for it in entries if not it.left_out]
    behind = stale = unvetted = 0
    async for some in in_slices(work):
        for entry in some:
            draft = entry.draft
            if word := (draft.metadata or {}).get("tracker_priority"):
                priorities.add(str(word))
            if entry.existing:
                stale += entry.name not in forced and tracked.is_stale(entry)
                finished_here += (
                    entry.existing.state in tracked.FINISHED and draft.state is State.OPEN
                )
            elif draft.state is State.OPEN and (draft.hold or entry.name in missing):
                reasons[(draft.hold_reason or _MISSING).partition(" (")[0]] += 1  # less who has it
            else:
                states[draft.state] += 1
                behind += draft.state is State.OPEN and entry.id in stuck
                is_anybodys = (draft.metadata or {}).get(WRITTEN_BY) == ANYBODY
                unvetted += draft.state is State.OPEN and is_anybodys
    return TrackerSummary(
        tracker=tracker,
        items=len(work) + left_out.total(),
        example=work[0].name if work else None,
        will_run=states[State.OPEN],
        behind_held=behind,
        held=reasons.total(),
        done=states[State.DONE],
        cancelled=states[State.CANCELLED],
        held_because=dict(reasons.most_common(_MOST_REASONS)),
        left_out=dict(left_out.most_common()),
        finished_here=finished_here,
        stale=stale,
        unknown_priorities=sorted(priorities)[:_MOST_REASONS],
        unvetted=unvetted,
        renumbered=plan.renumbered,
        absent=len(plan.absent),
        first_absent=[it.source or it.key for it in plan.absent[:_MOST_NAMED]],
        holds_absent=plan.holds_absent,
    )


async def _stuck(new: Sequence[Entry]) -> set[int]:
    """The tasks that cannot run until a person acts, and all that wait for them."""
    dependents, stuck = defaultdict[int, list[int]](list), list[int]()
    async for some in in_slices(new):
        for entry in some:
            draft = entry.draft
            for id in entry.prerequisites:
                dependents[id].append(entry.id)
            if draft.hold or draft.unresolved or draft.state is State.CANCELLED:
                stuck.append(entry.id)
    for id in stuck:  # which grows
        stuck += dependents.pop(id, ())
    return set(stuck)

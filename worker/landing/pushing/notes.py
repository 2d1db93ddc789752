"""How each change's lease ends, in words for its author. The first line is also printed."""

from collections.abc import Sequence

from onelane.worker.landing.change import Change, Conclusion
from onelane.worker.landing.pushing.evidence import RunEnding
from onelane.worker.runner.verdict import RunOutcome, paragraphs

_MOST_NAMED = 50


def landed(approved: str, branch: str, commit: str, verified: str | None = None) -> Conclusion:
    """`verified` is what the branch was moved to, if this lander moved it."""
    words = "Landed on" if verified else "It is already in"
    evidence = {"landed": commit, **({"verified": verified} if verified else {})}
    notes = f"{words} {branch}, as {commit[:10]}."
    return Conclusion(RunOutcome.COMPLETED, notes, approved, evidence=evidence)


def conflict(branch: str, head: str, files: Sequence[str]) -> Conclusion:
    named = list(files[:_MOST_NAMED])
    more = f" and {len(files) - len(named)} more" if len(files) > len(named) else ""
    notes = (
        f"Sent back: it conflicts with {branch} in {', '.join(named)}{more}.\n\n"
        f"Resolve the conflicts with {branch}, which is at {head[:10]}, and keep what both sides "
        "meant to do."
    )
    return Conclusion(RunOutcome.CHANGES, notes, evidence={"conflicts": named, "onto": head})


def breakage(change: Change, branch: str, parent: str, ending: RunEnding) -> Conclusion:
    below = f"{branch} at {parent[:10]}"
    context = (
        f"It does not mend {below}."
        if change.is_fix
        else f"Without this change, {below} passes. With it, every run failed. If it passes by "
        f"itself, it clashes with something that has landed on {branch} since it was written."
    )
    notes = paragraphs(f"Sent back: with it, {ending.how}.", context, ending.output)
    return Conclusion(RunOutcome.CHANGES, notes, evidence={"onto": parent})


def overtaken(change: Change, tip: str) -> Conclusion:
    notes = f"Not landed: {change.branch} has moved since it was approved, so it is reviewed again."
    return Conclusion(RunOutcome.SUPERSEDED, notes, tip)


def impossible(why: str) -> Conclusion:
    return Conclusion(RunOutcome.FAILED, f"Not landed. {why}", final=True)


def unprepared(why: str) -> Conclusion:
    return Conclusion(RunOutcome.UNPREPARED, f"Not landed. {why}", condition="checkout")


def refused(branch: str, why: str) -> Conclusion:
    complaint = " ".join(why.split())
    return unprepared(f"It passed, but origin refused the push to {branch}. {complaint}")

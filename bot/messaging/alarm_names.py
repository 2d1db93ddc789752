"""Every alarm that a hub can raise. The reference lists them from here."""

from enum import StrEnum
from typing import Self


class AlarmName(StrEnum):
    meaning: str

    def __new__(cls, name: str, meaning: str) -> Self:
        member = str.__new__(cls, name)
        member._value_, member.meaning = name, meaning
        return member

    RED_UNOWNED = "red-main-claim-broken", "Main is red and has no owner."
    BLOCKER_UNOWNED = "blocker-unowned", "Another blocker has no owner."
    NO_FIX = "red-main-no-pr", "The red's owner has shown no fix for twice `CLAIM_TTL_MS`."
    FIXERS_FAILED = "red-main-mint-cap", "Two fixers have failed, so no more will be started."
    BASE_FAILING = (
        "landing-base-failing",
        "A lander can land nothing, because verify fails on a branch that does not count as red.",
    )
    CLAIM_UNREADABLE = (
        "bridge-claim-unreadable",
        "A claim in the channel cannot be read, and holds this seat until `redmain void`.",
    )
    CLAIM_FROZEN = "bridge-claim-frozen", "Slack refuses to edit this seat's claim."
    BOARD_UNREADABLE = "board-unreadable", "Reading the channel has failed for two beats."
    APP_SHARED = "slack-app-shared", "Another process is connected to this seat's Slack app."
    CONNECTION_STALE = "slack-connection-stale", "Slack still counts a connection that was lost."
    GITHUB_FAILING = (
        "github-failing",
        "Credentials, a permission or the quota have failed, or GitHub has been down for five "
        "minutes. Main keeps its last state.",
    )
    NO_VERDICT = (
        "github-no-verdict",
        "Main's head has had no verdict for `ONELANE_VERDICT_MINUTES`. GitHub shows a run that "
        "timed out as cancelled, which is no verdict. Or a check that failed has not run since.",
    )
    SIGNAL_UNMATCHED = "github-signal-unmatched", "A signal matches nothing, so merges are held."
    GATE_SHARED = "github-gate-shared", "With no Slack, another seat also writes the merge status."
    ISSUES_FAILING = "github-issues", "Issues cannot be read or written. Their tasks stay as is."
    LEASE_REJECTED = (
        "allocator-claim-rejected",
        "A defect: the allocator chose a lease that its own last check refused.",
    )
    STEP_FAILED = (
        "step-failed",
        "A defect has stopped one of the hub's jobs, and whatever depends on it holds. The log's "
        "`step_set_aside` line has the traceback to report.",
    )

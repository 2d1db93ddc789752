"""What the guard asks the hub and tells it, on one lane's behalf."""

import os
import re
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from onelane.common.environment import exported
from onelane.common.exit_codes import Outcome
from onelane.worker.client.endpoint import is_in_a_run
from onelane.worker.client.hub import Answer, HubClient, HubRefused, HubUnreachable
from onelane.worker.git import queries
from onelane.worker.guard import checkout
from onelane.worker.guard.acts import Act, Intent
from onelane.worker.guard.dialects import DIALECTS
from onelane.worker.guard.hooks.calls import CannotInstall
from onelane.worker.guard.hooks.git import GitHook
from onelane.worker.guard.options import GuardOptions

_RAIL = "This is a guard rail, not a security boundary: please do not work around it."
_MARK = "Unrelated to red main"
_MARKED = re.compile(r"unrelated[\s_-]+to[\s_-]+(?:the[\s_-]+)?red\b", re.IGNORECASE)
_PULL_URL = re.compile(r"https?://[^\s\"\\]+/pull/(\d+)")
_FREE = ("green", "yours")
_LONGEST_BODY = 262_144
_NOUNS = {
    Act.PUSH: "a push to {}",
    Act.MERGE_BRANCH: "a merge into {}",
    Act.MERGE_PR: "merging or queuing a pull request into {}",
    Act.OPEN_PR: "a new pull request",
    Act.UNKNOWN: "a line that is nested too deeply to read, and may land on {}",
}
_RULES = (
    "If main is red, do not fix it unasked. Run `onelane redmain report SHA`, and go ahead only on "
    '"you own". On "already assigned", hold: no branch or PR for the red, and no push or merge to '
    "main. Other work goes on."
)


class Denial(NamedTuple):
    code: int
    message: str


class GuardedLane:
    def __init__(self, options: GuardOptions) -> None:
        self._options = options.completed()
        # Claude Code runs a hook wherever its shell has got to, which may be another repository.
        project = exported("CLAUDE_PROJECT_DIR") if options.mode == "claude" else None
        self._home = Path(project or ".")

    def refusal(self, intents: Iterable[Intent]) -> Denial | None:
        return next(filter(None, map(self._refusal, intents)), None)

    def status(self, lane: str | None = None) -> Answer:
        try:
            return self._as_lane("redmain status", lane=lane)
        except HubRefused as refusal:
            is_ambiguous = refusal.code == "invalid" and self._options.repo is None
            if not (is_ambiguous and (origin := queries.repository(self._home))):
                raise
        self._options = self._options._replace(repo=origin)  # the hub watches several
        return self.status(lane)

    def briefing(self) -> str:
        try:
            news = [self.status(self._options.lane)["message"], *map(_holding, self._leases())]
        except (HubRefused, HubUnreachable) as error:
            news = [f"{error} Until it answers, pushes and merges to main are refused."]
        return "\n".join([f"Onelane: you are the lane {self._options.lane}.", *news, _RULES])

    def renew(self) -> dict[str, float]:
        """Return what the lane holds, and for how many seconds each."""
        held = {}
        for lease in self._leases():
            with suppress(HubRefused):  # it ended just now, which its absence tells the lane
                answer = self._call("lease renew", lease_id=lease["lease_id"], fence=lease["fence"])
                held[f"task {lease['task_id']}"] = answer["lease_seconds"]
        ruling = self.status(self._options.lane)
        if ruling["owner"] == self._options.lane and ruling["verdict"] in ("yours", "held"):
            self._as_lane("redmain renew", fence=ruling["fence"])
            held[ruling["item"]] = float("inf")
        return held

    def register(self, intent: Intent, response: str) -> str | None:
        """If the owner has just opened its fix, tell the hub. Return what the hub said."""
        numbers = _PULL_URL.findall(response)
        if not numbers or _is_marked(intent):
            return None
        lane = self._lane(intent)
        if (ruling := self.status(lane))["verdict"] != "yours":
            return None
        if not self._mains_at_stake(intent, ruling):
            return None
        branch = queries.output(intent.place.folder, "git", "branch", "--show-current") or None
        fix = {"number": numbers[-1], "branch": branch, "fence": ruling["fence"], "lane": lane}
        return str(self._as_lane("redmain pr", **fix)["message"])

    def _refusal(self, intent: Intent) -> Denial | None:
        if intent.is_left_to_git and self._will_git_ask(intent):
            return None
        if intent.act is Act.OPEN_PR:
            found, main = self._against_a_new_pr(intent), ""
        else:
            found, main = self._against_landing(intent)
        what = _NOUNS[intent.act].format(main)
        if found is None:
            return None
        is_a_guess = intent.act is Act.PUSH and any("*" in it for it in intent.branches)
        hint = " If it was for another branch, name that branch." if is_a_guess else ""
        return Denial(found.code, f"Onelane refused {what}. {found.message}{hint}\n{_RAIL}")

    def _will_git_ask(self, intent: Intent) -> bool:
        dialect, folder = DIALECTS.get(self._options.mode), intent.place.folder
        if dialect is None or not dialect.runs_git_hooks:
            return False
        try:
            return GitHook(folder if folder.is_dir() else self._home).is_in_force()
        except CannotInstall:
            return False

    def _against_a_new_pr(self, intent: Intent) -> Denial | None:
        if _is_marked(intent):
            return None
        try:
            ruling = self.status(self._lane(intent))
        except (HubRefused, HubUnreachable):
            return None  # a PR changes nothing on main, so an outage need not stop it
        is_red = ruling["item"] is not None
        if ruling["verdict"] == "yours" or not is_red or not self._mains_at_stake(intent, ruling):
            return None
        mend = f'If this PR has nothing to do with the red, put "{_MARK}" in its body.'
        return Denial(Outcome.HELD, f"{ruling['message']}\n{mend}")

    def _against_landing(self, intent: Intent) -> tuple[Denial | None, str]:
        """With main's name. The hub is asked first, since it may know that name best."""
        ruling: Answer = {}
        try:
            ruling = self.status(self._lane(intent))
            is_free = ruling["verdict"] in _FREE
            found = None if is_free else Denial(ruling["exit_code"], ruling["message"])
            if ruling.get("blocker"):  # it holds even the owner of a red
                found = Denial(Outcome.HELD, ruling["message"])
        except (HubRefused, HubUnreachable) as error:
            found = _in_doubt(error)
        if not (mains := self._mains_at_stake(intent, ruling)):
            return None, ""
        try:
            if ruling:
                self._check_lease()
        except (HubRefused, HubUnreachable) as error:
            found = _in_doubt(error)
        fix = ruling["pr"] if ruling.get("verdict") == "yours" and not found else None
        if intent.act is Act.MERGE_PR and (found or fix):
            number, base = checkout.pull_request(intent)
            if base is not None and base not in mains:
                return None, ""
            if fix is not None and number not in (None, fix):
                mend = f"If #{number} is the fix now, say `onelane redmain pr {number}`."
                rule = f"Only the fix, PR #{fix}, may merge while main is red."
                found = Denial(Outcome.HELD, f"{rule} {mend}")
        if found is None or found.code == Outcome.HELD:
            _tell_the_wrapper(is_blocked=found is not None)
        return found, mains[0]

    def _mains_at_stake(self, intent: Intent, ruling: Answer) -> Sequence[str]:
        """Main's names, if the act may land on this repository's main."""
        watched = ruling.get("repository") or self._options.repo
        if not checkout.is_about(intent, self._home, watched):
            return ()
        name = self._options.branch or ruling.get("branch")
        if name is None and ruling.get("verdict") not in _FREE:  # only then is it worth the wait
            name = checkout.default_branch(self._home)
        mains = queries.main_names(self._home, name)
        return mains if checkout.may_land_on_main(intent, mains) else ()

    def _check_lease(self) -> None:
        """A wrapper's child that has outlived its lease must not land its work."""
        id, fence = os.environ.get("ONELANE_LEASE_ID"), os.environ.get("ONELANE_FENCE")
        if id and fence:
            self._call("lease renew", lease_id=id, fence=fence)

    def _lane(self, intent: Intent) -> str | None:
        return intent.place.variables.get("ONELANE_LANE") or self._options.lane

    def _leases(self) -> list[Answer]:
        """A wrapper's child has one of its lane's."""
        held, own = self._call("task mine", lane=self._options.lane), exported("ONELANE_LEASE_ID")
        return [it for it in held["assignments"] if own in (None, str(it["lease_id"]))]

    def _as_lane(self, verb: str, **arguments: object) -> Answer:
        owner = {"lane": self._options.lane, "repo": self._options.repo}
        return self._call(verb, **(owner | arguments))

    def _call(self, verb: str, **arguments: object) -> Answer:
        # A hook that is timed out lets the command through, so this must give up first.
        return HubClient.find(timeout=3, retries=1).call(verb, **arguments)


def _in_doubt(error: HubRefused | HubUnreachable) -> Denial:
    if isinstance(error, HubUnreachable):
        return Denial(Outcome.COULD_NOT_CHECK, str(error))
    is_over = error.code == "stale" or (error.code == "unauthorized" and is_in_a_run())
    return Denial(Outcome.LOST if is_over else Outcome.COULD_NOT_CHECK, f"{error} Hold.")


def _tell_the_wrapper(*, is_blocked: bool) -> None:
    """So that the task waits for green and spends no attempt, unless a later try gets through."""
    if path := exported("ONELANE_BLOCKED_FILE"):
        try:
            if is_blocked:
                Path(path).touch()
            else:
                Path(path).unlink(missing_ok=True)
        except OSError as error:  # as in a sandbox. The refusal must still be given
            print(
                f"onelane guard: ONELANE_BLOCKED_FILE cannot be written: {error}", file=sys.stderr
            )


def _holding(lease: Answer) -> str:
    finish = f"onelane task done {lease['task_id']} --fence {lease['fence']}"
    how = "It ends when you exit." if "ONELANE_TASK_FILE" in os.environ else f"Finish: `{finish}`."
    return f"You hold task {lease['task_id']}: {lease['title']}. {how}"


def _is_marked(intent: Intent) -> bool:
    text = intent.text
    if intent.body_file and (path := intent.place.folder / intent.body_file).is_file():
        with suppress(OSError), path.open(encoding="utf-8", errors="replace") as file:
            text += "\n" + file.read(_LONGEST_BODY)
    return bool(_MARKED.search(text))

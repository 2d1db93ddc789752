"""The guard's arguments. argparse would be slow to load, and exits 2, which blocks a tool call."""

from typing import NamedTuple

from onelane.common.environment import exported
from onelane.worker.client import sessions
from onelane.worker.client.endpoint import NoHub, setting
from onelane.worker.guard.dialects import DIALECTS
from onelane.worker.guard.failsafe import CONFIRM, Misuse

USAGE = """\
Usage: onelane guard [AGENT | pre-push] [OPTIONS] [REMOTE URL]
       onelane guard [OPTIONS] -- COMMAND

  Refuse what a red main forbids this lane. It is a guard rail, not a security boundary.

  AGENT     claude (the default), codex, gemini or opencode: answer that agent's hook event on
            standard input. Exit 2 refuses.
  pre-push  Answer the refs that git gives its pre-push hook on standard input.
  COMMAND   Judge a command, or one quoted shell line, without running it.

  The last two exit 0 to allow, 3 for held, 5 for a lost lease and 6 for could not check.

Options:
  --lane NAME        This lane. [default: ONELANE_LANE]
  --branch NAME      The branch to guard. [default: ONELANE_BRANCH, or origin's default]
  --repo OWNER/NAME  On a hub that watches several. [default: ONELANE_REPO]
  --json             With COMMAND, print the answer as JSON.
  --confirm          Print `allowed` or `refused`, so that a hook can tell a verdict from a crash.
"""

_SETTINGS = {"--lane": "ONELANE_LANE", "--branch": "ONELANE_BRANCH", "--repo": "ONELANE_REPO"}


class GuardOptions(NamedTuple):
    mode: str
    lane: str | None
    branch: str | None
    repo: str | None
    command: list[str]
    as_json: bool
    is_confirming: bool = False
    session: str | None = None  # the lane's name, if nothing else gives one

    def completed(self) -> "GuardOptions":
        """With what .env adds. Reading it is slow, so this waits until the hub is to be asked."""
        lane = self.lane or _setting("ONELANE_LANE") or self.session or sessions.surrounding_lane()
        branch = self.branch or _setting("ONELANE_BRANCH")
        repo = self.repo or _setting("ONELANE_REPO")
        return self._replace(lane=lane and lane.lower(), branch=branch, repo=repo)


def read(arguments: list[str]) -> GuardOptions:
    mode, given, command, as_json, words = "claude", {}, [], False, iter(arguments)
    for word in words:
        name, _, value = word.partition("=")
        if word == "--":
            mode, command = "command", list(words)
        elif word in (*DIALECTS, "pre-push") and mode != "pre-push":
            mode = word
        elif word == "--json":
            as_json = True
        elif word == CONFIRM:
            continue
        elif name in _SETTINGS and (value := value or next(words, "")):
            given[name] = value
        elif word in ("-h", "--help"):
            return GuardOptions("help", None, None, None, [], False)
        elif mode == "pre-push" and not word.startswith("-"):
            command.append(word)  # git passes its hook the remote's name and URL
        else:
            raise Misuse(f"{word} is not understood, or lacks its value")
    if mode == "command" and not command:
        raise Misuse("no command follows --")
    lane, branch, repo = (given.get(name) or exported(it) for name, it in _SETTINGS.items())
    return GuardOptions(
        mode, lane and lane.lower(), branch, repo, command, as_json, CONFIRM in arguments
    )


def _setting(name: str) -> str | None:
    try:
        return setting(name)
    except NoHub:
        return None  # an unreadable .env is reported, and holds, when the hub is asked

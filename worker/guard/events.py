"""A coding agent's hooks. An event comes as JSON; exit 2 refuses, and any other allows."""

import json
import os
import re
import shlex
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from onelane.worker.client import sessions
from onelane.worker.client.endpoint import HubRefused, HubUnreachable
from onelane.worker.guard.dialects import DIALECTS, START
from onelane.worker.guard.failsafe import Misuse
from onelane.worker.guard.options import GuardOptions

if TYPE_CHECKING:
    from onelane.worker.guard.acts import Intent
    from onelane.worker.guard.lane import GuardedLane

Event = dict[str, Any]

_REFUSE = 2
# Most lines are not, and loading the shell reader would be an eighth of their wait.
_WORTH_READING = r"\b(?:gh|curl|git(?! (?:status|diff|log|show|add|commit)\s))\b"
_MAY_INSTALL_HOOKS = (
    r"\b(?:lefthook|husky|hooksPath|install|ci|prepare|setup|yarn|(?:p?npm|bun) (?:i|add))\b"
)
_SPEAKS_AS_A_LANE = ("_blocker", "next_task", "finish_task")
_RENEWAL_SECONDS = 30.0
_STAMP_SECONDS = 7 * 86400


def answer(given: GuardOptions, payload: bytes) -> tuple[int, str]:
    event, dialect = _read(payload), DIALECTS[given.mode]
    if session := str(event.get("session_id") or ""):
        given = given._replace(session=sessions.lane_of(given.mode, session))
    name = event.get("hook_event_name", dialect.before)
    said: Event = {}
    if name == START:
        _forget_old_lanes()
        _name_the_lane(given.completed())
        said["additionalContext"] = "\n".join([_lane(given).briefing(), *_restore(event)])
    elif name == dialect.before:
        if (found := _intents(given, event)) and (refusal := _lane(given).refusal(found)):
            print(refusal.message, file=sys.stderr)
            return _REFUSE, _denial(given, refusal.message)
        if dialect.new_input and (signed := _with_lane(given, event)):
            said[dialect.new_input] = signed
    elif name == dialect.after and (news := _after_a_tool(given, event)):
        said["additionalContext"] = "\n".join(news)
    return 0, _output(name, said) if said else ""


def _denial(given: GuardOptions, reason: str) -> str:
    """On the exit code alone, Claude Code shows the model the hook's whole script."""
    if not (given.is_confirming and given.mode == "claude"):
        return ""
    said = {"permissionDecision": "deny", "permissionDecisionReason": reason}
    return _output("PreToolUse", said)


def _output(event: str, said: Event) -> str:
    return json.dumps({"hookSpecificOutput": {"hookEventName": event, **said}}) + "\n"


def _read(payload: bytes) -> Event:
    try:
        event = json.loads(payload)
    except (ValueError, RecursionError) as error:
        raise Misuse(f"standard input is not a hook event in JSON ({error})") from None
    tool_input = event.get("tool_input", {}) if isinstance(event, dict) else None
    if not isinstance(tool_input, dict):
        raise Misuse("standard input is not a hook event")
    return dict(event)


def _lane(given: GuardOptions) -> "GuardedLane":
    from onelane.worker.guard.lane import GuardedLane

    return GuardedLane(given)


def _intents(given: GuardOptions, event: Event) -> "list[Intent]":
    line = event.get("tool_input", {}).get("command")
    if isinstance(line, str) and not re.search(_WORTH_READING, re.sub(r"""['"\\]""", "", line)):
        return []
    from onelane.worker.guard import intents
    from onelane.worker.guard.script import ShellState

    folder = Path(event.get("cwd") or ".")
    place = ShellState(folder, is_as_found=DIALECTS[given.mode].tells_the_folder)
    return list(intents.of_tool(event.get("tool_name", ""), event.get("tool_input", {}), place))


def _with_lane(given: GuardOptions, event: Event) -> Event | None:
    """The arguments for one of Onelane's MCP tools, whose server cannot tell who is calling."""
    name = str(event.get("tool_name"))
    if "onelane" in name.lower() and name.endswith(_SPEAKS_AS_A_LANE):
        return {**event.get("tool_input", {}), "lane": given.completed().lane}
    return None


def _name_the_lane(given: GuardOptions) -> None:
    """So that the session's own commands, and git's hook under them, speak as the same lane."""
    if given.lane and given.mode == "gemini":
        sessions.leave_for_children(given.lane)
    elif given.lane and given.mode == "claude" and (path := os.environ.get("CLAUDE_ENV_FILE")):
        with Path(path).open("a", encoding="utf-8") as file:
            file.write(f"export ONELANE_LANE={shlex.quote(given.lane)}\n")


def _forget_old_lanes() -> None:
    for note in sessions.cache_folder().glob("*"):
        with suppress(FileNotFoundError):  # another session is starting too
            is_ours = note.suffix in (".renewal", ".session")
            if is_ours and note.stat().st_mtime < time.time() - _STAMP_SECONDS:
                note.unlink()


def _after_a_tool(given: GuardOptions, event: Event) -> list[str]:
    line = event.get("tool_input", {}).get("command")
    may_have_installed = isinstance(line, str) and re.search(_MAY_INSTALL_HOOKS, line)
    return _register(given, event) + _renew(given) + (_restore(event) if may_have_installed else [])


def _restore(event: Event) -> list[str]:
    """git's hook is the only one that sees a push inside a script."""
    from onelane.worker.git.queries import is_in_a_checkout
    from onelane.worker.guard.hooks.calls import CannotInstall
    from onelane.worker.guard.hooks.git import GitHook

    try:
        if is_in_a_checkout(folder := Path(event.get("cwd") or ".").absolute()):
            GitHook(folder).restore()
    except (CannotInstall, OSError) as error:
        return [f"Onelane's pre-push hook could not be kept in place. {error}"]
    return []


def _register(given: GuardOptions, event: Event) -> list[str]:
    opened = [intent for intent in _intents(given, event) if intent.opens_a_pr]
    if not opened:
        return []
    try:
        news = _lane(given).register(opened[-1], json.dumps(event.get("tool_response")))
    except (HubRefused, HubUnreachable) as error:
        news = f"{error} If this PR fixes red main, say `onelane redmain pr NUMBER`."
    return [news] if news else []


def _renew(given: GuardOptions) -> list[str]:
    """A file lists what the lane held. Its time says when to renew, so most calls cost a `stat`."""
    name = given.lane or given.session or given.completed().lane
    if name is None or "ONELANE_TASK_FILE" in os.environ:  # a wrapper renews for its child
        return []
    stamp = sessions.cache_folder() / f"{name.encode().hex()[:200]}.renewal"
    if stamp.exists() and 0 < stamp.stat().st_mtime - time.time() <= _RENEWAL_SECONDS:
        return []
    stamp.parent.mkdir(parents=True, exist_ok=True)
    stamp.touch()
    before, pause = stamp.read_text("utf-8").splitlines(), _RENEWAL_SECONDS
    try:
        held = _lane(given).renew()
        stamp.write_text("\n".join(held), "utf-8")
        pause = min([pause, *(seconds / 10 for seconds in held.values())])
        news = [f"Onelane: you no longer hold {it}." for it in before if it not in held]
    except (HubRefused, HubUnreachable) as error:
        news = [f"Onelane could not renew {', '.join(before)}. {error}"] if before else []
    os.utime(stamp, (time.time() + pause,) * 2)
    return news

"""What a command would do that a red main may forbid."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from onelane.worker.guard import script, shell
from onelane.worker.guard.acts import CURRENT, EVERY, UPSTREAM, Act, Intent, as_patterns
from onelane.worker.guard.script import Invocation, ShellState

_PUSH_VALUES = {"-o", "--push-option", "--repo", "--receive-pack", "--exec", "-P", "--prefix"}
_MERGE_VALUES = {"-m", "--message", "-s", "--strategy", "-X", "--strategy-option", "-F", "--file"}
# git lets no alias take one of these names, so they need not be looked up.
_BUILT_IN = {
    *("", "add", "am", "apply", "archive", "bisect", "blame", "branch", "cat-file", "check-ignore"),
    *("checkout", "cherry-pick", "clean", "clone", "commit", "config", "describe", "diff", "fetch"),
    *("for-each-ref", "format-patch", "grep", "help", "init", "log", "ls-files", "ls-remote"),
    *("ls-tree", "merge", "merge-base", "mv", "pull", "push", "rebase", "reflog", "remote"),
    *("reset", "restore", "rev-list", "rev-parse", "revert", "rm", "shortlog", "show", "show-ref"),
    *("stash", "status", "submodule", "subtree", "switch", "symbolic-ref", "tag", "worktree"),
}
_NAMES_A_PROGRAM = r"\b(?:git|gh|curl)\b"
_MAY_MISS_THE_HOOK = (
    r"(?i)--no-veri|hooks(?:path|/| remove| uninstall)|git_config|git_dir|--git-dir|husky|lefthook"
    r"|include\.path|\bclone\b"
)


def of_line(line: str, place: ShellState) -> Iterator[Intent]:
    try:
        for run in script.runs(line, place):
            for intent in of_run(run):
                if intent.is_left_to_git and re.search(_MAY_MISS_THE_HOOK, line):
                    intent = intent._replace(is_left_to_git=False)
                yield intent
    except RecursionError:
        if re.search(_NAMES_A_PROGRAM, line):
            yield Intent(Act.UNKNOWN, place)


def of_run(run: Invocation) -> Iterator[Intent]:
    match run.words:
        case ["git", *arguments]:
            yield from _of_git(arguments, run.place)
        case ["gh" | "curl", *_]:
            from onelane.worker.guard import github_calls

            yield from github_calls.of_run(run)


def of_tool(name: str, given: Mapping[str, Any], place: ShellState) -> Iterator[Intent]:
    """For a coding agent's tool call: its shell, or one of the GitHub MCP server's tools."""
    if name.rpartition("__")[2] in ("Bash", "bash", "run_shell_command"):
        if folder := given.get("dir_path") or given.get("workdir"):
            place = place.moved(folder)
        return of_line(given.get("command", ""), place)
    from onelane.worker.guard import github_calls

    return github_calls.of_tool(name, given, place)


def _of_git(arguments: list[str], place: ShellState) -> Iterator[Intent]:
    verb, rest, place = script.git_command(arguments, place)
    if verb == "subtree" and "push" in rest:
        rest.remove(verb := "push")
    if verb == "push":
        options, operands = shell.options(rest, _PUSH_VALUES)
        if branches := _pushed_to(options, operands[1:]):
            remote = next(iter(operands), options.get("--repo"))
            is_named = not any("*" in it or it.startswith(("@", CURRENT)) for it in branches)
            is_plain = not place.is_lost and "$" not in (remote or "")
            is_certain = is_plain and (is_named or (place.is_as_found and EVERY not in branches))
            yield Intent(Act.PUSH, place, branches, remote=remote, is_left_to_git=not is_certain)
    elif verb in ("merge", "pull"):
        operands = shell.options(rest, _MERGE_VALUES)[1]
        if sources := operands if verb == "merge" else [f"origin/{it}" for it in operands[1:]]:
            yield Intent(Act.MERGE_BRANCH, place, _fetched(sources, place))
    elif verb not in _BUILT_IN:
        yield from _of_alias(verb, rest, place)


def _of_alias(name: str, arguments: list[str], place: ShellState) -> Iterator[Intent]:
    import shlex

    from onelane.worker.guard import checkout

    if name in place.aliases or not (meaning := checkout.git(place, "config", f"alias.{name}")):
        return
    line = meaning[1:] if meaning.startswith("!") else f"git {meaning}"
    place = place._replace(aliases=(*place.aliases, name))
    yield from of_line(f"{line} {shlex.join(arguments)}", place)


def _fetched(sources: Sequence[str], place: ShellState) -> list[str]:
    if "FETCH_HEAD" not in sources or place.fetched is None:
        return list(sources)
    return [it for it in sources if it != "FETCH_HEAD"] + [f"origin/{it}" for it in place.fetched]


def _pushed_to(options: Mapping[str, str], refspecs: list[str]) -> list[str]:
    is_dry = any(re.fullmatch(r"-[a-z]*n[a-z]*", it) for it in options)
    if is_dry or options.keys() & {"--dry-run", "-h", "--help"}:
        return []
    if options.keys() & {"--all", "--branches", "--mirror"}:
        return [EVERY]
    if not refspecs:
        return [] if "--tags" in options else [UPSTREAM]
    if refspecs[0] == "tag":
        refspecs = refspecs[2:]
    return [_destination(it) for refspec in refspecs for it in as_patterns(refspec)]


def _destination(refspec: str) -> str:
    name = refspec.lstrip("+").rpartition(":")[2].removeprefix("refs/").removeprefix("heads/")
    return CURRENT if name == "@" else name or EVERY

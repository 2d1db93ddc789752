"""What a command would do that a red main may forbid."""

import re
from collections.abc import Iterator, Mapping, Sequence
from enum import Enum, auto
from typing import Any, NamedTuple

from onelane.worker.guard import script, shell
from onelane.worker.guard.script import Invocation, ShellState

CURRENT = "HEAD"  # as a branch: whichever is checked out
UPSTREAM = "@{push}"  # wherever a bare `git push` would go
EVERY = "*"

_GIT_VALUES = {"-C", "-c", "--git-dir", "--work-tree", "--namespace"}
_PUSH_VALUES = {"-o", "--push-option", "--repo", "--receive-pack", "--exec"}
_MERGE_VALUES = {"-m", "--message", "-s", "--strategy", "-X", "--strategy-option", "-F", "--file"}
_GH_VALUES = {
    *("-R", "--repo", "-b", "--body", "-F", "--body-file", "-t", "--title", "--subject"),
    *("-A", "--author-email", "--match-head-commit"),
}
_API_BODIES = {"-f", "-F", "--field", "--raw-field", "--input", "-d", "--data", "--json"}
_MERGE_API = r"/pulls/([^/\s]+)/merge\b|/merges\b"
_MERGE_MUTATION = r"\b(?:mergePullRequest|enqueuePullRequest|enablePullRequestAutoMerge)\b"
_MERGE_COMMENT = r"(?im)^[^\S\n]*(?:@?bors (?:r\+|merge)|@mergify(?:io)? queue|/(?:trunk )?merge\b)"
_NAMES_A_PROGRAM = r"\b(?:git|gh|curl)\b"


class Act(Enum):
    PUSH = auto()
    MERGE_BRANCH = auto()
    MERGE_PR = auto()  # now, or by queuing it
    OPEN_PR = auto()
    UNKNOWN = auto()  # it could be any of them


class Intent(NamedTuple):
    act: Act
    place: ShellState
    branches: Sequence[str] = ()  # that it pushes to, or merges from
    pr: str | None = None  # as `gh` takes it: a number, a URL or a branch
    repository: str | None = None
    text: str = ""  # a new PR's title, body and labels
    body_file: str | None = None


def of_line(line: str, place: ShellState) -> Iterator[Intent]:
    try:
        for run in script.runs(line, place):
            yield from of_run(run)
    except RecursionError:
        if re.search(_NAMES_A_PROGRAM, line):
            yield Intent(Act.UNKNOWN, place)


def of_run(run: Invocation) -> Iterator[Intent]:
    match run.words:
        case ["git", *arguments]:
            yield from _of_git(arguments, run.place)
        case ["gh", "api", *arguments] | ["curl", *arguments]:
            yield from _of_api(arguments, run.stdin, run.place)
        case ["gh", *arguments]:
            yield from _of_gh(arguments, run.stdin, run.place)


def of_tool(name: str, given: Mapping[str, Any], place: ShellState) -> Iterator[Intent]:
    """For a coding agent's tool call: its shell, or one of the GitHub MCP server's tools."""
    match name.rpartition("__")[2]:
        case "Bash" | "bash" | "run_shell_command":
            yield from of_line(given.get("command", ""), place)
        case "create_pull_request":
            yield Intent(Act.OPEN_PR, place, text=f"{given.get('title')}\n{given.get('body')}")
        case "merge_pull_request":
            number = given.get("pullNumber") or given.get("pull_number")
            repository = f"{given.get('owner')}/{given.get('repo')}"
            yield Intent(Act.MERGE_PR, place, pr=str(number), repository=repository)
        case "push_files" | "create_or_update_file" | "delete_file" if "branch" in given:
            yield Intent(Act.PUSH, place, [given["branch"]])


def _of_git(arguments: list[str], place: ShellState) -> Iterator[Intent]:
    words = iter(arguments)
    while (verb := next(words, "")).startswith("-"):
        value = next(words, "") if verb in _GIT_VALUES else ""
        if verb == "-C":
            place = place.moved(value)
    if verb == "push":
        options, operands = shell.options(list(words), _PUSH_VALUES)
        if branches := _pushed_to(options, operands[1:]):
            yield Intent(Act.PUSH, place, branches)
    elif verb == "merge" and (sources := shell.options(list(words), _MERGE_VALUES)[1]):
        yield Intent(Act.MERGE_BRANCH, place, sources)


def _pushed_to(options: Mapping[str, str], refspecs: list[str]) -> list[str]:
    if options.keys() & {"-n", "--dry-run", "-h", "--help"}:
        return []
    if options.keys() & {"--all", "--branches", "--mirror"}:
        return [EVERY]
    if not refspecs:
        return [] if "--tags" in options else [UPSTREAM]
    return [_destination(refspec) for refspec in refspecs]


def _destination(refspec: str) -> str:
    name = refspec.lstrip("+").rpartition(":")[2].removeprefix("refs/").removeprefix("heads/")
    # A name that is worked out at run time is nearly always the current branch's.
    return CURRENT if name == "@" or name.startswith(("$", "`")) else name or EVERY


def _of_gh(arguments: list[str], stdin: list[str], place: ShellState) -> Iterator[Intent]:
    options, operands = shell.options(arguments, _GH_VALUES)
    if options.keys() & {"-h", "--help", "--dry-run", "--disable-auto"}:
        return
    repository = options.get("-R") or options.get("--repo")
    merge = Intent(Act.MERGE_PR, place, pr=next(iter(operands[2:]), None), repository=repository)
    match operands[:2]:
        case ["pr", "create" | "new"]:
            body_file = options.get("-F") or options.get("--body-file")
            text = "\n".join(arguments + stdin)
            yield Intent(Act.OPEN_PR, place, text=text, body_file=body_file)
        case ["pr", "merge"]:
            yield merge
        case ["pr", "comment"]:
            if re.search(_MERGE_COMMENT, options.get("-b") or options.get("--body") or ""):
                yield merge


def _of_api(arguments: list[str], stdin: list[str], place: ShellState) -> Iterator[Intent]:
    options, operands = shell.options(arguments, {"-X", "--method", "--request", *_API_BODIES})
    method = options.get("-X") or options.get("--method") or options.get("--request")
    if (method or ("POST" if options.keys() & _API_BODIES else "GET")).upper() == "GET":
        return
    text = "\n".join(arguments + stdin)
    path = next((word for word in operands if "repos/" in word or "graphql" in word), "")
    query = text if "graphql" in path else ""
    if merge := re.search(_MERGE_API, path):
        yield Intent(Act.MERGE_PR, place, pr=merge[1] or EVERY)
    elif re.search(_MERGE_MUTATION, query):
        yield Intent(Act.MERGE_PR, place, pr=EVERY)
    elif path.endswith("/pulls") or re.search(r"\bcreatePullRequest\b", query):
        yield Intent(Act.OPEN_PR, place, text=text)
    elif "/git/refs/heads/" in path:
        yield Intent(Act.PUSH, place, [path.partition("/git/refs/heads/")[2]])

"""Following a shell line: which programs it would run, in what folder and on what branch."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from onelane.worker.guard import shell

_DEEPEST_FOLDER = 256  # a `cd` any deeper is taken to fail
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)\})")
_KEYWORDS = {"!", "{", "if", "then", "elif", "else", "while", "until", "do", "export"}
_SHELLS = {"sh", "bash", "zsh", "dash", "ksh"}
_LAUNCHERS = {
    *("env", "sudo", "doas", "command", "builtin", "exec", "time", "timeout", "nohup", "nice"),
    *("setsid", "stdbuf", "xargs", "flock", "retry", "watch", "caffeinate", "uv", "poetry"),
}
_PROGRAMS = {"git", "gh", "curl", "eval", *_SHELLS}
_GIT_VALUES = {"-C", "-c", "--git-dir", "--work-tree", "--namespace"}
# The guard repeats these when it asks git. Others could make git run a program.
_SETTINGS = ("push.", "remote.", "branch.", "alias.", "url.")
_NEW_BRANCH = {"-b", "-B", "-c", "-C", "--create", "--orphan"}


class ShellState(NamedTuple):
    """What earlier commands on the line have changed."""

    folder: Path
    variables: Mapping[str, str] = {}
    branch: str | None = None  # if the line itself checked one out
    started_from: str | None = None  # if it made that branch, from what
    fetched: Sequence[str] | None = None  # the branches that the line has put in FETCH_HEAD
    before: "ShellState | None" = None  # the last `cd`
    is_lost: bool = False  # it went to a folder that is worked out as it runs
    is_as_found: bool = True  # nothing has run that could have changed the checkout
    git_options: Sequence[str] = ()
    aliases: Sequence[str] = ()  # git's, that are being expanded

    def moved(self, folder: str) -> "ShellState":
        if "--show-toplevel" in folder and folder.endswith((")", "`")):
            return self
        before = self._replace(before=None)
        moved = ShellState(self.folder, self.variables, before=before, is_as_found=self.is_as_found)
        if re.search(r"[$`{*]", folder):
            return moved._replace(is_lost=True)
        path = Path.home() / folder[2:] if folder.partition("/")[0] == "~" else Path(folder)
        if len((self.folder / path).parts) > _DEEPEST_FOLDER:
            return self
        is_lost = self.is_lost and not path.is_absolute()
        return moved._replace(folder=self.folder / path, is_lost=is_lost)

    def moved_back(self) -> "ShellState":
        if self.before is None:
            return self
        here = self._replace(before=None)
        return self.before._replace(
            variables=self.variables, before=here, is_as_found=self.is_as_found
        )


class Invocation(NamedTuple):
    words: list[str]  # the program, without its folder, and its arguments
    stdin: list[str]
    place: ShellState


class _Allowance:
    """Text left to read. Through `eval` and variables, a short line can unfold without end."""

    def __init__(self, line: str) -> None:
        self._left = 50_000 + 10 * len(line)

    def spend(self, text: str) -> str:
        self._left -= len(text)
        if self._left < 0:
            raise RecursionError("the line unfolds too far")
        return text


def runs(line: str, place: ShellState) -> Iterator[Invocation]:
    """Raises `RecursionError` if the line is nested, or unfolds, too deeply to follow."""
    return _runs(line, place, _Allowance(line))


def _runs(script: str, place: ShellState, allowance: _Allowance) -> Iterator[Invocation]:
    outer = []
    for command in shell.commands(allowance.spend(script)):
        if command is shell.ENTER:
            outer.append(place)
        elif command is shell.LEAVE:
            inner_place, place = place, outer.pop()
            if inner_place.folder == place.folder:  # a checkout outlasts its subshell
                place = place._replace(branch=inner_place.branch)
            place = place._replace(is_as_found=False)
        else:
            words, here = _unwrapped(command.words, place, allowance)
            yield Invocation(words, command.stdin, here)
            for inner in _scripts(words, command.stdin):
                yield from _runs(inner, here, allowance)
            place = _after(words, place) if words else here


def git_command(arguments: list[str], place: ShellState) -> tuple[str, list[str], ShellState]:
    """Its verb, that verb's arguments, and where git's own options have it run."""
    words, options = iter(arguments), list(place.git_options)
    if folder := place.variables.get("GIT_DIR"):
        options.append(f"--git-dir={folder}")
    while (verb := next(words, "")).startswith("-"):
        value = [next(words, "")] if verb in _GIT_VALUES else []
        if verb == "-C":
            place = place.moved(*value)
        elif verb.startswith("--git-dir") or (verb == "-c" and value[0].startswith(_SETTINGS)):
            options += [verb, *value]
    return verb, list(words), place._replace(git_options=options)


def _unwrapped(
    words: list[str], place: ShellState, allowance: _Allowance
) -> tuple[list[str], ShellState]:
    """The program and its arguments, without the keywords, variables and launchers before it."""
    variables, launchers = place.variables, set()
    for index, word in enumerate(words):
        name = word.rpartition("/")[2]
        if assignment := _ASSIGNMENT.fullmatch(word):
            variables = {**variables, assignment[1]: _expanded(assignment[2], place, allowance)}
        elif name in _LAUNCHERS:
            launchers.add(name)
        elif name in _PROGRAMS or not (launchers or word in _KEYWORDS):
            arguments = [_expanded(it, place, allowance) for it in words[index + 1 :]]
            if "xargs" in launchers and "{}" not in " ".join(arguments):
                arguments.append("$input")
            return [name, *arguments], place._replace(variables=variables)
    return [], place._replace(variables=variables)


def _expanded(word: str, place: ShellState, allowance: _Allowance) -> str:
    def value(use: re.Match[str]) -> str:
        name = use[1] or use[2]
        if name == "PWD":
            return use[0] if place.is_lost else str(place.folder.absolute())
        return allowance.spend(place.variables.get(name, os.environ.get(name, use[0])))

    return _VARIABLE.sub(value, word)


def _after(words: list[str], place: ShellState) -> ShellState:
    match words:
        case ["cd", *_, "-"] | ["popd"]:
            return place.moved_back()
        case ["cd" | "pushd", *_, folder]:
            return place.moved(folder)
        case ["for", name, "in", *values]:
            value = "{" + ",".join(values) + "}"
            place = place._replace(variables={**place.variables, name: value})
        case ["read", *names]:
            place = place._replace(variables={**place.variables, **dict.fromkeys(names, "$input")})
        case ["gh", "pr", "checkout", *_]:
            place = place._replace(branch="pull/head")
        case ["git", *arguments]:
            verb, rest, there = git_command(arguments, place)
            if there.folder == place.folder:
                place = _after_git(verb, rest, place)
    return place._replace(is_as_found=False)


def _after_git(verb: str, arguments: list[str], place: ShellState) -> ShellState:
    options, operands = shell.options(arguments, _NEW_BRANCH)
    if verb == "fetch":
        return place._replace(fetched=operands[1:])
    if verb == "branch" and options.keys() & {"-m", "-M", "--move"} and len(operands) == 1:
        return place._replace(branch=operands[0])
    if verb not in ("checkout", "switch") or "--" in arguments:
        return place
    for flag in _NEW_BRANCH & options.keys():
        return place._replace(branch=options[flag], started_from=next(iter(operands), None))
    if "-" in options:
        return place._replace(branch="$previous")
    if options.keys() & {"--detach", "-d"}:
        return place._replace(branch="(detached)")
    if len(operands) == 1 and not os.path.lexists(place.folder / operands[0]):
        is_tracking = options.keys() & {"-t", "--track"}
        return place._replace(branch=operands[0].partition("/")[2] if is_tracking else operands[0])
    return place


def _scripts(words: list[str], stdin: list[str]) -> list[str]:
    """The shell lines that a command would run in its turn."""
    match words:
        case ["eval", *arguments]:
            return [" ".join(arguments)]
        case [program, *arguments] if program in _SHELLS:
            flags = (i for i, word in enumerate(arguments) if re.fullmatch(r"-[a-z]*c[a-z]*", word))
            return [*stdin, *arguments[next(flags, len(arguments)) + 1 :][:1]]
    return []

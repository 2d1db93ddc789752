"""Following a shell line: which programs it would run, in what folder and on what branch."""

import os
import re
from collections.abc import Iterator, Mapping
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
_NEW_BRANCH = {"-b", "-B", "-c", "-C", "--create", "--orphan"}


class ShellState(NamedTuple):
    """What earlier commands on the line have changed."""

    folder: Path
    variables: Mapping[str, str] = {}
    branch: str | None = None  # if the line itself checked one out
    came_from: Path | None = None

    def moved(self, folder: str) -> "ShellState":
        if "$" in folder or "`" in folder:
            return self
        path = Path.home() / folder[2:] if folder.partition("/")[0] == "~" else Path(folder)
        path = self.folder / path
        if len(path.parts) > _DEEPEST_FOLDER:
            return self
        return ShellState(path, self.variables, came_from=self.folder)

    def moved_back(self) -> "ShellState":
        if self.came_from is None:
            return self
        return ShellState(self.came_from, self.variables, came_from=self.folder)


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
            place = outer.pop()
        else:
            words, here = _unwrapped(command.words, place, allowance)
            yield Invocation(words, command.stdin, here)
            for inner in _scripts(words, command.stdin):
                yield from _runs(inner, here, allowance)
            place = _after(words, place) if words else here


def _unwrapped(
    words: list[str], place: ShellState, allowance: _Allowance
) -> tuple[list[str], ShellState]:
    """The program and its arguments, without the keywords, variables and launchers before it."""
    variables, is_launched = place.variables, False
    for index, word in enumerate(words):
        name = word.rpartition("/")[2]
        if assignment := _ASSIGNMENT.fullmatch(word):
            variables = {**variables, assignment[1]: assignment[2]}
        elif name in _LAUNCHERS:
            is_launched = True
        elif name in _PROGRAMS or not (is_launched or word in _KEYWORDS):
            arguments = [_expanded(it, place.variables, allowance) for it in words[index + 1 :]]
            return [name, *arguments], place._replace(variables=variables)
    return [], place._replace(variables=variables)


def _expanded(word: str, variables: Mapping[str, str], allowance: _Allowance) -> str:
    return _VARIABLE.sub(lambda use: allowance.spend(variables.get(use[1] or use[2], use[0])), word)


def _after(words: list[str], place: ShellState) -> ShellState:
    match words:
        case ["cd", *_, "-"] | ["popd"]:
            return place.moved_back()
        case ["cd" | "pushd", *_, folder]:
            return place.moved(folder)
        case ["git", "checkout" | "switch", *arguments] if "--" not in arguments:
            options, operands = shell.options(arguments, _NEW_BRANCH)
            for flag in _NEW_BRANCH & options.keys():
                return place._replace(branch=options[flag])
            if len(operands) == 1 and not os.path.lexists(place.folder / operands[0]):
                return place._replace(branch=operands[0])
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

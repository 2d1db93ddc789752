"""Splitting a shell line into its simple commands, without running or expanding anything."""

import re
from bisect import bisect_left
from functools import cached_property
from typing import NamedTuple

_TOKEN = re.compile(
    r"""(?P<blank>(?:[ \t\r\xa0]|\\\r?\n)+|\#[^\n]*)
      | (?P<newline>\n)
      | (?P<open>[<>]?\()
      | (?P<close>\))
      | (?P<herestring><<<)
      | (?P<heredoc><<-?)
      | (?P<redirect>&>>?|\d{0,3}(?:>[>&|]?|<[&>]?))
      | (?P<separator>[;&|]+)""",
    re.VERBOSE,
)
_BARE = re.compile(r"""[^ \t\r\n\xa0;&|<>()'"\\`$]+|\$(?![('])""")
_SINGLE_QUOTED = re.compile(r"'([^']*)'?|\$'((?:[^'\\]|\\.)*)'?", re.DOTALL)
_DOUBLE_QUOTED = re.compile(r"""[^"\\`$]+|\$(?!\()|\\(?![$`"\\\n])""")
_BACKTICKS = re.compile(r"`((?:[^`\\]|\\.)*)`?", re.DOTALL)
_LINE = re.compile(r"^.*", re.MULTILINE)
_SPACES = re.compile(r"[ \t]*")


class Simple(NamedTuple):
    words: list[str]
    stdin: list[str]  # its here-documents and here-strings


ENTER, LEAVE = Simple(["("], []), Simple([")"], [])


def commands(line: str) -> list[Simple]:
    """In running order. ENTER and LEAVE surround a subshell, whose `cd` does not outlive it."""
    reader = _Reader(line)
    while reader.at < len(line):
        reader.read_list()
    return reader.found


def options(arguments: list[str], with_values: set[str]) -> tuple[dict[str, str], list[str]]:
    """A command's options with their values, and its operands."""
    found, operands, words = {}, [], iter(arguments)
    for word in words:
        if word in with_values:
            found[word] = next(words, "")
        elif word[:2] in with_values:
            found[word[:2]] = word[2:]
        elif word.startswith("-"):
            name, _, value = word.partition("=")
            found[name] = value
        else:
            operands.append(word)
    return found, operands


class _Reader:
    def __init__(self, text: str) -> None:
        self.text = text
        self.at = 0
        self.found: list[Simple] = []
        self._heredocs: list[tuple[str, Simple]] = []

    def read_list(self) -> None:
        """Read to the end, or past the parenthesis that closes this list."""
        current = Simple([], [])
        while self.at < len(self.text):
            token = self._take(_TOKEN)
            match token and token.lastgroup:
                case None:
                    current.words.append(self._word())
                case "redirect":
                    self._word()
                case "herestring":
                    current.stdin.append(self._word())
                case "heredoc":
                    self._heredocs.append((self._word(), current))
                case "open":
                    self._subshell()
                case "close":
                    break
                case "separator":
                    current = self._finish(current)
                case "newline":
                    current = self._finish(current)
                    self._read_heredocs()
        self._finish(current)

    def _finish(self, command: Simple) -> Simple:
        if command.words:
            self.found.append(command)
        return Simple([], [])

    def _subshell(self) -> None:
        self.found.append(ENTER)
        self.read_list()
        self.found.append(LEAVE)

    def _read_heredocs(self) -> None:
        for delimiter, command in self._heredocs:
            closings = self._spans_of_lines.get(delimiter.lstrip(" \t"), [])
            index = bisect_left(closings, (self.at, 0))
            if index < len(closings):  # otherwise it was a shift, as in $((1 << 4))
                start, end = closings[index]
                command.stdin.append(self.text[self.at : start])
                self.at = end
        self._heredocs.clear()

    @cached_property
    def _spans_of_lines(self) -> dict[str, list[tuple[int, int]]]:
        spans: dict[str, list[tuple[int, int]]] = {}
        for line in _LINE.finditer(self.text):
            spans.setdefault(line[0].lstrip(" \t").removesuffix("\r"), []).append(line.span())
        return spans

    def _word(self) -> str:
        self._take(_SPACES)
        pieces = []
        while True:
            if bare := self._take(_BARE):
                pieces.append(bare[0])
            elif quoted := self._take(_SINGLE_QUOTED):
                pieces.append(quoted[1] or quoted[2] or "")
            elif self._skip('"'):
                pieces.append(self._double_quoted())
            elif (special := self._special()) is not None:
                pieces.append(special)
            else:
                return "".join(pieces)

    def _double_quoted(self) -> str:
        pieces = []
        while self.at < len(self.text) and not self._skip('"'):
            plain = self._take(_DOUBLE_QUOTED)
            pieces.append(plain[0] if plain else self._special() or "")
        return "".join(pieces)

    def _special(self) -> str | None:
        """An escaped character, or a substitution, which stays in its word as it was typed."""
        start = self.at
        if self._skip("\\"):
            self.at = min(self.at + 1, len(self.text))
            return self.text[start + 1 : self.at].strip("\n")
        if self._skip("$("):
            self._subshell()
        elif inner := self._take(_BACKTICKS):
            self.found += [ENTER, *commands(inner[1]), LEAVE]
        else:
            return None
        return self.text[start : self.at]

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self.text, self.at):
            self.at = match.end()
        return match

    def _skip(self, literal: str) -> bool:
        is_next = self.text.startswith(literal, self.at)
        if is_next:
            self.at += len(literal)
        return is_next

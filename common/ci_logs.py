"""The lines of a build's output that say why it failed."""

import re
from collections.abc import Iterable, Sequence

from onelane.common.printable import shortened
from onelane.common.redaction import redacted

_GAP, _ERROR = "…", "##[error]"
_LONGEST_LINE = 300
_LINES_OF_AN_ERROR = 20
_UNSEEN = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff\ufeff]")
_TIME = re.compile(r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ?", re.MULTILINE)
_STEP = re.compile(r"^(?=##\[group\]Run |Post job cleanup\.)", re.MULTILINE)
_STEP_SETTINGS = re.compile(r"\A##\[group\](Run [^\n]*).*?^##\[endgroup\]", re.MULTILINE | re.S)
_COMMAND = re.compile(r"^##\[(?:\w+|(?:start|end)-action .*)\]", re.MULTILINE)
_TELLING_ERROR = re.compile(r"^##\[error\](?!Process completed with|\w*Error\b)", re.MULTILINE)
_KEY_BEGINS, _KEY_ENDS = "-----BEGIN ", "-----END "
_PROGRESS = re.compile(
    r"\s*+(?:$|=== (?:RUN|PAUSE|CONT|NAME)|--- (?:PASS|SKIP)|PASS\b|ok\s|\?\s.*no test files|[✓√✔]"
    r"|(?:Compiling|Checking|Download(?:ing|ed)|go: downloading) |test .* \.\.\. (?:ok|ignored)"
    r"|.*\b(?:PASSED|SKIPPED|XFAIL)\b|\S+ [.sx]+ +\[ *\d+%\]|at .*(?:node_modules|node:internal))"
)
_FAILURE = re.compile(
    r"\s*+(?:(?:--- )?FAIL(?:ED|URE)?\b|\[?ERROR\b|E {3}|● (?!Console)|[✕✗] |not ok |panic: |\d+\) "
    r"|(?:fatal )?error(?:\[\w+\])?:|[\w.]*(?:Error|Exception)\b ?[:\[]|Expected\b|Received\b"
    r"|thread .* panicked|assertion .*failed|(?:left|right): |\S+\.go:\d+:\d+: |\S+ ?:? error\b"
    r"|_{3,} \S.* _{3,}$|\S+ +FAIL(?:ED)?\b|\S+:\d+:\d+: (?:ERROR|[A-Z]+\d+)\b|Error \()"
)


def cleaned(text: str, secrets: Iterable[str] = ()) -> str:
    return redacted(_UNSEEN.sub("", text), secrets).strip()


def failed_steps(log: str, secrets: Iterable[str] = ()) -> str:
    """Of the end of an Actions job's log, what its failed steps printed, with no secrets."""
    log = cleaned(_TIME.sub("", log), secrets)
    before, is_cut_key, after = log.partition(_KEY_ENDS)
    if is_cut_key and _KEY_BEGINS not in before and "PRIVATE KEY" in after[:40]:
        log = after.partition("\n")[2]
    failed = [_up_to_the_error(step) for step in _STEP.split(log) if _ERROR in step] or [log]
    output = "\n".join(_STEP_SETTINGS.sub(r"\1", it) for it in failed)
    return _COMMAND.sub("", _TELLING_ERROR.sub("Error: ", output)).strip()


def excerpt(output: str, most_lines: int, most_letters: int) -> str:
    """The lines nearest to the first failures and to the end. Blank its secrets before this."""
    lines = [shortened(it.rstrip(), _LONGEST_LINE) for it in output.split("\n")]
    lines = [it for it in lines if _FAILURE.match(it) or not _PROGRESS.match(it)] or lines
    chosen: list[int] = []
    for index in sorted(range(len(lines)), key=_remoteness(lines).__getitem__)[:most_lines]:
        most_letters -= len(lines[index]) + len(_GAP) + 2
        if most_letters < 0:
            break
        chosen.append(index)
    shown = (
        f"{_GAP}\n{lines[it]}" if it > min(chosen) and it - 1 not in chosen else lines[it]
        for it in sorted(chosen)
    )
    return "\n".join(shown)


def fenced(text: str) -> str:
    """In a fence that nothing inside it can close."""
    fence = "`" * max([3, *(len(it) + 1 for it in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"


def _up_to_the_error(step: str) -> str:
    """What follows the last error is cleaning up, unless it is the rest of an action's message."""
    before, _, after = step.rpartition(_ERROR)
    most = 1 if after.startswith("Process completed with") else _LINES_OF_AN_ERROR
    return before + _ERROR + "\n".join(after.partition("\n##[")[0].split("\n")[:most])


def _remoteness(lines: Sequence[str]) -> list[float]:
    """Each later failure counts as further off, so that a thousand do not crowd out the first."""
    far = [1.0 + len(lines) - index for index in range(len(lines))]
    failures = (index for index, line in enumerate(lines) if _FAILURE.match(line))
    for order, index in enumerate(failures):
        far[index] = min(far[index], order / 3)
    for index in range(1, len(far)):
        far[index] = min(far[index], far[index - 1] + 1.2)
    for index in reversed(range(len(far) - 1)):
        far[index] = min(far[index], far[index + 1] + 2)
    return far

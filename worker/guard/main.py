"""`onelane guard`. The rest of the guard is imported late, so that its failure is caught here."""

import re
import sys
from contextlib import suppress
from pathlib import Path

from onelane.worker.guard import failsafe

_COULD_NOT_CHECK = 6
_GIVE_UP_SECONDS = 25  # an agent allows the call once a hook has taken 30


def main(arguments: list[str]) -> int:
    end = arguments.index("--") if "--" in arguments else len(arguments)
    own, is_hook = arguments[:end], {"--", "-h", "--help"}.isdisjoint(arguments)
    payload = sys.stdin.buffer.read() if is_hook and not sys.stdin.isatty() else b""
    if is_hook and failsafe.CONFIRM in own:
        return _confirm(arguments, payload)
    try:
        code, said = _answer(arguments, payload)
        print(said, end="")
        return code
    except Exception as error:
        code = _COULD_NOT_CHECK
        if is_hook:
            code = failsafe.judge(payload, _given_mains(own), is_pre_push="pre-push" in own)
        is_misuse = isinstance(error, failsafe.Misuse)
        cause = f"{error}. See `onelane guard --help`." if is_misuse else repr(error)
        print(f"onelane guard: {cause}", file=sys.stderr)
        return 1 if is_misuse and code != 2 else code


def _answer(arguments: list[str], payload: bytes) -> tuple[int, str]:
    from onelane.worker.guard import dialects, events, options

    given = options.read(arguments)
    if given.mode not in ("help", "command") and sys.stdin.isatty():
        raise failsafe.Misuse("it reads a hook's input, or takes a command after --")
    if given.mode in dialects.DIALECTS:
        return events.answer(given, payload)
    from onelane.worker.guard import judging

    return judging.answer(given, payload)


def _confirm(arguments: list[str], payload: bytes) -> int:
    """The hook has its own copy of the failsafe, so a failure needs only to withhold the word."""
    import faulthandler

    faulthandler.dump_traceback_later(_GIVE_UP_SECONDS, exit=True)
    code, said = _answer(arguments, payload)
    print((failsafe.REFUSED if code else failsafe.ALLOWED) + said)
    return code


def _given_mains(arguments: list[str]) -> list[str]:
    """Every name that --branch or .env may give, found without the code that may have failed."""
    text = " ".join(arguments)
    with suppress(OSError):  # there is none
        text += "\n" + Path(".env").read_text("utf-8", "replace")
    return re.findall(r"""(?i)(?:--branch[= ]|ONELANE_BRANCH *= *["']?)([^\s"']+)""", text)

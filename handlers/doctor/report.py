"""Findings, and how they are shown."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from onelane.bot.messaging.failures import CallFailed
from onelane.common.exit_codes import Outcome
from onelane.common.redaction import redacted
from onelane.handlers.settings.startup import CannotStart

_INDENT = "\n" + " " * 11


class Diagnosis(NamedTuple):
    subject: str
    ok: bool | None  # None when it could not be checked
    detail: str = ""
    mend: str = ""


class Diagnoses(list[Diagnosis]):
    def add(self, subject: str, ok: bool | None, detail: str = "", mend: str = "") -> None:
        self.append(Diagnosis(subject, ok, detail, mend))

    @contextmanager
    def checking(self, subject: str) -> Iterator[Callable[[str], None]]:
        """Yields the way to pass. A failure in the block is recorded, and the doctor goes on."""
        try:
            yield lambda detail: self.add(subject, True, detail)
        except CannotStart as error:
            cause = error.__cause__
            is_outage = isinstance(cause, CallFailed) and cause.is_outage and not cause.is_untrusted
            self.append(explained(subject, None if is_outage else False, str(error)))
        except CallFailed as failure:
            if failure.is_untrusted:
                self.append(explained(subject, False, f"{failure.error}."))
            elif failure.is_outage:
                self.add(subject, None, failure.error, "Check the network, and try again.")
            else:
                mend = "Check that the channel is not archived, and lets this app read and post."
                self.add(subject, False, f"Slack refused ({failure.error})", mend)


def explained(subject: str, ok: bool | None, words: str) -> Diagnosis:
    """From one of the hub's own errors, which give the cause and then the mend."""
    cause, _, mend = words.partition(". ")
    return Diagnosis(subject, ok, cause, mend)


def answer(findings: Sequence[Diagnosis]) -> dict[str, Any]:
    checks = [
        {
            "subject": redacted(finding.subject),
            "result": _result(finding),
            "detail": redacted(finding.detail),
            "mend": redacted(finding.mend),
        }
        for finding in findings
    ]
    tally = Counter(check["result"] for check in checks)
    outcome, summary = Outcome.OK, f"All {len(checks)} checks passed."
    if tally["failed"] or tally["unchecked"]:
        outcome = Outcome.ERROR if tally["failed"] else Outcome.COULD_NOT_CHECK
        summary = f"{tally['failed']} failed" + (
            f", and {tally['unchecked']} could not be checked." if tally["unchecked"] else "."
        )
    message = "\n".join([*map(_line, checks), "", summary])
    return {"checks": checks, "message": message, "exit_code": int(outcome)}


def _result(finding: Diagnosis) -> str:
    if finding.ok:
        return "note" if finding.mend else "ok"
    return "unchecked" if finding.ok is None else "failed"


def _line(check: dict[str, str]) -> str:
    result = check["result"].replace("failed", "FAILED")
    said = ": ".join(filter(None, (check["subject"], check["detail"])))
    return _INDENT.join(filter(None, (f"{result:<10} {said}", check["mend"])))

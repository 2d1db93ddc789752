"""Blanking secrets, both those that are known and those that can be told by their shape.

RE2 does the searching, since it takes one quick pass whatever the text and however many secrets.

# Secrets in output

A worker finds them by value: variables whose names have `TOKEN`, `SECRET`, `PASSWORD`, `KEY`,
`AUTH` and the like, and passwords in any variable's URL, even quoted or in base64. Values under 8
characters are left alone. The worker and the hub both find them by shape: private keys, JWTs,
`Authorization` headers, passwords in URLs, and tokens of Onelane, GitHub, GitLab, Slack, AWS,
Anthropic, OpenAI, Google, Stripe, npm, PyPI and Hugging Face.
"""

import base64
import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any
from urllib.parse import quote, unquote

BLANK = b"[secret]"

_KEY_HEADER = r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----"
_KEY_BREAK = r"""(?:[\s"',]|\\[nr])+"""
_KEY_LINE = r"(?:[A-Za-z0-9+/=]{16,}|(?:Proc-Type|DEK-Info|Version|Comment): [\w ,.-]+)"
# Nothing but a real secret looks like one of these.
_CERTAIN = {
    "a private key": rf"{_KEY_HEADER}(?:{_KEY_BREAK}{_KEY_LINE})+",
    "a Onelane token": r"onelane_(?:run_)?[0-9a-f]{64}",
    "a GitHub token": r"\bgh[opsur]_[A-Za-z0-9]{36,}|\bgithub_pat_\w{60,}",
    "a GitLab token": r"\bglpat-[\w-]{20,}",
    "a Slack token": r"\bxox[abeprs]-(?:\d{8,}-){1,3}[A-Za-z0-9]{24,}|\bxapp-\d-\w+-\d+-\w{32,}",
    "an AWS access key": r"\b(?:AKIA|ASIA)[A-Z2-7]{16}\b",
    "an Anthropic key": r"\bsk-ant-[a-z]+\d\d-[\w-]{32,}",
    "an OpenAI key": r"\bsk-(?:proj|svcacct|admin)-[\w-]{40,}|\bsk-[A-Za-z0-9]{48}\b",
    "a Google API key": r"\bAIza[\w-]{35}",
    "a Stripe key": r"\b[rs]k_live_[A-Za-z0-9]{24,}",
    "an npm token": r"\bnpm_[A-Za-z0-9]{36}\b",
    "a PyPI token": r"\bpypi-AgE[\w-]{50,}",
    "a Hugging Face token": r"\bhf_[A-Za-z]{34}\b",
}
# These are worth hiding, but not worth refusing work for. A group is context, and is kept.
_LIKELY = (
    rf"{_KEY_HEADER}(?:[^-]|-[^-])*-----END [A-Z ]{{0,40}}-----",
    r"\b(?:xox[a-z]|xapp)[-.]\w[\w.-]*",
    r"\b(?:gh[a-z]|github_pat)_\w{20,}",
    r"\bsk-ant-[\w-]{16,}",
    r"\beyJ[A-Za-z0-9]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}",
    r"([?&]ticket=)[\w-]+",
    r"(hooks\.slack\.com/)[\w/-]+",
    r"((?i:authorization: (?:bearer|basic|token)) )[\w.+/=~-]{12,}",
    r"""(://[\w.%+-]*:)[^\s/@"'<>{}$*]+(@)""",
)
# After a colour's escape code there is no word boundary, though a reader sees one.
_START = r"(?:\b|(\x1b\[[0-9;]*m|\\[nrt]))"

_SECRET_NAME = re.compile(
    r"TOKEN(?!IZER)|SECRET|PASSW|PASSPHRASE|CREDENTIAL|APIKEY"
    r"|(?:^|_)(?:KEYS?|PASS|PAT|AUTH|COOKIE|DSN|WEBHOOK)(?:_|$)|_PWD$"
)
_NAME_OF_A_PLACE = re.compile(r"_(?:FILE|PATH|DIR|SOCK|NAME|TYPE|HELPER|METHOD)$|^GIT_CONFIG_KEY_")
_PATH = re.compile(r"~?(?:/[a-z0-9_. -]+)+/?")
_PASSWORD_IN_URL = re.compile(r"://[^\s:/@]*:([^\s/]+)@|[?&]password=([^\s&]+)")
_SHORTEST_SECRET = 8  # anything shorter would blank ordinary words
_PLACEHOLDER = re.compile(rb"(?i)example|(.)\1{7}|abcdefgh|12345678")
_LONGEST_HELD = 16_384


def secrets_in(environment: Mapping[str, str]) -> list[str]:
    """The values that are worth hiding, in each form in which a program is likely to print them."""
    found: list[str] = []
    for name, value in environment.items():
        found += (match[1] or match[2] for match in _PASSWORD_IN_URL.finditer(value))
        is_secret = _SECRET_NAME.search(name.upper()) and not _NAME_OF_A_PLACE.search(name.upper())
        if is_secret and not _PATH.fullmatch(value):
            found += (line.strip() for line in value.splitlines() if not line.startswith("-----"))
    forms = (form for it in found if len(it) >= _SHORTEST_SECRET for form in _forms_of(it))
    return [form for form in dict.fromkeys(forms) if len(form) >= _SHORTEST_SECRET]


def redacted(text: str, known: Iterable[str] = ()) -> str:
    cleaned = _blanked(_encoded(text), _any_secret(frozenset(known)))
    return cleaned.decode(errors="surrogatepass")


def redacted_within(value: Any, known: Collection[str] = ()) -> Any:
    """`redacted`, for each string in a JSON value."""
    if isinstance(value, dict):
        return {redacted(key, known): redacted_within(it, known) for key, it in value.items()}
    if isinstance(value, list):
        return [redacted_within(it, known) for it in value]
    return redacted(value, known) if isinstance(value, str) else value


def first_secret(text: str) -> str | None:
    """The kind of the first secret that is surely real, such as "a GitHub token"."""
    for match in _compiled("|".join(_CERTAIN.values())).finditer(_encoded(text)):
        if match[0].startswith(b"-----") or not _PLACEHOLDER.search(match[0]):
            return next(kind for kind, it in _CERTAIN.items() if _compiled(it).match(match[0]))
    return None


class Scrubber:
    """`redacted`, for a stream. It holds back an unfinished line, which may end in a secret."""

    def __init__(self, known: Iterable[str] = ()) -> None:
        self._pattern = _any_secret(frozenset(known))
        self._held = b""

    def feed(self, chunk: bytes) -> bytes:
        text = self._held + chunk
        cut = self._safe_cut(text)
        self._held = text[cut:]
        return _blanked(text[:cut], self._pattern)

    def close(self) -> bytes:
        text, self._held = self._held, b""
        return _blanked(text, self._pattern)

    def _safe_cut(self, text: bytes) -> int:
        cut = max(text.rfind(b"\n"), text.rfind(b"\r")) + 1
        if len(text) - cut > 2 * _LONGEST_HELD:
            cut = len(text) - _LONGEST_HELD
            for match in self._pattern.finditer(text, cut - _LONGEST_HELD):
                if match.start() < cut < match.end():
                    cut = match.end()
        key = text.rfind(b"-----BEGIN ", max(cut - _LONGEST_HELD, 0), cut)
        is_open = key >= 0 and text.find(b"-----END ", key, cut) < 0
        return key if is_open and _compiled(_KEY_HEADER).match(text, key) else cut


def _forms_of(secret: str) -> Iterator[str]:
    raw = secret.encode(errors="surrogateescape")
    yield from (secret, unquote(secret), quote(raw, safe=""), json.dumps(secret)[1:-1])
    yield from (secret.replace("'", it) for it in (r"'\''", "'\"'\"'"))  # as shells quote it
    for skipped in range(3):  # wherever it falls in something that is encoded whole
        yield base64.b64encode(raw[skipped : len(raw) - (len(raw) - skipped) % 3]).decode()


def _blanked(text: bytes, pattern: re.Pattern[bytes]) -> bytes:
    return pattern.sub(_blank, text) if pattern.search(text) else text


def _blank(match: re.Match[bytes]) -> bytes:
    before, *after = [it for it in match.groups() if it is not None] or [b""]
    return b"".join([before, BLANK, *after])


@lru_cache(maxsize=16)
def _any_secret(known: frozenset[str]) -> re.Pattern[bytes]:
    shapes = "|".join([*_CERTAIN.values(), *_LIKELY])
    shapes = re.sub(r"(?:^|(?<=\|))\\b", lambda _: _START, shapes)
    values = (it.encode(errors="surrogateescape") for it in known if it)
    return _compiled(
        "|".join([*(r"\x" + it.hex(" ").replace(" ", r"\x") for it in values), shapes])
    )


@lru_cache(maxsize=32)
def _compiled(pattern: str) -> re.Pattern[bytes]:
    import re2  # here, since most commands import this module and never use it

    options = re2.Options()
    options.encoding, options.longest_match = re2.Options.Encoding.LATIN1, True
    options.max_mem = 64 << 20
    compiled: re.Pattern[bytes] = re2.compile(pattern.encode(), options)
    return compiled


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogatepass")

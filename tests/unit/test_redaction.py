import base64
import hashlib
import random
import shlex
import string
import uuid

import pytest

from onelane.common.redaction import Scrubber, first_secret, redacted, secrets_in


def made_up(length, letters=string.ascii_letters + string.digits):
    return "".join(random.Random(length).choices(letters, k=length))


KEY = "\n".join(
    [
        "-----BEGIN RSA PRIVATE" + " KEY-----",
        *map(made_up, (64, 63, 9)),
        "-----END RSA PRIVATE KEY-----",
    ]
)
SHAPES = {
    "a GitHub token": "ghp_" + made_up(36),
    "a Onelane token": "onelane_run_" + made_up(64, "0123456789abcdef"),
    "a Slack token": "xoxb-" + "-".join([made_up(11, string.digits)] * 2 + [made_up(24)]),
    "an AWS access key": "AKIA" + made_up(16, string.ascii_uppercase),
    "an Anthropic key": "sk-ant-api03-" + made_up(90),
    "an OpenAI key": "sk-proj-" + made_up(80),
    "a Google API key": "AIza" + made_up(35),
    "a private key": KEY,
}


@pytest.mark.parametrize("kind", SHAPES)
@pytest.mark.parametrize("before", ["TOKEN=", "\x1b[31m", '"a\\n', "é "])
def test_a_secret_is_known_by_its_shape(kind, before):
    assert redacted(f"{before}{SHAPES[kind]} after") == f"{before}[secret] after"
    assert first_secret(f"x = '{SHAPES[kind]}'") == kind


@pytest.mark.parametrize(
    "text",
    [
        hashlib.sha1(b"").hexdigest(),
        "sha256:" + hashlib.sha256(b"").hexdigest(),
        str(uuid.UUID(int=7**40)),
        "task-" + made_up(48),
        "sk-learn and risk-ant-colony-optimisation-notes",
        "https://example.com:8080/a@b git@github.com:acme/app.git",
        "postgres://app:${PASSWORD}@db/app",
        "Authorization: Bearer $TOKEN",
        "closes ticket=1234",
        "\ud800 日本語",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert (redacted(text), first_secret(text)) == (text, None)


@pytest.mark.parametrize(
    "text", ["AKIAIOSFODNN7EXAMPLE", "ghp_" + "x" * 36, "xoxb-your-token", KEY.splitlines()[0]]
)
def test_a_placeholder_is_no_reason_to_refuse_work(text):
    assert first_secret(text) is None


def test_values_from_the_environment_are_hidden_however_they_are_printed():
    odd = 'it\'s "p@ss/w.rd" é'
    ordinary = {
        "GIT_AUTHOR_NAME": "Ada Lovelace",
        "SSH_AUTH_SOCK": "/tmp/ssh-X1/agent.1",
        "PWD": "/home/ada/App",
        "TOKENIZERS_PARALLELISM": "whatever",
        "USE_TOKEN": "true",
        "SSH_KEY": "/home/ada/.ssh/id_rsa",
    }
    assert secrets_in(ordinary) == []
    known = secrets_in({"db_password": odd, "DATABASE_URL": "postgres://a:hunter%40two@db/a"})
    assert redacted(f"{odd} {shlex.quote(odd)} hunter@two", known) == "[secret] '[secret]' [secret]"
    for user in ("a:", "ab:", "abc:"):
        assert "[secret]" in redacted(base64.b64encode((user + odd).encode()).decode(), known)


@pytest.mark.parametrize("seed", range(20))
def test_a_stream_is_cleaned_the_same_wherever_it_is_split(seed):
    chance, known = random.Random(seed), ["correct horse battery"]
    words = [*SHAPES.values(), *known, "\n", "\r", "é", "." * 9_000, "." * 16_380, "." * 40_000]
    text = " ".join(chance.choices(words, k=60))
    scrubber, rest, cleaned = Scrubber(known), text.encode(), b""
    while rest:
        size = chance.choice([1, 7, 100, 5_000, 70_000])
        cleaned, rest = cleaned + scrubber.feed(rest[:size]), rest[size:]
    assert (cleaned + scrubber.close()).decode() == redacted(text, known)


def test_a_stream_holds_back_little():
    scrubber = Scrubber()
    assert scrubber.feed(b"one \xff\ntwo") == b"one \xff\n"
    for _ in range(100):
        scrubber.feed(b"x" * 50_000)
    assert len(scrubber.close()) <= 32_768

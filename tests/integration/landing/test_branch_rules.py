import asyncio
from contextlib import closing

import pytest

from onelane.sandbox.github import GATE, GitHub, Protection
from onelane.worker.git.source import SourceCheckout
from onelane.worker.landing.hosting import GitHubAccess, ModeOptions, locate
from onelane.worker.landing.pulls.api import PullsApi
from onelane.worker.landing.pulls.rules import read_rules
from onelane.worker.runner.home import CannotWork
from tests.support.machine import Machine

ENTERPRISE = "https://git.acme.example/api/v3"


@pytest.fixture
def machine(tmp_path):
    (machine := Machine(tmp_path)).clone()
    return machine


async def test_the_rules_say_whether_a_push_would_break_them(machine):
    def read():
        with closing(PullsApi(github.api_url, repo.name, github.token, 0)) as api:
            return read_rules(api, "main")

    async with GitHub() as github:
        repo = github.host(machine.folder / "origin.git")
        for protection, required, is_admin, why, method in [
            (Protection(), [], False, None, "squash"),
            (Protection(linear_history=True), [], False, None, "squash"),
            (Protection(), [GATE], False, f"a ruleset requires {GATE} to pass first", "squash"),
            (Protection(approvals=1, methods=("rebase",)), [], False, "a pull request", "rebase"),
            (Protection(merge_queue=True), [], False, "a merge queue", "squash"),
            (Protection(is_classic=True), [], True, None, "squash"),
            (Protection(is_classic=True), [], False, "only an admin can read", "squash"),
            (Protection(is_classic=True), ["ci"], False, "requires ci to pass", "squash"),
            (Protection(is_classic=True, approvals=1), [], True, "a pull request", "squash"),
        ]:
            repo.protection, repo.required = protection, required
            (github.denied.discard if is_admin else github.denied.add)("administration:read")
            rules = await asyncio.to_thread(read)
            assert why in rules.against_pushing if why else rules.against_pushing is None
            assert rules.methods[0] == method


def test_a_token_goes_only_to_the_github_that_has_origin(machine):
    source = SourceCheckout.around(machine.folder / "checkout")

    def located(url, api_url=None, token="made-up", mode="auto"):
        machine.git(source.folder, "remote", "set-url", "origin", url)
        access = GitHubAccess(api_url, token, GATE, 30, 1)
        try:
            found = locate(source, "acme/shop", ModeOptions(mode, 1, lambda: access))
        except CannotWork as why:
            return f"refused: {why}"
        return f"pushes: {found}" if isinstance(found, str) else found.api_url

    for url in ("git@github.com:a/b", "https://x:y@GitHub.com/a/b", "ssh://ssh.github.com:443/a/b"):
        assert located(url) == "https://api.github.com"
    assert located("https://acme.ghe.com/a/b") == "https://api.acme.ghe.com"
    assert located("git@git.acme.example:a/b", ENTERPRISE) == ENTERPRISE
    assert located("github-work:a/b", "https://api.github.com") == "https://api.github.com"
    assert located("/srv/shop.git", ENTERPRISE, mode="pulls") == ENTERPRISE
    assert located("/srv/github.com/shop.git") == "pushes: origin is not on GitHub"
    assert located("https://gitlab.com/a/b", ENTERPRISE).startswith("pushes: gitlab.com is not")
    assert located("git@github.com:a/b", token=None, mode="push") == "pushes: --mode says so"
    assert "Set GITHUB_TOKEN" in located("git@github.com:a/b", token=None)
    for url, api_url in (("git@github.com:a/b", ENTERPRISE), ("git@github.acme.example:a/b", None)):
        assert located(url, api_url).startswith("refused: It is not known which GitHub")

"""The loops running by themselves, in a whole hub on the loopback Slack and GitHub."""

import asyncio
import json

import pytest

from onelane.bot.scheduling.state import Allocator
from onelane.handlers.doctor.github import check
from onelane.handlers.settings.github import GitHubSettings
from onelane.handlers.settings.startup import CannotStart
from onelane.sandbox.github import GATE
from onelane.sandbox.hubs import ONELANE, clean_environment


@pytest.fixture
def repo(github):
    return github.add_repository()


def settings(github, repo):
    values = {name.lower(): value for name, value in github.settings(repo).items()}
    return GitHubSettings(_env_file=None, **values)


async def test_from_a_failing_run_to_green_beside_a_second_hub(github, repo, world):
    other = repo.open_pull()
    await world.start("smith", **github.settings(repo))
    await world.start("clara", **github.settings(repo))
    await github.until(lambda: repo.gate(other) == "success")
    repo.run(broken := repo.push(), "failure")
    await github.until(lambda: repo.gate(other) == "pending")
    await world.own(world.ada, "/redmain report")
    assert f"item: red-main-{broken.sha[:9]}" in world.live_claims()[0].text

    fix = repo.open_pull("Mend it")
    await world.command(world.ada, f"/redmain pr {fix.number}")
    await github.until(lambda: repo.gate(fix) == "success")
    assert repo.gate(other) == "pending"
    repo.run(repo.merge(fix), "success")
    await github.until(lambda: repo.gate(other) == "success")
    await world.slack.until(lambda: not world.live_claims())


async def test_a_legacy_seats_fix_passes(github, repo, world):
    repo.run(broken := repo.push(), "failure")
    other, fix = repo.open_pull(), repo.open_pull(branch="red-main-fix")
    await world.legacy().report(broken.sha)
    await world.start(**github.settings(repo))
    await github.until(lambda: (repo.gate(fix), repo.gate(other)) == ("success", "pending"))


async def test_each_repository_has_its_own_channel_and_projects(github, repo, world, tmp_path):
    api = github.add_repository("acme/api", branch="trunk")
    channel = world.slack.add_channel("api-bridge", world.ada, world.app())
    config = tmp_path / "onelane.toml"
    config.write_text('[[repository]]\nname = "acme/api"\nprojects = ["api"]\n')
    environment = github.settings(repo) | {"ONELANE_CONFIG": str(config)}
    with pytest.raises(CannotStart, match="share a channel"):
        await world.start(**environment)

    config.write_text(config.read_text() + 'channel = "#api-bridge"\n')
    in_shop, in_api = repo.open_pull(), api.open_pull()
    api.run(api.push(), "failure")
    hub = await world.start(**environment)
    await github.until(lambda: (repo.gate(in_shop), api.gate(in_api)) == ("success", "pending"))
    await world.command(world.ada, "/allocate join --can red-main")
    await world.hears(world.ada, "you own")
    assert any("BRIDGE CLAIM" in message.text for message in world.slack.messages(channel))
    assert world.claims() == []
    [fix] = await hub.writer.decide(lambda txn: list(txn.model[Allocator].tasks))
    assert fix.terms.project == "api"


async def test_a_hub_serves_although_github_refuses_it_from_the_start(github, repo, world):
    with github.tokens_expired():
        await world.start(**github.settings(repo))
        await world.hears(world.admin, "Renew GITHUB_TOKEN")
        assert "Renew GITHUB_TOKEN" in (await world.command(world.ada, "/redmain")).text
        await world.own(world.ada)


async def test_gate_open_clears_the_statuses_and_a_returning_hub_holds_again(github, repo, world):
    repo.run(repo.push(), "failure")
    held = repo.open_pull()
    await world.start(**github.settings(repo))
    await github.until(lambda: repo.gate(held) == "pending")
    await world.stop()
    since = repo.open_pull()

    process = await asyncio.create_subprocess_exec(
        *(*ONELANE, "gate", "open", "--json"),
        env=clean_environment() | github.settings(repo),
        cwd=world.folder,
        stdout=asyncio.subprocess.PIPE,
    )
    output, _ = await process.communicate()
    assert set(json.loads(output)["cleared"][repo.name]) == {held.sha, since.sha}
    assert (repo.gate(held), repo.gate(since)) == ("success", "success")
    await world.start(**github.settings(repo))
    await github.until(lambda: (repo.gate(held), repo.gate(since)) == ("pending", "pending"))


async def test_the_checks_pass_on_a_good_setup_and_write_nothing(github, repo):
    findings = await check(settings(github, repo))
    assert [finding.ok for finding in findings] == [True] * 7
    assert not any(repo.statuses.values())


async def test_the_checks_give_the_mend_for_a_permission_and_an_unrequired_status(github, repo):
    repo.required = []
    github.denied.add("statuses:write")
    writing, required = [each for each in await check(settings(github, repo)) if not each.ok]
    assert writing.mend == "Grant the token or App Commit statuses: write."
    assert f"requires the status {GATE}" in required.mend

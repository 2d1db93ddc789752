import pytest

from onelane.bot.core.errors import Refusal
from onelane.bot.github.state.rows import GitHubState
from onelane.bot.messaging.outbox import Outbox
from onelane.sandbox.github import GATE, MergeBlocked
from tests.support.seat import ADMIN, agent


def passing(repo):
    return [n for n, pull in repo.pulls.items() if repo.gate(pull) == "success"]


def written_after(rig, mark):
    return [call.path.rpartition("/")[2] for call in rig.writes()[mark:]]


async def test_an_old_green_status_cannot_merge_once_main_is_red(rig, repo, hub):
    old = repo.open_pull()
    await hub.tick()
    assert repo.gate(old) == "success"
    rig.push("failure")
    await hub.tick()
    await hub.own(agent("lane-7"))
    assert repo.status(old).description == "main is red: already assigned to lane-7"
    with pytest.raises(MergeBlocked):
        repo.merge(old)


async def test_only_the_registered_fix_passes_and_only_while_its_tenure_lasts(repo, hub, broken):
    other, fix = repo.open_pull("red-main: mine too"), repo.open_pull()
    await hub.own()
    assert passing(repo) == []
    await hub.do("UADA", f"redmain pr {fix.number}")
    repo.push_to(fix)
    await hub.tick()
    assert (repo.gate(fix), repo.gate(other)) == ("success", "pending")
    await hub.do("UADA", "redmain release")
    await hub.gate()
    assert passing(repo) == []


async def test_a_paused_owners_fix_is_held_until_the_rival_goes(rig, repo, hub, broken):
    fix = repo.open_pull()
    await hub.own()
    await hub.do("UADA", f"redmain pr {fix.number}")
    await hub.gate()
    ts = rig.rival_claims(broken.sha)
    await hub.tick(61)
    assert [status.state for status in repo.history(fix)][-2:] == ["success", "pending"]
    rig.rival_claims(broken.sha, ts, released=True)
    await hub.tick(61)
    assert repo.gate(fix) == "success"


async def test_a_status_is_written_only_on_change_even_across_restarts(rig, repo, hub, broken):
    pull = repo.open_pull()
    for _ in range(5):
        await hub.tick()
        hub = await rig.start()
    assert len(repo.history(pull)) == 1


async def test_a_hold_that_was_waiting_its_turn_is_not_written_after_green(rig, repo, hub):
    pull = repo.open_pull()
    await hub.tick()
    rig.push("failure")
    await hub.poll()

    async def turn_green():
        rig.push("success")
        await hub.poll()

    hub.client.await_write_turn = turn_green
    await hub.gate()
    assert [status.state for status in repo.history(pull)] == ["success"]


async def test_every_page_of_pull_requests_is_reached(rig, repo, hub):
    pulls = [repo.open_pull() for _ in range(601)]
    await hub.poll()
    heads = await hub.seat.look(lambda model: {head.sha for head in model[GitHubState].heads})
    assert heads == {pull.sha for pull in pulls}


async def test_a_commit_that_takes_no_more_statuses_does_not_block_the_rest(rig, repo, hub):
    other, full = repo.open_pull(), repo.open_pull()
    for _ in range(1000):
        repo.set_status(full, GATE, "success")
    rig.push("failure")
    for _ in range(4):
        await hub.tick()
    assert repo.gate(other) == "pending"
    assert len(await hub.told("UADMIN", "maximum number of statuses")) == 1


async def test_the_fix_passes_the_merge_queue_only_on_its_own(rig, repo, hub, broken):
    held, fix = repo.open_pull(), repo.open_pull()
    await hub.own()
    await hub.do("UADA", f"redmain pr {fix.number}")
    ahead, behind = repo.enqueue(held), repo.enqueue(fix)
    await hub.tick()
    assert (repo.gate(ahead), repo.gate(behind)) == ("failure", "failure")
    repo.dequeue(held)
    repo.dequeue(fix)
    alone = repo.enqueue(fix)
    await hub.tick()
    assert repo.gate(alone) == "success"
    repo.run(repo.merge(fix), "success")
    await hub.tick()
    notices = await hub.seat.look(lambda model: [notice.text for notice in model[Outbox].notices])
    [reminder] = [text for text in notices if "merge queue" in text]
    assert "|#1>" in reminder
    assert "|#2>" not in reminder


async def test_a_retargeted_pull_request_is_not_left_held(repo, hub, broken):
    pull, elsewhere = repo.open_pull(), repo.open_pull(base="release")
    await hub.tick()
    pull.base = "release"
    await hub.tick()
    assert (repo.gate(pull), repo.gate(elsewhere)) == ("success", None)
    pull.base = "main"
    await hub.tick()
    assert repo.gate(pull) == "pending"


async def test_a_hold_is_pending_so_that_merge_bots_keep_their_label(rig, repo, hub, broken):
    pull = repo.open_pull(auto_merge=True, labels=["autosubmit"])
    await hub.tick()
    rig.push("success")
    await hub.tick()
    assert [status.state for status in repo.history(pull)] == ["pending", "success"]


async def test_writes_go_in_order_of_risk(rig, repo, hub):
    automatic, plain = repo.open_pull(auto_merge=True), repo.open_pull()
    group = repo.enqueue(plain)
    await hub.tick()
    mark, unmarked = len(rig.writes()), repo.open_pull()
    rig.push("failure")
    await hub.tick()
    assert written_after(rig, mark) == [group.sha, automatic.sha, plain.sha, unmarked.sha]


async def test_a_lanes_name_always_fits_a_description(repo, hub, broken):
    pull = repo.open_pull()
    await hub.own(agent("🔥" + "x" * 180))
    assert repo.status(pull).description.startswith("main is red: already assigned to ?xx")


async def test_merges_that_slip_through_are_reported_once_each(rig, repo, hub):
    early, forced = repo.open_pull("Before the poll"), repo.open_pull("Bypassed")
    await hub.tick()
    rig.push("failure")
    rig.clock.now += 5
    repo.merge(early)
    await hub.tick()
    repo.merge(forced, bypass=True)
    await hub.tick()
    await hub.tick()
    first, second = await hub.told("UADMIN", "slipped")
    assert "Before the poll" in first
    assert "Bypassed" in second


async def test_green_lifts_no_hold_that_a_person_made(rig, repo, hub, broken):
    pull, by_hand = repo.open_pull(), repo.open_pull()
    await hub.do(ADMIN, "blocker report freeze --stops merges")
    await hub.tick()
    repo.set_status(by_hand, GATE, "failure", "not this one")
    rig.push("success")
    await hub.tick()
    assert repo.status(pull).description.startswith("merges are on hold: freeze is already")
    await hub.do(ADMIN, "blocker clear freeze")
    await hub.gate()
    assert passing(repo) == [pull.number]


async def test_a_pass_set_by_hand_during_a_red_is_taken_back(repo, hub, broken):
    pull = repo.open_pull()
    await hub.tick()
    repo.set_status(pull, GATE, "success")
    await hub.tick()
    assert repo.gate(pull) == "pending"


@pytest.mark.parametrize(
    "mark",
    [
        {"author": "Clara-Bot"},
        {"branch": "fix/red-main-cc7f"},
        {"title": "Red-main: mend it"},
        {"labels": ["red-main"]},
    ],
)
async def test_a_legacy_owners_oldest_likely_fix_passes(rig, repo, mark):
    hub = await rig.start(seat_logins=(("clara", "clara-bot"),))
    repo.open_pull(**mark)
    rig.rival_claims(rig.push("failure").sha)
    repo.open_pull("Mend the shared-main-menu")
    fix, _ = repo.open_pull(**mark), repo.open_pull(**mark)
    await hub.tick(61)
    assert passing(repo) == [fix.number]
    assert repo.status(repo.pulls[1]).description == "main is red: already assigned to clara"
    repo.run(repo.merge(fix))
    await hub.tick()
    assert passing(repo) == [fix.number]
    assert not await hub.told("UADMIN", "slipped")


async def test_an_admin_names_the_rivals_fix_and_it_lapses_with_the_claim(rig, repo, hub, broken):
    repo.open_pull("red-main")
    real = repo.open_pull()
    with pytest.raises(Refusal, match="No other seat"):
        await hub.do(ADMIN, f"redmain allow {real.number}")
    rig.rival_claims(broken.sha)
    await hub.tick(61)
    await hub.do(ADMIN, f"redmain allow {real.number}")
    await hub.gate()
    assert passing(repo) == [real.number]
    await hub.tick(1000)
    assert passing(repo) == []


async def test_the_merge_that_ends_another_seats_red_did_not_slip(rig, repo, hub, broken):
    rig.rival_claims(broken.sha)
    await hub.tick(61)
    repo.run(repo.merge(repo.open_pull("Unrelated"), bypass=True), "failure")
    repo.run(repo.merge(repo.open_pull("Their fix"), bypass=True), "success")
    await hub.tick(31)
    [slipped] = await hub.told("UADMIN", "slipped")
    assert ("Unrelated" in slipped, "Their fix" in slipped) == (True, False)


async def test_two_hubs_follow_the_owners_and_then_go_quiet(rig, repo, hub):
    clara = await rig.start("clara")

    async def both(times=1):
        for _ in range(times):
            await clara.tick(31)
            await hub.tick(31)

    rig.push("failure")
    decoy, fix = repo.open_pull("red-main: a decoy"), repo.open_pull()
    await both()
    await hub.own(agent("lane-7"))
    await hub.do(agent("lane-7"), f"redmain pr {fix.number}")
    await both()
    mark = len(rig.writes())
    await both(4)
    assert (passing(repo), written_after(rig, mark)) == ([fix.number], [])
    assert "success" not in [status.state for status in repo.history(decoy)]
    assert repo.status(decoy).description.endswith("lane-7 (PR #2)")

    repo.run(repo.merge(fix), "success")
    await both(4)
    assert written_after(rig, mark) == [decoy.sha]
    assert repo.gate(decoy) == "success"
    assert not await clara.told("UADMIN", "slipped")


async def test_the_other_hub_takes_over_the_gate_when_the_owners_dies(rig, repo, hub, broken):
    clara, fix = await rig.start("clara"), repo.open_pull()
    await hub.own()
    await hub.do("UADA", f"redmain pr {fix.number}")
    await hub.gate()
    await clara.tick(61)
    assert repo.gate(fix) == "success"
    await clara.tick(1000)
    assert repo.gate(fix) == "pending"


async def test_two_hubs_that_disagree_do_not_take_turns(rig, repo, hub, broken):
    clara, pull = await rig.start("clara"), repo.open_pull()
    await clara.do(ADMIN, "redmain green")
    for _ in range(5):
        await hub.tick(61)
        await clara.tick(61)
    assert len(repo.history(pull)) <= 2


async def test_the_owners_hub_withdraws_a_guess_that_another_hub_made(rig, repo, hub):
    clara = await rig.start("clara")
    rig.push("failure")
    decoy, *_ = [repo.open_pull(title) for title in ("red-main: a decoy", "One", "Two", "Three")]
    await clara.tick()
    await hub.tick()
    await hub.do("UADA", "redmain report")
    await hub.mirror()
    await hub.gate()
    await clara.tick(61)
    assert passing(repo) == [decoy.number]
    await hub.tick(1)
    await clara.tick()
    assert (await hub.verdict("UADA"), passing(repo)) == ("yours", [])


async def test_the_last_owners_fix_passes_only_if_the_next_registers_it(repo, hub, broken):
    fix = repo.open_pull()
    await hub.own()
    await hub.do("UADA", f"redmain pr {fix.number}")
    await hub.do(ADMIN, "redmain release --force")
    await hub.own("UBOB")
    assert passing(repo) == []
    await hub.do("UBOB", f"redmain pr {fix.number}")
    await hub.gate()
    assert passing(repo) == [fix.number]


async def test_a_person_is_not_shown_on_github_as_a_slack_id(repo, hub, broken):
    pull = repo.open_pull()
    await hub.do(ADMIN, "redmain report")
    await hub.elect()
    await hub.gate()
    assert (
        repo.status(pull).description == "main is red: already assigned to a person on seat smith"
    )

from onelane.bot.ownership.claims import wire


async def test_a_report_that_beats_the_poller_owns_the_first_failing_sha(rig, hub):
    first, second = rig.push("failure"), rig.push("failure")
    answer = await hub.do("UADA", f"redmain report {second.sha}")
    assert (answer.verdict, answer.owner) == ("pending", "@UADA")
    assert "already assigned to <@UADA>" in (await hub.do("UBOB", "redmain report")).message
    await hub.tick()
    await hub.elect()
    assert await hub.told("UADA", f"you own red-main-{first.sha[:9]}")


async def test_a_mistaken_report_lapses_with_no_claim_and_no_hold(rig, repo, hub):
    pull = repo.open_pull()
    await hub.tick()
    await hub.do("UADA", "redmain report 1234567ab")
    await hub.gate()
    await hub.tick()
    assert await hub.told("UADA", f"GitHub shows {repo.head.sha[:9]} passing")
    assert (rig.board, len(repo.history(pull))) == ({}, 1)


async def test_a_report_while_ci_is_running_stands_until_the_head_passes(rig, repo, hub):
    run = repo.run(repo.push())
    await hub.do("UADA", "redmain report")
    await hub.tick()
    await hub.elect()
    assert (await hub.verdict("UADA"), await hub.first_sha()) == ("yours", repo.head.sha)
    repo.finish(run, "success")
    await hub.tick()
    assert await hub.verdict() == "green"


async def test_while_github_is_down_a_lane_is_taken_at_its_word(rig, hub):
    with rig.github.failing():
        await hub.do("UADA", "redmain report 1234567ab")
        await hub.tick()
        await hub.elect()
        assert await hub.told("UADA", "you own red-main-1234567ab")
    await hub.tick()
    assert await hub.verdict() == "green"


async def test_a_merged_fix_is_verifying_and_a_failed_one_goes_back_to_its_owner(
    rig, repo, hub, broken
):
    await hub.own()
    fix = repo.open_pull()
    await hub.do("UADA", f"redmain pr {fix.number}")
    await hub.tick()
    run = repo.run(repo.merge(fix))
    await hub.tick()
    assert "being verified" in await hub.words("UBOB")
    repo.finish(run, "failure")
    await hub.tick()
    assert await hub.told("UADA", "still red after the fix")
    status = await hub.status("UADA")
    assert (status.verdict, status.pr, status.sha) == ("yours", None, broken.sha)
    assert not await hub.told("UADMIN", "slipped")


async def test_no_second_fixer_starts_while_a_departed_owners_fix_is_in_ci(rig, repo, hub, broken):
    await hub.own()
    fix = repo.open_pull()
    await hub.do("UADA", f"redmain pr {fix.number}")
    await hub.tick()
    run = repo.run(repo.merge(fix))
    await hub.tick()
    await hub.do("UADA", "redmain release")
    await hub.do("UBOB", "redmain report")
    await hub.elect()
    assert (await hub.status("UBOB")).owner is None
    repo.finish(run, "failure")
    await hub.tick()
    await hub.elect()
    assert await hub.verdict("UBOB") == "yours"


async def test_after_a_rivals_release_its_fix_has_its_verdict_first(rig, repo, hub, broken):
    ts = rig.rival_claims(broken.sha)
    await hub.tick(61)
    await hub.do("UADA", "redmain report")
    run = repo.run(repo.push("Their fix"))
    rig.rival_claims(broken.sha, ts, released=True)
    await hub.tick(61)
    await hub.do("UADA", "redmain report")
    await hub.elect()
    await hub.elect()
    assert await hub.verdict("UADA") == "held"
    repo.finish(run, "failure")
    await hub.tick()
    await hub.elect()
    assert await hub.verdict("UADA") == "yours"


async def test_another_seats_name_for_this_red_is_reused_and_last_weeks_is_not(rig):
    last_week = rig.push("failure")
    rig.rival_claims(last_week.sha, released=True)
    rig.push("success")
    hub = await rig.start()
    first, later = rig.push("failure"), rig.push("failure")
    rig.rival_claims(later.sha, lasting=-600)
    rig.clock.now += 61
    await hub.mirror()
    await hub.tick()
    status = await hub.status()
    assert (status.item, status.sha) == (wire.item_for(later.sha), first.sha)


async def test_a_published_name_is_kept_when_an_older_commit_fails_later(rig, repo, hub):
    slow = repo.run(older := repo.push())
    newer = rig.push("failure")
    await hub.tick()
    await hub.own()
    repo.finish(slow, "failure")
    await hub.tick()
    status = await hub.status()
    assert (status.item, status.sha) == (wire.item_for(newer.sha), older.sha)


async def test_a_red_that_nobody_takes_raises_its_alarm_only_after_a_turn(hub, broken):
    await hub.tick(hub.seat.writer.policy.timing.turn - 1)
    assert await hub.alarms("red-main-claim-broken") == []
    await hub.tick(2)
    assert await hub.alarms("red-main-claim-broken") == ["Alarm"]

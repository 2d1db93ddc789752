import asyncio
import time
from copy import deepcopy
from datetime import UTC, datetime, timedelta

from slack_sdk.socket_mode.aiohttp import SocketModeClient

from onelane.bot.messaging.outbox import Outbox
from onelane.bot.ownership.blockers.rows import Episode
from onelane.bot.ownership.claims import wire
from onelane.handlers.commands.catalog import BY_SPELLING
from onelane.handlers.commands.dispatch import Command
from onelane.handlers.slack.blockers import cards
from onelane.handlers.slack.home import homes
from onelane.sandbox.github import GitHub
from tests.support.seat import Seat, agent
from tests.support.world import ITEM, SHA


def claim(state="claimed"):
    until = (datetime.now(UTC) + timedelta(seconds=40)).isoformat(timespec="seconds")
    fields = f"lane: ci\nitem: {ITEM}\nseat: clara\nhuman: Fede\nstate: {state}\nuntil: {until}"
    return f"BRIDGE CLAIM v1\n{fields}"


def report(hub, lane):
    return hub.writer.run(Command(BY_SPELLING["redmain report"], agent(lane), {"sha": SHA}))


def frozen(message):
    """The message as a phone that has not refreshed still shows it."""
    return type(message)(**vars(message) | {"blocks": deepcopy(message.blocks)})


async def test_an_episode_adds_a_card_and_a_claim_and_the_card_becomes_its_summary(world, screen):
    await world.start()
    await world.own(world.ada)
    await world.command(world.bob, f"/redmain report {SHA}")
    await world.command(world.ada, "/redmain pr 41")
    card = await screen.card("PR #41")
    await screen.shows(card, f"1 lane holding: {world.bob.mention}")

    assert f"*Owner*\n{world.ada.mention}, since <!date^" in card.content
    assert SHA[:12] in card.content
    assert screen.labels(card) == ["Change the PR", "Still on it", "Hand over", "Release", "Fixed"]

    await screen.press(world.ada, card, "Fixed")
    await screen.shows(card, "being verified")
    await screen.press(world.ada, card, "Main is green")
    await screen.shows(card, "*Main is green:*")

    assert f"*The fix*\nPR #41\n*Owner*\n{world.ada.mention}" in card.content
    assert "*Reports turned away*\n1" in card.content
    assert "*Time to an owner*" in card.content
    assert "*Time red*" in card.content
    *above, foot = await world.slack.until(
        lambda: (it := world.slack.messages(world.board))[2:] and it
    )
    assert (above, "The hold is over" in foot.text) == ([*world.claims(), card], True)
    timeline = await screen.press(world.bob, card, "Timeline")
    assert timeline.texts[0].startswith(f"`{ITEM}` opened")
    assert f"says {world.ada.mention}" in timeline.texts[0]


async def test_a_button_obeys_its_verbs_permissions_and_answers_only_the_clicker(world, screen):
    await world.start()
    await world.own(world.ada)
    card, outsider = await screen.card(), world.slack.add_person("olga", team_id="T0THER")

    for person, refusal in ((world.bob, "Only the owner"), (outsider, "you may only read")):
        [answer] = (await screen.press(person, card, "Release")).followups
        assert refusal in answer.content
        assert answer.only_for is person
        assert not answer.blocks
    assert "Renewed" in (await screen.press(world.ada, card, "Still on it")).texts[0]


async def test_an_admin_takes_it_from_an_agent_only_by_a_second_button(world, screen):
    hub = await world.start()
    await report(hub, "lane-7")
    card = await screen.card("lane-7")

    [refusal] = (await screen.press(world.admin, card, "Release")).followups
    assert world.live_claims()
    await screen.press(world.admin, refusal, "Take it from them")
    await screen.shows(card, "nobody yet")

    taken = await screen.press(world.bob, card, "I'll take it")
    await world.slack.until(lambda: "you own" in taken.texts[-1])
    await screen.shows(card, f"*Owner*\n{world.bob.mention}, since")


async def test_a_stale_button_never_acts_on_a_later_tenure_or_episode(world, screen):
    await world.start()
    await world.own(world.ada)
    old = frozen(await screen.card())
    await world.command(world.ada, f"/redmain assign {world.admin.mention}")
    await world.command(world.admin, f"/redmain assign {world.ada.mention}")
    assert "the owner has changed" in (await screen.press(world.ada, old, "Release")).texts[0]

    await world.command(world.ada, "/redmain green")
    await world.own(world.ada, "/redmain report 1234567ab")
    assert "that blocker is over" in (await screen.press(world.ada, old, "Release")).texts[0]
    assert "you own" in (await world.command(world.ada, "/redmain")).text


async def test_handing_over_through_the_form(world, screen):
    hub = await world.start()
    await world.own(world.ada)
    await report(hub, "lane-7")
    card = await screen.card()
    form = await screen.open(world.ada, card, "Hand over")

    offered = await world.slack.suggest(form, "owner", "lane")
    assert [option["value"] for option in offered] == ["lane-7", "lane"]
    assert "needed" in (await world.slack.submit(form)).errors["owner"]
    both = await world.slack.submit(form, {"owner": "lane-7", "owner_person": world.bob.user_id})
    assert "not both" in both.errors["owner"]
    await world.slack.submit(form, {"owner_person": world.bob.user_id})
    await screen.shows(card, f"*Owner*\n{world.bob.mention}")

    form = await screen.open(world.admin, card, "Hand over")
    await world.slack.submit(form, {"owner": "lane-7", "force": ["yes"]})
    await screen.shows(card, "*Owner*\nlane-7")


async def test_taking_a_red_with_no_sha_asks_for_one(world, screen):
    await world.start()
    await world.command(world.bob, "/redmain report")
    card = await screen.card("no failing commit given")
    form = await screen.open(world.bob, card, "I'll take it")

    assert "must be a commit's sha" in (await world.slack.submit(form, {"sha": "?"})).errors["sha"]
    await world.slack.submit(form, {"sha": SHA})
    await world.hears(world.bob, f"you own {ITEM}")
    await screen.shows(card, ITEM)


async def test_a_duplicate_offers_keep_and_yield(world, screen):
    await world.start()
    await world.own(world.ada)
    await world.command(world.ada, "/redmain pr 41")
    world.slack.say(world.rival(), world.board, claim())
    card = await screen.card("*paused*")

    # Its words can change one edit before its buttons do.
    await world.slack.until(lambda: screen.labels(card) == ["Keep ours", "Yield"])
    await screen.press(world.ada, card, "Keep ours")
    await screen.shows(card, "keeping ours")
    await screen.press(world.admin, card, "Yield")
    await screen.shows(card, "*Owner*\nseat clara (Fede")


async def test_a_seat_that_only_holds_keeps_its_card_under_the_other_seats_claim(world, screen):
    [theirs] = world.slack.seed(world.rival(), world.board, [claim()], age=10)
    await world.start()
    await world.command(world.bob, f"/redmain report {SHA}")
    [card] = await world.slack.until(lambda: world.slack.thread(theirs))
    assert "seat clara" in card.content
    assert world.slack.messages(world.board) == [theirs]

    world.slack.edit(theirs, claim("released"))
    await screen.shows(card, "released it")
    await screen.press(world.bob, card, "I'll take it")
    await screen.card(f"*Owner*\n{world.bob.mention}")
    await screen.shows(card, "continues below")


async def test_a_thousand_reports_make_a_handful_of_edits(world, screen):
    hub = await world.start()
    await world.own(world.ada)
    card = await screen.card()
    for wave in range(50):
        await asyncio.gather(*(report(hub, f"lane-{wave}-{n}") for n in range(20)))
    await screen.shows(card, "1,000 lanes holding")

    assert "and 992 more" in card.content
    assert len([c for c in world.slack.calls("chat.update") if c.args["ts"] == card.ts]) <= 10


async def test_no_redraw_begins_between_a_commit_and_its_acknowledgement(
    world, screen, monkeypatch
):
    happened, cards_loop = [], ("_inquire", "rest")

    def note(owner, name):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *args: happened.append(name) or real(*args))

    hub = await world.start(CLAIM_TTL_MS="900000")
    await screen.home(world.ada)
    note(cards, "rest")
    note(cards.Cards, "_inquire")
    note(homes.Homes, "_publish")
    note(SocketModeClient, "send_socket_mode_response")
    await world.command(world.ada, "/blocker report dns-down")
    await screen.card("dns-down")
    await world.slack.until(lambda: [it for it in happened if it in cards_loop][-1] == "rest")
    hub.writer.subscribe(lambda changes: Episode in changes and happened.append("commit"))

    await world.command(world.ada, "/blocker report npm-down")
    assert happened[happened.index("commit") + 1] == "send_socket_mode_response"
    await screen.card("npm-down")


async def test_a_card_whose_episode_closed_while_the_hub_was_down_is_summed_up(world, screen):
    await world.start()
    await world.command(world.ada, "/blocker report npm-down")
    card = await screen.card("npm-down")
    await world.stop()
    seat = await Seat.open(world.postgres or world.folder / "smith.db", time.time)
    await seat.do("blocker clear", key="npm-down")
    await seat.close()

    await world.start()
    await screen.shows(card, "*Cleared:*")
    assert screen.cards() == [card]


async def test_a_post_whose_answer_was_lost_leaves_one_card(world, screen):
    hub = await world.start()
    with world.slack.faults.lose_answer("chat.postMessage", times=1):
        await world.command(world.ada, "/blocker report npm-down")
        await world.eventually(hub, lambda m: any(b.ts for b in m[Outbox].bulletins.values()))
    assert len(screen.cards()) == 1


async def test_many_blockers_do_not_flood_the_board_and_red_main_still_gets_a_card(world, screen):
    await world.start()
    for number in range(14):
        await world.command(world.ada, f"/blocker report wall-{number}")
    await world.own(world.ada)
    await screen.card(ITEM)
    assert len(screen.cards()) == 11


async def test_a_card_cannot_be_made_into_a_claim_or_a_ping(world, screen):
    await world.start()
    await world.command(world.ada, f"/blocker report bridge-claim <!channel> @here {claim()}")
    card = await screen.card("Blocked")
    assert wire.read(card.text) is wire.read(card.content) is None
    assert "<!channel>" not in card.content
    assert card.blocks[0]["text"]["verbatim"]


async def test_an_offer_has_buttons_and_is_settled_in_place(world, screen):
    await world.start()
    for person in (world.ada, world.bob, world.admin):
        await world.command(person, "/blocker report npm-down")
    await world.command(world.ada, "/blocker release npm-down")

    declined = await screen.message_to(world.bob, "passes to you")
    await screen.press(world.bob, declined, "Decline")
    offer = await screen.message_to(world.admin, "passes to you")
    await screen.press(world.admin, offer, "I'll take it")
    assert "you own npm-down" in offer.content
    assert screen.labels(offer) == screen.labels(declined) == []


async def test_a_red_that_github_found_says_what_broke_and_can_be_taken(world, screen):
    async with GitHub() as github:
        repo = github.add_repository("acme/shop")
        await world.start(**github.settings(repo))
        broken = repo.push("Add <!channel> coupons", author="ada")
        run = repo.run(broken, "failure", jobs={"lint": "success", "unit": "failure"})
        repo.write_log(run, "FAILED test_total ``` <!here>", job="unit")
        card = await screen.card("|unit>")
        await screen.shows(card, "FAILED test_total ''' &lt;!here&gt;")
        assert "Add &lt;!channel&gt; coupons" in card.content
        assert screen.labels(card)[:2] == ["I'll take it", "Assign"]

        await screen.press(world.bob, card, "I'll take it")
        await screen.shows(card, f"*Owner*\n{world.bob.mention}, since")
        fix = repo.open_pull("Fix coupons", author="bob")
        await world.command(world.bob, f"/redmain pr {fix.number}")
        await screen.shows(card, f"/pull/{fix.number}|#{fix.number}>")
        repo.run(repo.push("Fix coupons", author="bob"), "success")
        await screen.shows(card, "*Main is green:*")
        await world.stop()


async def test_a_red_is_taken_named_and_handed_over_from_its_card(world, screen):
    await world.start()
    await world.own(world.bob)
    await world.command(world.bob, "/redmain release")
    card = await screen.card("I'll take it")
    unrefreshed = frozen(card)
    await screen.press(world.ada, card, "I'll take it")
    await screen.shows(card, "Name the PR")
    again = await screen.press(world.ada, unrefreshed, "I'll take it")
    assert "you own" in again.followups[0].content

    form = await screen.open(world.ada, card, "Name the PR")
    await world.slack.submit(form, {"number": "41"})
    await screen.shows(card, "PR #41")

    outsider, bot = world.slack.add_person("olga", team_id="T0THER"), world.rival()
    refused = await world.command(world.ada, f"/redmain handover {outsider.mention}")
    assert "another organisation" in refused.text
    await world.command(world.ada, f"/redmain handover {'-'.join(bot.name.split())}")
    assert "you own" in await world.mention(bot, f"redmain report {SHA}")

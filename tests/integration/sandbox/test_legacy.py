import pytest

from onelane.sandbox.legacy import MANIFEST, LegacySeat

CLAIM = (
    "BRIDGE CLAIM v1\nlane: ci\nitem: red-main-cc7f32224\nseat: smith\nhuman: ada\n"
    "state: claimed\nuntil: 2999-01-01T00:00:00+00:00"
)


@pytest.fixture
def sibling(slack, board):
    app = slack.install(MANIFEST)
    slack.invite(board, app)
    return LegacySeat(slack.api_url, app.bot_token, board.id)


async def test_it_stands_down_for_a_live_claim(slack, sibling, app, board):
    rival = slack.say(app, board, CLAIM)
    assert (await sibling.report("abcdef012345")).seat == "smith"
    assert (sibling.working, slack.messages(board)) == (False, [rival])


@pytest.mark.parametrize(
    ("text", "age", "newer"),
    [
        (CLAIM.replace("claimed", "released"), 0, 0),
        (CLAIM.replace("2999", "1999"), 0, 0),
        (CLAIM, 3 * 3600 + 1, 0),
        (CLAIM, 60, 100),
    ],
    ids=["released", "expired", "outside its window", "off its page"],
)
async def test_it_claims_when_it_sees_none_live(slack, sibling, app, ada, board, text, age, newer):
    slack.seed(app, board, [text], age=age)
    slack.seed(ada, board, ["chatter"] * newer)
    assert (await sibling.report("ABCDEF012345")).item == "red-main-abcdef012"
    assert sibling.working


async def test_it_beats_in_place_beside_a_rival_then_releases(slack, app, board):
    now = 1_800_000_000
    sibling = LegacySeat(slack.api_url, app.bot_token, board.id, ttl=60, clock=lambda: now)
    await sibling.post("abcdef012")
    [message] = slack.messages(board)
    assert message.text.endswith("state: claimed\nuntil: 2027-01-15T08:01:00+00:00")
    slack.say(slack.add_webhook("rival"), board, CLAIM)
    now += 30
    await sibling.beat()
    assert message.text.endswith("state: claimed\nuntil: 2027-01-15T08:01:30+00:00")
    await sibling.release()
    assert ("state: released" in message.text, sibling.working) == (True, False)

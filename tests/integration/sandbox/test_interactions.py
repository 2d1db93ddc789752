import asyncio

import pytest
from slack_sdk.webhook.async_client import AsyncWebhookClient

from onelane.sandbox.slack import SlackError


def plain(text):
    return {"type": "plain_text", "text": text}


BUTTON = {"type": "button", "action_id": "take", "text": plain("Take it"), "value": "7"}
ACTIONS = [{"type": "actions", "elements": [BUTTON]}]
FORM = {
    "type": "modal",
    "callback_id": "form",
    "title": plain("Task"),
    "submit": plain("Add"),
    "blocks": [
        {
            "type": "input",
            "block_id": name,
            "label": plain(name),
            "optional": name == "after",
            "element": {"type": kind, "action_id": name},
        }
        for name, kind in [("title", "plain_text_input"), ("after", "multi_external_select")]
    ],
}


@pytest.fixture
def commands(bolt):
    seen = []

    async def echo(ack, command):
        seen.append(command)
        await ack(command["text"])

    for name in ("/echo", "/raw"):
        bolt.command(name)(echo)
    return seen


async def test_should_escape_decides_how_people_arrive(slack, commands, ada, board):
    escaped = await slack.command(ada, board, "/echo @ada #board")
    assert escaped.text == f"<@{ada.user_id}|ada> <#{board.id}|board>"
    assert (await slack.command(ada, board, f"/raw {ada.mention}")).text == "@ada"


async def test_each_of_many_commands_gets_its_own_answer(slack, commands, ada, board):
    replies = await asyncio.gather(*(slack.command(ada, board, f"/echo {n}") for n in range(200)))
    assert [reply.text for reply in replies] == [str(n) for n in range(200)]


async def test_the_newest_app_takes_a_commands_name(slack, commands, manifest, ada, board):
    slack.install(manifest)
    with pytest.raises(SlackError, match="dispatch_failed"):
        await slack.command(ada, board, "/echo hi")


@pytest.mark.parametrize("slack", [{"ack_seconds": 0.02}], indirect=True)
async def test_a_command_with_no_ack_times_out(slack, bolt, ada, board):
    with pytest.raises(SlackError, match="operation_timeout"):
        await slack.command(ada, board, "/echo hi")


async def test_a_response_url_lasts_five_uses_or_half_an_hour(slack, commands, ada, board):
    reply = await slack.command(ada, board, "/echo ack")
    await slack.command(ada, board, "/echo other")
    first, second = (AsyncWebhookClient(command["response_url"]) for command in commands)
    assert [(await first.send(text=n)).status_code for n in "123456"] == [200] * 5 + [404]
    assert reply.texts == ["ack", *"12345"]
    slack.skew_clock(1801)
    assert "expired_url" in (await second.send(text="late")).body


@pytest.mark.parametrize("slack", [{"clock": lambda: 1.8e9}], indirect=True)
async def test_a_trigger_opens_one_modal_within_three_seconds(
    slack, client, commands, ada, board, refused
):
    for _ in range(2):
        await slack.command(ada, board, "/echo")
    first, second = ({"trigger_id": each["trigger_id"], "view": FORM} for each in commands)
    opened = (await client.views_open(**first))["view"]
    assert (await refused(client.views_open(**first)))["error"] == "exchanged_trigger_id"
    slack.skew_clock(4)
    assert (await refused(client.views_open(**second)))["error"] == "expired_trigger_id"
    update = {"view_id": opened["id"], "hash": opened["hash"], "view": FORM}
    await client.views_update(**update)
    assert (await refused(client.views_update(**update)))["error"] == "hash_conflict"


async def test_an_outsider_can_click_but_has_no_commands(slack, bolt, client, board):
    teams = []

    @bolt.action("take")
    async def take(ack, body):
        teams.append(body["user"]["team_id"])
        await ack()

    eve = slack.add_person("eve", team_id="T0OTHER")
    await client.chat_postMessage(channel=board.id, text="card", blocks=ACTIONS)
    await slack.click(eve, slack.messages(board)[0], "take")
    assert teams == ["T0OTHER"]
    with pytest.raises(SlackError, match="not_shared"):
        await slack.command(eve, board, "/echo hi")


async def test_a_click_can_replace_its_message(slack, bolt, client, ada, board):
    @bolt.action("take")
    async def take(ack, action, respond):
        await respond(f"took {action['value']}")
        await ack()

    await client.chat_postMessage(channel=board.id, text="card", blocks=ACTIONS)
    [card] = slack.messages(board)
    await slack.click(ada, card, "Take it")
    assert card.content == "took 7"
    with pytest.raises(LookupError):
        await slack.click(ada, card, "take")


@pytest.mark.parametrize("slack", [{"clock": lambda: 1.8e9}], indirect=True)
async def test_a_shortcut_opens_a_form_that_suggests_and_validates(slack, bolt, app, ada, board):
    accepted = []

    @bolt.shortcut("file_it")
    async def open_form(ack, shortcut, client):
        await client.views_open(trigger_id=shortcut["trigger_id"], view=FORM)
        await ack()

    @bolt.options("after")
    async def offer(ack, payload):
        await ack(options=[{"text": plain("Task"), "value": payload["value"] + "a9"}])

    @bolt.view("form")
    async def check(ack, view):
        values = view["state"]["values"]
        if values["title"]["title"]["value"] == "bad":
            await ack(response_action="errors", errors={"title": "No"})
        else:
            accepted.extend(values["after"]["after"]["selected_options"])
            await ack()

    await slack.shortcut(ada, app, slack.say(ada, board, "do this"), "file_it")
    form = slack.modal(ada)
    options = await slack.suggest(form, "after", "3f")
    with pytest.raises(SlackError, match="required_field"):
        await slack.submit(form)
    assert (await slack.submit(form, {"title": "bad"})).errors == {"title": "No"}
    await slack.submit(form, {"title": "good", "after": options})
    assert ([option["value"] for option in accepted], slack.modal(ada)) == (["3fa9"], None)


async def test_a_click_in_home_has_no_channel_or_response_url(slack, bolt, app, ada):
    clicks = []

    @bolt.event("app_home_opened")
    async def publish(event, client):
        await client.views_publish(user_id=event["user"], view={"type": "home", "blocks": ACTIONS})

    @bolt.action("take")
    async def take(ack, body):
        clicks.append(body)
        await ack()

    slack.open_home(ada, app)
    await slack.click(ada, await slack.until(lambda: slack.home(ada, app)), "take")
    assert clicks[0].keys() & {"channel", "response_url", "view"} == {"view"}


async def test_home_and_clicks_must_be_in_the_manifest(
    slack, manifest, client_for, ada, board, refused
):
    del manifest["features"]["app_home"], manifest["settings"]["interactivity"]
    bare = slack.install(manifest)
    slack.invite(board, bare)
    client = client_for(bare.bot_token)
    publish = client.views_publish(user_id=ada.user_id, view={"type": "home", "blocks": []})
    assert (await refused(publish))["error"] == "not_enabled"
    await client.chat_postMessage(channel=board.id, text="card", blocks=ACTIONS)
    with pytest.raises(SlackError, match="interactivity_not_enabled"):
        await slack.click(ada, slack.messages(board)[0], "take")

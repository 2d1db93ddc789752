"""A small Slack on 127.0.0.1, strict where Slack is, that the real SDK and Bolt can talk to.

    async with Slack() as slack:
        app = slack.install(manifest)
        ada = slack.add_person("ada")
        board = slack.add_channel("board", app, ada)

        ...  # start a Bolt app with slack.api_url, app.bot_token and app.app_token
        await slack.until(lambda: slack.connections(app))

        with slack.faults.rate_limit("chat.postMessage", app=app, times=1):
            reply = await slack.command(ada, board, "/redmain cc7f32224")
            await slack.until(lambda: reply.followups)
        print(reply.text, [message.text for message in slack.messages(board)])

It follows Slack's documentation and its SDKs' source, and has not been compared with Slack itself.
"""

from onelane.sandbox.slack.blocks import block_problems, view_problems
from onelane.sandbox.slack.driver import Slack
from onelane.sandbox.slack.faults import Fault, Faults
from onelane.sandbox.slack.model import App, Call, Change, Channel, Message, Person, SlackError
from onelane.sandbox.slack.sockets import Envelope
from onelane.sandbox.slack.surfaces import Reply, View

__all__ = [
    "App",
    "Call",
    "Change",
    "Channel",
    "Envelope",
    "Fault",
    "Faults",
    "Message",
    "Person",
    "Reply",
    "Slack",
    "SlackError",
    "View",
    "block_problems",
    "view_problems",
]

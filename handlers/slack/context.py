"""What the parts of the Slack door share."""

from dataclasses import dataclass

import aiohttp
from slack_sdk.web.async_client import AsyncWebClient

from onelane.bot.core.writer import Writer
from onelane.bot.messaging.pacing import Pacer
from onelane.handlers.slack.api.connection import Connection
from onelane.handlers.slack.api.directory import Directory
from onelane.handlers.slack.api.workspace import SlackWorkspace
from onelane.handlers.slack.colleagues import Colleagues
from onelane.handlers.slack.markup import Voice


@dataclass(frozen=True)
class SlackDoor:
    writer: Writer
    session: aiohttp.ClientSession
    web: AsyncWebClient
    directory: Directory
    workspace: SlackWorkspace
    voice: Voice
    connection: Connection
    pacer: Pacer
    colleagues: Colleagues

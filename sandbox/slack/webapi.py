"""The Web API's methods, and who may call them."""

from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from onelane.sandbox.slack.model import TEAM_DOMAIN, TEAM_ID, App, Channel, Json, SlackError
from onelane.sandbox.slack.paging import channel_page, flag, message_page
from onelane.sandbox.slack.surfaces import Surfaces, checked_content
from onelane.sandbox.slack.text import LONGEST_MESSAGE, split
from onelane.sandbox.slack.workspace import Workspace

_FAMILIES = {"public_channel": "channels", "private_channel": "groups", "im": "im", "mpim": "mpim"}


class WebApi:
    def __init__(self, workspace: Workspace, surfaces: Surfaces) -> None:
        self._workspace = workspace
        self._methods: dict[str, Callable[[App, Json], Json]] = {
            "apps.connections.open": self._open_connection,
            "auth.test": self._identify,
            "chat.delete": self._delete,
            "chat.getPermalink": self._permalink,
            "chat.postEphemeral": self._post_ephemeral,
            "chat.postMessage": self._post,
            "chat.update": self._update,
            "conversations.history": self._history,
            "conversations.info": self._info,
            "conversations.list": self._list,
            "conversations.open": self._open_direct,
            "conversations.replies": self._replies,
            "users.conversations": self._memberships,
            "users.info": self._user,
            "views.open": surfaces.open_view,
            "views.publish": surfaces.publish_view,
            "views.update": surfaces.update_view,
        }

    def owner(self, token: str) -> App | None:
        apps = self._workspace.apps
        return next((app for app in apps if token in (app.bot_token, app.app_token)), None)

    def call(self, method: str, token: str, args: Json) -> Json:
        if method not in self._methods:
            raise SlackError("unknown_method", {"req_method": method})
        app = self.owner(token)
        if app is None:
            raise SlackError("invalid_auth" if token else "not_authed")
        if (token == app.app_token) != (method == "apps.connections.open"):
            raise SlackError("not_allowed_token_type")
        if method.startswith("chat.") and method != "chat.getPermalink":
            _require(app, "chat:write")
        return self._methods[method](app, args)

    def channel_id(self, app: App, args: Json) -> str | None:
        """Where a post would land."""
        try:
            return self._destination(app, args).id
        except SlackError:
            return None

    def _open_connection(self, app: App, _: Json) -> Json:
        ticket = self._workspace.sockets.issue_ticket(app)
        return {"url": f"{self._workspace.url.replace('http', 'ws', 1)}/link?ticket={ticket}"}

    def _identify(self, app: App, _: Json) -> Json:
        return {
            "url": f"{self._workspace.url}/",
            "team": TEAM_DOMAIN,
            "team_id": TEAM_ID,
            "user": app.name,
            "user_id": app.user_id,
            "bot_id": app.bot_id,
            "is_enterprise_install": False,
        } | ({"enterprise_id": grid} if (grid := self._workspace.enterprise_id) else {})

    def _post(self, app: App, args: Json) -> Json:
        channel = self._destination(app, args)
        text, blocks = checked_content(args)
        for part in [text] if blocks else split(text):
            message = self._workspace.post(
                app,
                channel,
                part,
                blocks=blocks,
                extras=_extras(args),
                thread_ts=args.get("thread_ts"),
                broadcast=flag(args, "reply_broadcast"),
            )
        return {"channel": channel.id, "ts": message.ts, "message": message.wire()}

    def _post_ephemeral(self, app: App, args: Json) -> Json:
        channel = self._destination(app, args)
        person = self._workspace.users.get(str(args.get("user")))
        if person is None or person not in channel.members:
            raise SlackError("user_not_in_channel")
        text, blocks = checked_content(args)
        message = self._workspace.whisper(
            app, channel, person, text, blocks=blocks, thread_ts=args.get("thread_ts")
        )
        return {"message_ts": message.ts}

    def _update(self, app: App, args: Json) -> Json:
        channel = self._visible(app, args)
        message = self._workspace.find(channel, args.get("ts"))
        if message.author is not app:
            raise SlackError("cant_update_message")
        if channel.archived:
            raise SlackError("is_inactive")
        if len(str(args.get("text") or "")) > LONGEST_MESSAGE:
            raise SlackError("msg_too_long")
        self._workspace.edit(message, *checked_content(args), _extras(args))
        answer = {"channel": channel.id, "ts": message.ts, "text": message.text}
        return answer | {"message": message.wire()}

    def _delete(self, app: App, args: Json) -> Json:
        message = self._workspace.find(self._visible(app, args), args.get("ts"))
        if message.author is not app:
            raise SlackError("cant_delete_message")
        self._workspace.delete(message)
        return {"channel": message.channel.id, "ts": message.ts}

    def _permalink(self, app: App, args: Json) -> Json:
        message = self._workspace.find(self._visible(app, args), args.get("message_ts"))
        url = f"{self._workspace.url}/archives/{message.channel.id}/p{message.ts.replace('.', '')}"
        thread = f"?thread_ts={message.thread_ts}" if message.is_reply else ""
        return {"channel": message.channel.id, "permalink": url + thread}

    def _user(self, app: App, args: Json) -> Json:
        _require(app, "users:read")
        if (person := self._workspace.users.get(str(args.get("user")))) is None:
            raise SlackError("user_not_found")
        offset = datetime.fromtimestamp(self._workspace.now(), ZoneInfo(person.tz)).utcoffset()
        user = {
            "id": person.user_id,
            "team_id": person.team_id,
            "name": person.name,
            "real_name": person.name,
            "profile": {"display_name": person.name, "real_name": person.name},
            "is_bot": isinstance(person, App),
            "is_restricted": person.is_guest,
            "deleted": False,
            "tz": person.tz,
            "tz_offset": int((offset or timedelta()).total_seconds()),
        }
        if (grid := self._workspace.enterprise_id) and not person.is_outsider:
            user["enterprise_user"] = {"id": person.user_id, "enterprise_id": grid}
        return {"user": user}

    def _history(self, app: App, args: Json) -> Json:
        timeline = self._readable(app, args).timeline
        # Given only `oldest`, Slack starts from that end, though each page is still newest first.
        forward = str(args.get("oldest") or 0) != "0" and not args.get("latest")
        page = message_page(timeline, args, self._workspace.readable_moment(app), forward=forward)
        if forward:
            page["messages"].reverse()
        return page

    def _replies(self, app: App, args: Json) -> Json:
        message = self._readable(app, args).by_ts.get(str(args.get("ts")))
        moment = self._workspace.readable_moment(app)
        if message is None or message.as_of(moment) is None:
            raise SlackError("thread_not_found")
        return message_page([message, *message.replies], args, moment, forward=True)

    def _info(self, app: App, args: Json) -> Json:
        channel = self._visible(app, args)
        _require(app, f"{channel.family}:read")
        return {"channel": channel.wire(app)}

    def _open_direct(self, app: App, args: Json) -> Json:
        _require(app, "im:write")
        if (person := self._workspace.users.get(str(args.get("users")))) is None:
            raise SlackError("user_not_found")
        return {"channel": {"id": self._workspace.direct(app, person).id}}

    def _list(self, app: App, args: Json) -> Json:
        channels = self._workspace.channels.values()
        return _listing(app, (each for each in channels if _can_see(app, each)), args)

    def _memberships(self, app: App, args: Json) -> Json:
        user = self._workspace.users.get(args.get("user", app.user_id))
        channels = (each for each in self._workspace.channels.values() if user in each.members)
        return _listing(app, (each for each in channels if _can_see(app, each)), args)

    def _visible(self, app: App, args: Json) -> Channel:
        channel = self._workspace.channels.get(str(args.get("channel")))
        if channel is None or not _can_see(app, channel):
            raise SlackError("channel_not_found")
        return channel

    def _readable(self, app: App, args: Json) -> Channel:
        channel = self._visible(app, args)
        _require(app, f"{channel.family}:history")
        if app not in channel.members:
            raise SlackError("not_in_channel")
        return channel

    def _destination(self, app: App, args: Json) -> Channel:
        """Only posting takes a user id or a channel's name in place of a channel id."""
        target = str(args.get("channel"))
        if person := self._workspace.users.get(target):
            if isinstance(person, App):
                raise SlackError("cannot_dm_bot")
            if app.setting("features.app_home.messages_tab_enabled") is False:
                raise SlackError("messages_tab_disabled")
            return self._workspace.direct(app, person)
        ids = {each.name: each.id for each in self._workspace.channels.values()}
        channel = self._visible(app, {"channel": ids.get(target.removeprefix("#"), target)})
        if app not in channel.members and "chat:write.public" not in app.scopes:
            raise SlackError("not_in_channel")
        if channel.archived:
            raise SlackError("is_archived")
        return channel


def _require(app: App, scope: str) -> None:
    if scope not in app.scopes:
        raise SlackError("missing_scope", {"needed": scope, "provided": ",".join(app.scopes)})


def _can_see(app: App, channel: Channel) -> bool:
    return channel.kind == "channel" or app in channel.members


def _listing(app: App, channels: Iterable[Channel], args: Json) -> Json:
    types = str(args.get("types", "public_channel")).split(",")
    if not set(types) <= _FAMILIES.keys():
        raise SlackError("invalid_types")
    families = [_FAMILIES[name] for name in types]
    for family in families:
        _require(app, f"{family}:read")
    if flag(args, "exclude_archived"):
        channels = (each for each in channels if not each.archived)
    return channel_page((each.wire(app) for each in channels if each.family in families), args)


def _extras(args: Json) -> Json:
    return {key: args[key] for key in ("attachments", "metadata") if key in args}

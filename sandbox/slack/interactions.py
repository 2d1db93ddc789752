"""What a person can do to an app, beyond talking: commands, clicks, shortcuts and forms."""

from collections.abc import Mapping
from typing import Any

from onelane.sandbox.slack.blocks import option_problems, refuse
from onelane.sandbox.slack.model import (
    TEAM_DOMAIN,
    App,
    Channel,
    Json,
    Message,
    Person,
    SlackError,
    objects,
)
from onelane.sandbox.slack.surfaces import Reply, Surfaces, View, checked_view
from onelane.sandbox.slack.text import command_text
from onelane.sandbox.slack.workspace import Workspace

_STATE_KEYS = {
    "users_select": "selected_user",
    "multi_users_select": "selected_users",
    "conversations_select": "selected_conversation",
    "multi_conversations_select": "selected_conversations",
    "channels_select": "selected_channel",
    "multi_channels_select": "selected_channels",
    "datepicker": "selected_date",
    "datetimepicker": "selected_date_time",
    "timepicker": "selected_time",
    "static_select": "selected_option",
    "external_select": "selected_option",
    "radio_buttons": "selected_option",
    "overflow": "selected_option",
    "multi_static_select": "selected_options",
    "multi_external_select": "selected_options",
    "checkboxes": "selected_options",
}


class Interactions:
    """Each action raises SlackError where Slack would show the person an error.

    That is `dispatch_failed` if the app has no connection and `operation_timeout` if it acks late.
    Asking for a control that is not on the screen raises LookupError.
    """

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._surfaces = Surfaces(workspace)

    async def command(self, person: Person, channel: Channel, line: str) -> Reply:
        """Type a slash command, such as "/redmain status"."""
        _refuse_outsider(person)
        name, *rest = line.split(maxsplit=1)
        app, declared = self._command_owner(name.lower())
        names = {id: f"@{user.name}" for id, user in self._workspace.users.items()}
        names |= {id: f"#{each.name}" for id, each in self._workspace.channels.items()}
        escape = declared.get("should_escape", False)
        reply = self._surfaces.begin(app, person, channel)
        payload = self._surfaces.handles(reply) | {
            "command": declared["command"],
            "text": command_text("".join(rest), names, should_escape=escape),
            "user_id": person.user_id,
            "user_name": person.name,
            "team_id": person.team_id,
            "team_domain": TEAM_DOMAIN,
            "channel_id": channel.id,
            "channel_name": channel.name,
            "api_app_id": app.app_id,
            "is_enterprise_install": "false",
        }
        if grid := self._workspace.enterprise_id:
            payload["enterprise_id"] = grid
        reply.ack = await self._workspace.sockets.ask(app, "slash_commands", payload)
        if reply.ack.get("text") or reply.ack.get("blocks"):
            reply.message = self._surfaces.show(reply, reply.ack)
        return reply

    async def click(
        self, person: Person, where: Message | View, control: str, value: Any = None
    ) -> Reply:
        """Use a control, named by action id or label. `value` picks among buttons or options."""
        block, element = _control(where.blocks, control, value)
        action = {"action_id": element.get("action_id"), "block_id": block["block_id"]}
        action["action_ts"] = self._workspace.new_ts()
        if element["type"] == "button":
            action |= {key: element[key] for key in ("type", "text", "value") if key in element}
        else:
            action |= _state(element, value)
        if isinstance(where, View):
            reply, context = self._surfaces.begin(where.app, person), _view_context(where)
        elif isinstance(where.author, App):
            reply = self._surfaces.begin(where.author, person, where.channel, where)
            context = _message_context(where)
        else:
            raise LookupError("only an app's message has controls")
        return await self._interact(reply, "block_actions", context | {"actions": [action]})

    async def shortcut(self, person: Person, app: App, message: Message, callback_id: str) -> Reply:
        """Run one of the app's message shortcuts."""
        _refuse_outsider(person)
        declared = app.setting("features.shortcuts", [])
        if ("message", callback_id) not in {(s["type"], s["callback_id"]) for s in declared}:
            raise LookupError(f"{app.name} has no message shortcut {callback_id!r}")
        if "commands" not in app.scopes:
            raise SlackError("missing_scope", {"needed": "commands"})
        fields = {
            "callback_id": callback_id,
            "action_ts": self._workspace.new_ts(),
            "channel": {"id": message.channel.id, "name": message.channel.name},
            "message_ts": message.ts,
            "message": message.wire(),
        }
        reply = self._surfaces.begin(app, person, message.channel)
        return await self._interact(reply, "message_action", fields)

    async def suggest(self, view: View, control: str, typed: str) -> list[Json]:
        """Type into an external select, and return the options that the app offers."""
        block, element = _control(view.blocks, control, None)
        fields = {"block_id": block["block_id"], "action_id": element["action_id"], "value": typed}
        reply = self._surfaces.begin(view.app, view.person)
        await self._interact(reply, "block_suggestion", _view_context(view) | fields)
        refuse(option_problems(reply.ack), "invalid_options")
        groups = reply.ack.get("option_groups", [reply.ack])
        return [option for group in groups for option in group.get("options", [])]

    async def submit(self, view: View, values: Mapping[str, Any] | None = None) -> Reply:
        """Submit a modal, with values by block id or action id. The rest keep their initial one."""
        stack = self._surfaces.modals[view.person]
        if view not in stack:
            raise LookupError("that modal is closed")
        state = {"values": _form_state(view, dict(values or {}))}
        reply = self._surfaces.begin(view.app, view.person)
        await self._interact(reply, "view_submission", {"view": view.wire() | {"state": state}})
        match reply.ack.get("response_action"):
            case "errors":
                unknown = reply.errors.keys() - state["values"].keys()
                refuse([f"errors/{id}: no such input" for id in unknown], "invalid_arguments")
            case "update":
                view.show(checked_view(reply.ack.get("view"), "modal"))
            case "push":
                body = checked_view(reply.ack.get("view"), "modal")
                self._surfaces.push(view.app, view.person, body)
            case "clear":
                stack.clear()
            case _:
                stack[:] = [each for each in stack if each is not view]
        return reply

    def open_home(self, person: Person, app: App) -> None:
        """Open the app's Home tab. Wait on `home` for what the app then publishes."""
        if not app.setting("features.app_home.home_tab_enabled"):
            raise SlackError("not_enabled")
        event: Json = {"type": "app_home_opened", "user": person.user_id, "tab": "home"}
        event["channel"] = self._workspace.direct(app, person).id
        event["event_ts"] = self._workspace.new_ts()
        if view := self.home(person, app):
            event["view"] = view.wire()
        if app.subscribes("app_home_opened"):
            self._workspace.send_event(app, event)

    def home(self, person: Person, app: App) -> View | None:
        return self._surfaces.homes.get((app, person))

    def modal(self, person: Person) -> View | None:
        """The modal in front of this person."""
        return next(reversed(self._surfaces.modals[person]), None)

    def close_modal(self, person: Person) -> None:
        """Cancel the modal in front, if there is one."""
        del self._surfaces.modals[person][-1:]

    def _command_owner(self, name: str) -> tuple[App, Json]:
        for app in reversed(self._workspace.apps):
            for declared in app.setting("features.slash_commands", []):
                if declared["command"] == name and "commands" in app.scopes:
                    return app, declared
        raise SlackError("unknown_command", {"command": name})

    async def _interact(self, reply: Reply, kind: str, fields: Json) -> Reply:
        if not reply.app.setting("settings.interactivity.is_enabled"):
            raise SlackError("interactivity_not_enabled")
        person = reply.person
        payload = {
            "type": kind,
            "api_app_id": reply.app.app_id,
            "team": {"id": reply.app.team_id, "domain": TEAM_DOMAIN},
            "user": {"id": person.user_id, "username": person.name, "team_id": person.team_id},
            **self._surfaces.handles(reply),
            **fields,
        }
        reply.ack = await self._workspace.sockets.ask(reply.app, "interactive", payload)
        return reply


def _refuse_outsider(person: Person) -> None:
    if person.is_outsider:
        reason = "other organisations get no commands or shortcuts, but can mention and click"
        raise SlackError("not_shared", {"reason": reason})


def _view_context(view: View) -> Json:
    return {"container": {"type": "view", "view_id": view.id}, "view": view.wire()}


def _message_context(message: Message) -> Json:
    channel, ephemeral = message.channel, message.only_for is not None
    container = {"type": "message", "message_ts": message.ts, "channel_id": channel.id}
    if message.thread_ts:
        container["thread_ts"] = message.thread_ts
    context = {
        "container": container | {"is_ephemeral": ephemeral},
        "channel": {"id": channel.id, "name": channel.name},
    }
    return context if ephemeral else context | {"message": message.wire()}


def _control(blocks: list[Json], name: str, value: Any) -> tuple[Json, Json]:
    for block in blocks:
        for element in objects(block):
            is_button = element.get("type") == "button"
            named = element.get("action_id") == name or (
                is_button and element["text"]["text"] == name
            )
            if named and (not is_button or value in (None, element.get("value"))):
                return block, element
    raise LookupError(f"no control {name!r} is on the screen")


def _form_state(view: View, values: Json) -> Json:
    state = {}
    for block in (each for each in view.blocks if each["type"] == "input"):
        element, id = block["element"], block["block_id"]
        action_id = element.get("action_id", id)
        initial = next((element[key] for key in element if key.startswith("initial_")), None)
        value = values.pop(id if id in values else action_id, initial)
        if not value and not block.get("optional"):
            raise SlackError("required_field", {"block_id": id})
        state[id] = {action_id: _state(element, value)}
    if values:
        raise LookupError(f"the modal has no inputs named {sorted(values)}")
    return state


def _state(element: Json, value: Any) -> Json:
    key = _STATE_KEYS.get(element["type"], "value")
    if key == "selected_options":
        value = [_option(element, each) for each in value or []]
    elif key.endswith("s"):
        value = value or []
    elif key == "selected_option" and value:
        value = _option(element, value)
    return {"type": element["type"], key: None if value == "" else value}


def _option(element: Json, choice: str | Json) -> Json:
    if isinstance(choice, dict):
        return choice
    if "external" in element["type"]:
        return {"text": {"type": "plain_text", "text": choice}, "value": choice}
    for option in objects(element):
        if option.get("value") == choice:
            return option
    raise LookupError(f"{choice!r} is not among the options")

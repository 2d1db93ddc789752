"""The tools. Their arguments are the verbs' own, and their descriptions are written for a model."""

from collections.abc import Awaitable, Callable, Mapping
from typing import NamedTuple

import anyio

from onelane.worker.client import endpoint, machine_zone
from onelane.worker.client.hub import Answer, HubRefused
from onelane.worker.mcp.lane import Schema, SessionLane, VerbSchemas

_LONGEST_WAIT = 50  # MCP clients commonly give up on a tool after a minute
_ACTIONS = ("accept", "pr", "fixed", "release", "clear")
_ON_SCHEDULES = ("list", "show", "pause", "resume", "remove")
_OUTCOMES = (
    "completed",
    "changes",
    "question",
    "no_change",
    "failed",
    "returned",
    "unprepared",
    "blocked",
    "resting",
    "superseded",
)
_ABOUT_LANE = 'Give this if you were told "you are the lane NAME"; else omit it.'
_ABOUT_KEY = "For a blocker other than red main: its name, such as npm-down."


# Checked by name against the tool's schema, and by value at the hub.
ToolArguments = Mapping[str, object]


class Tool(NamedTuple):
    name: str
    description: str
    run: Callable[[SessionLane, ToolArguments], Awaitable[Answer]]
    arguments: dict[str, Schema]
    required: tuple[str, ...] = ()
    is_read_only: bool = False

    @property
    def schema(self) -> Schema:
        return {
            "type": "object",
            "properties": self.arguments,
            "required": list(self.required),
            "additionalProperties": False,
        }


def _pick(schema: Schema, names: str, **changes: object) -> dict[str, Schema]:
    return {name: schema["properties"][name] | changes for name in names.split()}


def _seconds(wait: object) -> float:
    if not isinstance(wait, int | float):
        raise HubRefused("invalid", "wait must be a number of seconds.")
    return min(wait, _LONGEST_WAIT)


async def _about_blocker(lane: SessionLane, verb: str, arguments: ToolArguments) -> Answer:
    group = "blocker" if arguments.get("key") else "redmain"
    if f"{group} {verb}" not in lane.verbs:
        mend = "takes no key" if group == "blocker" else "needs a key"
        raise HubRefused("invalid", f"{verb} {mend}.")
    answer = await lane.call(f"{group} {verb}", **arguments)
    which = {"key": arguments["key"]} if group == "blocker" else {"repo": arguments.get("repo")}
    if answer["verdict"] == "yours":
        lane.keep(f"{group} renew", None, **which, fence=answer["fence"])
    elif verb in ("release", "clear"):
        lane.let_go(f"{group} renew", **which)
    return answer


async def _check(lane: SessionLane, which: ToolArguments) -> Answer:
    return await _about_blocker(lane, "wait", {**which, "wait": _seconds(which.get("wait", 0))})


async def _report(lane: SessionLane, report: ToolArguments) -> Answer:
    wait = {} if report.get("key") else {"wait": _LONGEST_WAIT}
    return await _about_blocker(lane, "report", {**report, **wait})


async def _update(lane: SessionLane, given: ToolArguments) -> Answer:
    arguments = dict(given)
    if (action := arguments.pop("action")) not in _ACTIONS:
        raise HubRefused("invalid", f"action must be one of {', '.join(_ACTIONS)}.")
    if action == "accept" and not arguments.get("key"):
        arguments["wait"] = _LONGEST_WAIT
    return await _about_blocker(lane, str(action), arguments)


async def _next_task(lane: SessionLane, given: ToolArguments) -> Answer:
    """The lane is offered work only while it asks, so no task waits on a model that has left."""
    seconds = _seconds(given.get("wait", 20))
    await lane.call(
        "agent heartbeat",
        agent=lane.name,
        capabilities=given.get("capabilities"),
        stages=given.get("stages", []),
    )
    lane.has_joined = True
    try:
        await lane.call("agent fetch", agent=lane.name, wait=seconds)
    finally:
        with anyio.CancelScope(shield=True):
            await lane.call("agent heartbeat", agent=lane.name, healthy=False)
    answer = await lane.call("agent fetch", agent=lane.name)
    for it in answer["assignments"]:
        lane.keep("lease renew", it["lease_seconds"], lease_id=it["lease_id"], fence=it["fence"])
    return answer


async def _finish_task(lane: SessionLane, result: ToolArguments) -> Answer:
    answer = await lane.call("agent fetch", agent=lane.name, results=[result])
    [receipt] = answer["results"]
    lane.let_go("lease renew", lease_id=receipt["lease_id"])
    if not receipt["accepted"]:
        raise HubRefused(receipt["outcome"], receipt["message"])
    message = f"Recorded as {receipt['outcome']}. {receipt.get('message', '')}"
    return {**receipt, "message": message.strip()}


async def _add_task(lane: SessionLane, fields: ToolArguments) -> Answer:
    usual = {"project": endpoint.usual_project(), **machine_zone.default_for(fields)}
    return await lane.call("task add", **{**usual, **fields})


async def _schedules(lane: SessionLane, given: ToolArguments) -> Answer:
    arguments = dict(given)
    if (action := arguments.pop("action")) not in _ON_SCHEDULES:
        raise HubRefused("invalid", f"action must be one of {', '.join(_ON_SCHEDULES)}.")
    return await lane.call(f"schedule {action}", **arguments)


async def _show_tasks(lane: SessionLane, filters: ToolArguments) -> Answer:
    if (id := filters.get("id")) is None:
        return await lane.call("task list", **filters)
    shown, why = await lane.call("task show", id=id), await lane.call("task why", id=id)
    return shown | {"reasons": why.get("reasons", []), "message": why["message"]}


def tools_for(verbs: VerbSchemas) -> tuple[Tool, ...]:
    key = _pick(verbs["blocker status"], "key", description=_ABOUT_KEY)
    lane = _pick(verbs["redmain status"], "lane", description=_ABOUT_LANE)
    wait = _pick(verbs["redmain wait"], "wait", maximum=_LONGEST_WAIT)
    action = {"action": {"type": "string", "enum": list(_ACTIONS), "description": "What to say."}}
    result = verbs["agent fetch"]["properties"]["results"]["items"]
    return (
        Tool(
            "check_blocker",
            "Is main red, and whose is it? Call this before you push or merge to main, and before "
            "you start on any CI failure. Only the verdict `green` lets you land work, and only "
            "`yours` lets you fix main. On any other, or on an error, hold: no fix branch, no fix "
            "PR. With `wait`, it returns as soon as the hold ends.",
            _check,
            key | wait | _pick(verbs["redmain status"], "repo") | lane,
            is_read_only=True,
        ),
        Tool(
            "report_blocker",
            "Report that main is red (give `sha`), or that something else blocks everyone (give "
            "`key`). Call it before you try a fix. The first lane gets the verdict `yours`, and "
            "should fix it; every other is told who has it, and must not. Your claim is renewed "
            "for you.",
            _report,
            _pick(verbs["redmain report"], "sha note repo") | key | lane,
        ),
        Tool(
            "update_blocker",
            "Speak as a blocker's owner. `accept` takes one that was offered to you; `pr` "
            "registers your fix for red main (give `number`); `fixed` says that it has merged; "
            "`release` gives it up for another lane; `clear` ends a blocker that has a `key`.",
            _update,
            action | key | lane | _pick(verbs["redmain pr"], "number repo"),
            required=("action",),
        ),
        Tool(
            "next_task",
            "Get the task that the allocator has leased to you, waiting briefly for one. You do "
            "not choose. Do what its title and body say, after reading `history` for earlier "
            "attempts' notes, requests for changes and answers. Start from `commit`, if it has "
            "one, with the work of its `prerequisites`. Then call finish_task. The lease is "
            "renewed for you. No assignments means that there is nothing for you now.",
            _next_task,
            _pick(verbs["agent heartbeat"], "capabilities stages") | wait | lane,
        ),
        Tool(
            "finish_task",
            "End your lease on a task. `completed` moves it on, and from a review is approval. To "
            "reject work, say `changes`, with the reason in `notes`; `failed` means only that you "
            "could not do your part. `question` asks a person what is in `notes`. `no_change` is "
            "an author's finding that nothing is needed. `returned` hands it back; so do `blocked` "
            "(main is red), `resting` (a usage limit), `superseded` (the branch has moved past "
            "`approved`) and `unprepared` (give the `condition` that needs repair). "
            "Leave the branch, the pushed commit, the PR and notes for whoever is next. If the "
            "lease is stale, another agent may have the task: stop, and push nothing.",
            _finish_task,
            _pick(verbs["lease complete"], "lease_id fence notes branch commit pr")
            | _pick(result, "outcome", enum=list(_OUTCOMES))
            | _pick(result, "condition")
            | lane,
            required=tuple(result["required"]),
        ),
        Tool(
            "add_task",
            "Queue work for any able agent, instead of starting on it yourself. The body must "
            "stand alone: its reader has none of your context.",
            _add_task,
            _pick(
                verbs["task add"], "title body after needs priority project stages at every zone"
            ),
            required=tuple(verbs["task add"]["required"]),
        ),
        Tool(
            "manage_schedules",
            "List the schedules that add_task made with `every`; or show, pause, resume or remove "
            "the one with this `id`. Change one only if your user asks you to.",
            _schedules,
            {
                "action": {
                    "type": "string",
                    "enum": list(_ON_SCHEDULES),
                    "description": "What to do.",
                }
            }
            | _pick(verbs["schedule show"], "id")
            | _pick(verbs["schedule list"], "cursor"),
            required=("action",),
        ),
        Tool(
            "show_tasks",
            "With `id`: one task, its attempts, and why it is not running, down to the root "
            "cause. Without: a page of unfinished tasks, to check that work is not already "
            "queued.",
            _show_tasks,
            _pick(verbs["task show"], "id")
            | _pick(verbs["task list"], "matching project state cursor"),
            is_read_only=True,
        ),
    )

"""The modals. A form asks for the arguments that its button lacks, each in a field of that name."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from onelane.bot.core.actors import Actor, Role
from onelane.bot.core.text import lines, say, shortened
from onelane.bot.core.transaction import Transaction
from onelane.bot.messaging.buttons import Button, SourceMessage
from onelane.bot.messaging.outbox import Blocks
from onelane.bot.ownership.blockers import ownership
from onelane.bot.ownership.blockers.rows import Blockers
from onelane.bot.scheduling.fixing import reverts
from onelane.bot.tasks import lookup
from onelane.bot.tasks.asking import decisions
from onelane.bot.tasks.rows import Task
from onelane.bot.tasks.terms import DEFAULT_PROJECT, Demand, Stage, Terms
from onelane.handlers.commands.base.values import LONGEST_LINE
from onelane.handlers.commands.blockers import reverting
from onelane.handlers.commands.catalog import BY_SPELLING
from onelane.handlers.commands.dispatch import require_role
from onelane.handlers.commands.presses import OutOfDate, require_current, stages_for
from onelane.handlers.slack import kit
from onelane.handlers.slack.blockers import card
from onelane.handlers.slack.kit import LONGEST_TEXT, Json, Kit, field, label, text_box

CALLBACK = "form"
OR_PERSON = "_person"  # ends the name of a field that fills the same argument with a person

_PREREQUISITES_SHOWN = 50


class _Remark(NamedTuple):
    """A form with one box."""

    title: str
    argument: str
    prompt: str


_REMARKS = {
    "answer": _Remark("Answer", "text", "Your answer"),
    "changes": _Remark("Request changes", "notes", "What must change"),
    "note": _Remark("Add a note", "text", "For its next run"),
}


async def draw(words: Kit, button: Button, actor: Actor, txn: Transaction) -> Json:
    await require_current(txn, button, actor)
    if button.form == "sha":
        hint = "The first commit that failed: its sha, or its URL."
        sha = field("sha", "Failing commit", text_box(), hint, optional=False)
        note = field("note", "What you saw", text_box(max_length=LONGEST_LINE))
        return _form(button, "Main is red", "Report and take it", [sha, note])
    if button.form == "pr":
        ownership.require(txn, txn.model[Blockers].episodes[button.episode or 0], actor, None)
        hint = "Its number or URL. Only it may merge while main is red."
        number = field("number", "Pull request", text_box(), hint, optional=False)
        return _form(button, "Name the fix", "Name it", [number])
    if button.form == "land":
        ownership.require(txn, txn.model[Blockers].episodes[button.episode or 0], actor, None)
        hint = "Push it to origin first. The lander takes it before anything else."
        branch = field("branch", "Branch", text_box(), hint, optional=False)
        return _form(button, "Land the fix", "Land it", [branch])
    if button.form == "owner":
        return _form(button, button.label, button.label, _owner(txn, words, button, actor))
    if button.form == "suspect":
        return _form(button, "Revert a commit", "Revert", [_suspect(txn, button, actor)])
    if "id" not in button.arguments:
        return new_task()
    require_role(BY_SPELLING[button.verb], actor)
    stages = await stages_for(txn, button, actor, key := button.arguments["id"])
    task = next((it for it in stages if it.key == key), stages[-1])
    if (remark := _REMARKS.get(button.form or "")) is not None:
        asked = decisions.reason(task) if button.form == "answer" else ""
        about = words.section(lines(lookup.label(task), asked))
        text = field(remark.argument, remark.prompt, text_box(multiline=True), optional=False)
        return _form(button, remark.title, remark.title, [about, text])
    if button.form == "finish":
        return _form(button, "Done", "Done", [words.section(lookup.label(task)), *_result(task)])
    edges = (await lookup.edges_of(txn, [task.id]))[:_PREREQUISITES_SHOWN]
    after = await lookup.by_id(txn, Task, (edge.prerequisite for edge in edges))
    fields = _task(task.title, task.body, task.terms, task.priority, after.values())
    if len(task.body) > LONGEST_TEXT:
        too_long = say("Its instructions are too long for a form, and will stay as they are.")
        fields = [words.context(too_long) if it["block_id"] == "body" else it for it in fields]
    return _form(button, f"Edit {task.key}", "Save", fields)


def new_task(title: str = "", body: str = "", origin: SourceMessage | None = None) -> Json:
    fields = _task(title, body, Terms(Demand("")), 0, ())
    hint = "Such as author, review, integrate; or none. By default, its project's."
    fields.append(field("stages", "Stages", text_box(), hint))
    return _form(Button("Add a task", "allocate add", origin=origin), "Add a task", "Add", fields)


def from_message(text: str, url: str, origin: SourceMessage | None = None) -> Json:
    """A message becomes the body, with the link that leads to all of it."""
    title = shortened(" ".join(text.strip().partition("\n")[0].split()), 150)
    source = f"\n\nFrom {url}"
    if len(text) + len(source) > LONGEST_TEXT:
        source = f"\n\nThis is cut short. All of it is at {url}"
    return new_task(title, (shortened(text, LONGEST_TEXT - len(source)) + source).strip(), origin)


def as_edit(given: Mapping[str, object], before: Mapping[str, object]) -> dict[str, object]:
    """Only what the person changed, so that it undoes nobody else's edit."""
    emptied: dict[str, object] = {
        "body": "",
        "needs": [],
        "priority": 0,
        "project": DEFAULT_PROJECT,
    }
    now = {name: emptied.get(name) for name in before} | dict(given)
    changes = {name: value for name, value in now.items() if value != before.get(name)}
    if "to" in changes and changes["to"] is None:
        changes["clear"] = ["to"]
    if "after" in changes:
        old, new = _keys(before.get("after")), _keys(changes.pop("after"))
        changes |= {"add_after": sorted(new - old), "drop_after": sorted(old - new)}
    return changes


def task_option(task: Task) -> Json:
    stage = f"{task.terms.stage}: " if task.terms.stage else ""
    return kit.option(f"{task.key[:6]} {stage}{task.title}", task.key)


def _keys(picked: object) -> set[str]:
    return set(picked) if isinstance(picked, list) else set()


def _form(button: Button, title: str, submit: str, blocks: Blocks) -> Json:
    return kit.modal(title, blocks) | {
        "callback_id": CALLBACK,
        "private_metadata": kit.packed(button),
        "submit": label(submit, 24),
        "close": label("Cancel"),
    }


def _owner(txn: Transaction, words: Kit, button: Button, actor: Actor) -> Blocks:
    episode = txn.model[Blockers].episodes[button.episode or 0]
    now = say("{}\nOwner: {}", card.headline(txn, episode), card.owner(txn, episode))
    blocks = [words.section(now), *_lane_or_person("owner", "To a lane or agent", None)]
    if button.fence and actor.role >= Role.ADMIN and not ownership.held_by(txn, episode, actor):
        force = {"type": "checkboxes", "options": [kit.option("Take it from its owner", "yes")]}
        blocks.append(field("force", "As an admin", force, optional=False))
    return blocks


def _suspect(txn: Transaction, button: Button, actor: Actor) -> Json:
    episode = txn.model[Blockers].episodes[button.episode or 0]
    require_role(BY_SPELLING[button.verb], actor)
    reverting.require_right(txn, episode, actor, button.fence)
    if not (suspects := reverts.candidates(txn, episode)):
        raise OutOfDate(say("no suspect is left to revert."))
    options = [kit.option(f"{it.sha[:9]} {it.title}", it.sha) for it in suspects]
    hint = "The lander verifies the revert and lands it. Only CI can tell if it mends CI."
    return field(
        "sha", "Suspect", {"type": "static_select", "options": options}, hint, optional=False
    )


def _result(task: Task) -> Blocks:
    handed_over = task.chain is not None and task.terms.stage is Stage.AUTHOR
    hint = "Push it to origin first. The next stage starts from it." if handed_over else ""
    return [
        field("branch", "Branch", text_box(), hint),
        field("pr", "Pull request", text_box(), "Its number or URL."),
        field("notes", "Notes", text_box(multiline=True), "For whoever works on it next."),
    ]


def _task(title: str, body: str, terms: Terms, priority: int, after: Iterable[Task]) -> Blocks:
    picker: Json = {"type": "multi_external_select", "min_query_length": 0}
    picker["placeholder"] = label("Search by title or id")
    if options := [*map(task_option, after)]:
        picker["initial_options"] = options
    needs = ", ".join(terms.demand.needs)
    project = "" if terms.project == DEFAULT_PROJECT else terms.project
    fields = [
        field("title", "Title", text_box(title, max_length=LONGEST_LINE), optional=False),
        field("body", "Instructions", text_box(body, multiline=True)),
        field("after", "Waits for", picker),
    ]
    if len(needs) <= LONGEST_TEXT:
        fields.append(
            field("needs", "Needs", text_box(needs), "Capabilities, such as python, gpu.")
        )
    return [
        *fields,
        field("priority", "Priority", text_box(str(priority or "")), "Higher runs first."),
        field("project", "Project", text_box(project)),
        *_lane_or_person("to", "Only for this agent", terms.demand.target),
    ]


def _lane_or_person(name: str, title: str, chosen: str | None) -> Blocks:
    lane: Json = {"type": "external_select", "min_query_length": 0}
    person: Json = {"type": "users_select"}
    if chosen and chosen.startswith("@") and chosen.isupper():
        person["initial_user"] = chosen[1:]
    elif chosen and len(chosen) <= kit.LONGEST_OPTION:
        lane["initial_option"] = kit.option(chosen, chosen)
    return [field(name, title, lane), field(name + OR_PERSON, "Or a person", person)]

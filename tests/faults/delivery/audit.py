"""What the API says once a run is over, and the same arranged by chain."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import msgspec

from tests.faults.delivery.command import DECLARES
from tests.faults.delivery.scripts import LANDER

_DECLARATION = re.compile(rf"^{DECLARES}(\{{.*\}})$", re.MULTILINE)
_LEASE_ENDINGS = ("completed", "requeued", "failed", "cancelled")


class Audit(msgspec.Struct):
    timeout: float  # the workers' --timeout
    tasks: list[dict[str, Any]] = []  # from `task show`
    events: list[dict[str, Any]] = []  # from `task events`
    output: list[dict[str, Any]] = []  # from `task logs`
    messages: dict[str, list[str]] = {}  # what each person was sent, on the loopback Slack
    faults: list[str] = []  # for the figures alone

    def save(self, path):
        path.write_bytes(msgspec.json.encode(self))

    @classmethod
    def load(cls, path):
        return msgspec.json.decode(path.read_bytes(), type=cls)


@dataclass
class Run:
    """One lease. A run that never declared itself has no act."""

    lease: int
    stage: str | None
    began: float
    ended: float | None = None
    ending: str | None = None
    act: str | None = None
    saw: frozenset[str] = frozenset()
    wrote: str | None = None

    @property
    def left(self):
        return self.saw | {self.wrote} - {None}

    def __str__(self):
        return f"lease {self.lease} ({self.stage}, {self.act}, {self.ending})"


@dataclass
class Chain:
    """Or a task with no stage."""

    tasks: list[dict[str, Any]]
    events: list[dict[str, Any]]
    runs: list[Run]

    def __post_init__(self):
        last = self.tasks[-1]
        self.id, self.script = last["id"], last["metadata"]
        self.name = self.script["name"]
        self.is_done = last["state"] == "done"
        self.done_at = last["finished_at"]
        self.lands = last["terms"].get("stage") == "integrate"
        self.is_for_landers = self.script["acts"].get("integrate") == [LANDER]
        self.landed_as = last["work"].get("landed_as")
        self.approved = last["work"].get("approved")
        self.needed_no_change = last["work"].get("no_change", False)

    @property
    def landers_runs(self):
        return [it for it in self.runs if self.is_for_landers and it.stage == "integrate"]

    def own(self, marks):
        return {it for it in marks if it.startswith(f"{self.name}/")}

    def __str__(self):
        return f"{self.name} ({self.id})"


def chains_in(audit):
    tasks, events, declared = defaultdict(list), defaultdict(list), _declarations(audit)
    by_id = {task["id"]: task for task in audit.tasks}
    for task in audit.tasks:
        tasks[_chain_id(task)].append(task)
    for event in audit.events:
        events[_chain_id(by_id[event["task_id"]])].append(event)
    return [Chain(tasks[id], events[id], _runs(events[id], by_id, declared)) for id in tasks]


def _chain_id(task):
    return task["stages"][-1]["id"] if task["stages"] else task["id"]


def _declarations(audit):
    """From logs, and from results' notes, which quote a run's last output."""
    texts = defaultdict(str)
    for printed in audit.output:
        texts[printed["lease_id"]] += printed["text"]
    leases = (lease for task in audit.tasks for lease in task["leases"])
    notes = ((lease["evidence"] or {}).get("notes") or "" for lease in leases)
    found = (
        json.loads(it) for text in (*texts.values(), *notes) for it in _DECLARATION.findall(text)
    )
    return {it.pop("lease"): it | {"saw": frozenset(it["saw"])} for it in found}


def _runs(events, tasks, declared):
    runs = {}
    for event in events:
        kind, lease = event["kind"], event["details"].get("lease")
        if kind == "leased":
            stage = tasks[event["task_id"]]["terms"].get("stage")
            runs[lease] = Run(lease, stage, event["at"], **declared.get(lease, {}))
        elif lease and kind in _LEASE_ENDINGS:
            runs[lease].ended = event["at"]
            runs[lease].ending = event["details"].get("ending", kind)
    return list(runs.values())

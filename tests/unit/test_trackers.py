import json
import re

import pytest

from onelane.handlers.cli.backlog import read_backlog
from onelane.handlers.cli.output import Failure
from tests.support.backlogs import bead, beads, issue, saved

JIRA = """Summary,Issue key,Issue id,Issue Type,Status,Priority,Resolution,Assignee,Parent,\
Inward issue link (Blocks),Inward issue link (Blocks),Outward issue link (Blocks),Status Category
Cards,S-1,101,Epic,Building,High,,Ada,,,,,In Progress
Store,S-2,102,Task,Fresh,Highest,,,101,,,S-3,To Do
Sell,S-3,103,Task,Fresh,Low,,,,S-4,S-5,,To Do
Old,S-4,104,Task,Shipped,Medium,Done,,,,,,Done
Shells,S-5,105,Task,Shipped,Lowest,Won't Do,,,,,,Done
Mine,S-6,106,Task,Fresh,Medium,,Ada,,S-1,,,To Do
"""
LINEAR = """ID,Team,Title,Status,Priority,Project,Completed,Archived,Parent issue,Blocked by
L-1,Web,Store,Todo,Urgent,Gift cards,,,,
L-2,Web,Sell,Backlog,No priority,,,,,"L-1, L-3"
L-3,Web,Old,Shipped,Low,,2030-01-01,,,
L-4,Web,Idea,Triage,High,,,,L-1,
L-5,Web,Gone,Todo,High,,,2030-01-01,,
"""
PLAN = """# Tasks: Cards
## Phase 1: Setup
- [X] T001 Begin
- [ ] T002 [P] Lint
- [ ] T003 [P] Format
## Phase 2: Foundational
- [ ] T004 Store
  - [ ] with an index
## Phase 3: User Story 1
- [ ] T005 [US1] Draw
- [ ] T006 [US1] Sell
## Phase 4: User Story 2
- [ ] T007 [P] [US2] Refund (depends on T005)
## Phase 5: Polish
- [ ] T008 Tidy
## Checks
- [ ] Every task has a path
```
- [ ] T999 An example
```
"""
TASK_MASTER = {
    "master": {
        "tasks": [
            {"id": 1, "title": "Store", "status": "review", "priority": "low"},
            {
                "id": 2,
                "title": "Sell",
                "priority": "high",
                "dependencies": ["1"],
                "subtasks": [
                    {"id": 1, "title": "Draw", "details": "In blue.", "testStrategy": "Look."},
                    {"id": 2, "title": "Pay", "dependencies": [1, "3.1"]},
                ],
            },
            {"id": 3, "title": "Old", "status": "done", "subtasks": [{"id": 1, "title": "Part"}]},
        ]
    },
    "next": {"tasks": [{"id": 1, "title": "Later", "status": "cancelled"}]},
}
BEADS = beads(
    bead("e", ("blocks", "a"), issue_type="epic"),
    bead("a", priority=0),
    bead("e.1", ("parent-child", "e"), ("discovered-from", "z"), priority=4),
    bead("f", ("blocks", "e")),
    bead("g", ("waits-for", "e"), defer_until="2999-01-01T00:00:00Z"),
    bead("h", ("conditional-blocks", "a")),
    bead("i", ("blocks", "j"), ("blocks", "k")),
    bead("j", status="tombstone"),
    bead("k", issue_type="gate"),
    {"_type": "memory", "key": "x"},
)
GITHUB = [
    issue(11, labels=[{"name": "priority: high"}, {"name": "minor"}], blockedBy=[{"number": 7}]),
    issue(7, assignees=[{"login": "ada"}]),
    issue(8, pull_request={}),
    issue(9, state="closed", state_reason="not_planned"),
    issue(10, state="CLOSED", stateReason="COMPLETED"),
]
# For each record in order: its id, fate, priority and prerequisites.
CASES = {
    "jira.csv": (JIRA, "s-1 epic; s-2 2; s-3 -1 s-2 s-4; s-4 done; s-5 cancelled -2; s-6 held s-2"),
    "linear.csv": (
        LINEAR,
        "l-1 2 l-4; l-2 -2 l-1 l-3; l-3 done -1; l-4 held 1; l-5 archived issue",
    ),
    "tasks.md": (
        PLAN,
        "t001 done; t002; t003; t004 t002 t003; t005 t004; t006 t005; t007 t004 t005; "
        "t008 t006 t007; unnumbered check",
    ),
    "tasks.json": (
        json.dumps(TASK_MASTER),
        "1 held -1; 2 1 1 2.1 2.2; 2.1 1 1; 2.2 1 1 2.1 3.1; 3 done; 3.1 done; next/1 cancelled",
    ),
    "issues.jsonl": (
        BEADS,
        "memory record; a 2; e epic; e.1 -2 a; f e.1; g held e.1; h held; i held; "
        "j deleted item; k gate record",
    ),
    "issues.json": (json.dumps(GITHUB), "7 held; 8 pull request; 9 cancelled; 10 done; 11 1 7"),
}


def outline(path):
    def words(it):
        fate = it.get("_left_out") or it.get("state") or (it.get("hold") and "held")
        return map(
            str, filter(None, (it.get("id"), fate, it.get("priority"), *it.get("after", ())))
        )

    return "; ".join(" ".join(words(it)) for it in read_backlog(path)["records"])


@pytest.mark.parametrize("name", CASES)
def test_each_tracker_keeps_its_own_meaning_however_the_file_was_saved(tmp_path, name):
    text, expected = CASES[name]
    for encoding, ending in (("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r")):
        assert outline(saved(tmp_path / name, text.replace("\n", ending), encoding)) == expected


def test_an_agent_is_given_the_text_that_it_needs(tmp_path):
    draw = read_backlog(saved(tmp_path / "t.json", json.dumps(TASK_MASTER)))["records"][2]
    assert draw["body"].startswith("## Details\n\nIn blue.\n\n## Test strategy\n\nLook.")
    assert "one part of “Sell”" in draw["body"]
    store = read_backlog(saved(tmp_path / "specs/7-cards/tasks.md", PLAN))["records"][3]
    assert all(it in store["body"] for it in ("an index", "Foundational", "specs/7-cards"))


def test_backlog_md_is_found_in_its_repository_and_has_its_own_statuses(tmp_path):
    config = "default_status: Inbox\nstatuses: [Inbox, Cooking, Served]"
    saved(tmp_path / "backlog/config.yml", config)
    for name, front in {
        "tasks/a-1": "id: BACK-1.10\nstatus: Inbox\ndependencies: [task-02]\npriority: high",
        "tasks/a-2": "id: BACK-2\nstatus: Cooking\nordinal: 5",
        "tasks/a-3": "id: BACK-3\nstatus: Served\nassignee: @ada",
        "archive/tasks/a-3": "id: BACK-3",
    }.items():
        saved(tmp_path / f"backlog/{name}.md", f"---\ntitle: T\n{front}\n---\nText")
    assert outline(str(tmp_path)) == "2 held; 1.10 1 2; 3 done; archived task"


def test_ids_that_a_tool_or_a_typist_has_muddled_are_kept_apart(tmp_path):
    tasks = '{"master": {"tasks": [{"id": 1.0, "title": "A", "dependencies": [2.10]}]}}'
    assert outline(saved(tmp_path / "a.json", tasks)) == "1 2.10"
    twins = outline(saved(tmp_path / "a.md", "- [x] T1 A\n- [ ] T1 B"))
    assert re.fullmatch(r"t1-\w+ done; t1-\w+ held", twins)


def test_pages_of_issues_may_be_joined_and_may_overlap(tmp_path):
    pages = json.dumps([issue(1), issue(2)]) + json.dumps([issue(2), issue(3)])
    assert outline(saved(tmp_path / "all.json", pages)) == "1; 2; 3"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "ID,Title,Status,Priority,Team\n1,A,todo,5,Web"),
        ("a.json", '{"tasks": [{"id": 1, "title": "A", "dependencies": [], "details": "x"}]}'),
        ("a.jsonl", '{"id": "a", "title": "A", "issue_type": "bug", "needs": "gpu"}'),
    ],
)
def test_onelanes_own_files_are_not_taken_for_a_trackers(tmp_path, name, text):
    assert "source" not in read_backlog(saved(tmp_path / name, text))


@pytest.mark.parametrize(
    ("name", "text", "error"),
    [
        (
            "a.jsonl",
            beads(bead("a"), bead("b", priority="x")),
            "Line 2: Expected `int`.*`priority`",
        ),
        ("a.jsonl", beads(bead("a")) + "<<<<<<< HEAD\n", "Line 2: not JSON"),
        ("a.jsonl", beads(bead("a"), bead("a", title="B")), "Line 2: the id `a` is also.*line 1"),
        ("a.jsonl", beads(bead("a", ("parent-child", "a"))), "Line 1: its parents form a circle"),
        ("a.json", json.dumps([issue(1), issue(2)])[:-1], "cut short"),
        ("a.json", json.dumps([issue(1), issue(2, title=None)]), "issue 2: .*field `title`"),
        ("a.json", '{"v": {"tasks": [{"id": 1}]}}', "Task 1 of the tag v: .*field `title`"),
        ("a.csv", "Summary,Issue key\nA,S-1\nB,\n", "Line 3: it has no id"),
        ("a.csv", "Summary,Issue key\nA, and B,S-1\n", "Line 2: a cell has no heading"),
        ("a.md", "# Notes\n- a point", "there is no checklist"),
        ("a.md", "- [ ] A\n```\n- [ ] B", "Line 2: no ``` closes this"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_bad_file_names_its_row_and_the_cause(tmp_path, name, text, error):
    with pytest.raises(Failure, match=error):
        read_backlog(saved(tmp_path / name, text))


def test_a_numbered_checklist_goes_in_turn_however_its_boxes_are_typed(tmp_path):
    text = """- [x ] 1. Begin
- [ ] 2. Store
- [ ]2.1 Table
- [ ]* 2.2 Fuzz
-[ ] 2.3 Index
- [x](https://example.com) is a link
- [ ] 3. Sell
"""
    records = read_backlog(saved(tmp_path / "tasks.md", text))["records"]
    number = {it["id"]: it["title"].split()[0] for it in records}
    assert {
        number[it["id"]]: it.get("_left_out")
        or it.get("state")
        or sorted(map(number.get, it.get("after", ())))
        for it in records
    } == {
        "1.": "done",
        "2.": ["2.1", "2.3"],
        "2.1": [],
        "2.2": "optional item",
        "2.3": ["2.1"],
        "3.": ["2."],
    }
    renumbered = read_backlog(saved(tmp_path / "tasks.md", text.replace("3. S", "4. S")))
    assert [it["id"] for it in renumbered["records"]] == [*number]

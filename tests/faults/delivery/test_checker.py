"""Small audits, each with one thing wrong, or with something odd that is allowed."""

import json
from itertools import count

import pytest

from tests.faults.delivery.audit import Audit
from tests.faults.delivery.checker import (
    BOUNDED,
    GREEN,
    KEPT,
    LANDED,
    NAMED,
    ONCE,
    RESUMES,
    TOLD,
    check,
)
from tests.faults.delivery.command import DECLARES
from tests.faults.delivery.origin import Move
from tests.faults.delivery.scripts import LANDER

STAGES = ("author", "review", "integrate")


class Story:
    """It stands in for origin too. There, a commit is its marks with spaces between them."""

    def __init__(self):
        self.audit = Audit(timeout=5)
        self.clock = count(1)
        self.leases = count(1)
        self._moves = [Move(0, "")]
        self.side_branches = {}
        self.named = {}

    def branches(self):
        return {"main": self._moves[-1].commit, **self.side_branches}

    def moves(self):
        return self._moves

    def marks(self, commit):
        return frozenset(commit.split())

    def naming(self):
        return self.named

    def objection_to(self, commit):
        return "exit 1" if "bug" in commit.split() else None

    def move_main(self, marks):
        self._moves.append(Move(next(self.clock), " ".join(marks)))

    def broken(self):
        return {violation.promise for violation in check(self.audit, self)}


class Plot:
    """One chain's part in a story. Left to itself, the product does all that it should."""

    def __init__(self, story, name="c", after=(), is_endless=False, parent=None):
        self.story, self.name, self.tree, self.work = story, name, [], {}
        script = {"name": name, "after": list(after), "is_endless": is_endless}
        script["acts"] = self.acts = {}
        stages = [{"id": f"{name}-{stage}"} for stage in STAGES]
        common = {"state": "open", "hold_kind": None, "finished_at": None, "leases": []}
        common |= {"stages": stages, "metadata": script, "work": self.work, "parent": parent}
        self.tasks = {
            stage: {"id": f"{name}-{stage}", "terms": {"stage": stage}, **common}
            for stage in STAGES
        }
        story.audit.tasks += self.tasks.values()

    def event(self, stage, kind, **details):
        event = {"task_id": f"{self.name}-{stage}", "kind": kind, "details": details}
        self.story.audit.events.append(event | {"at": next(self.story.clock)})

    def run(self, stage, act, ending="completed", writes=False, meanwhile=lambda: None):
        lease = next(self.story.leases)
        wrote = f"{self.name}/{lease}" if writes else None
        self.event(stage, "leased", lease=lease)
        said = json.dumps({"lease": lease, "act": act, "saw": self.tree, "wrote": wrote})
        self.story.audit.output.append({"lease_id": lease, "text": f"{DECLARES}{said}\n"})
        self.tree += [wrote] if writes else []
        self.story.side_branches[self.name] = " ".join(self.tree)
        meanwhile()
        if ending != "completed":
            self.event(stage, "requeued", lease=lease, ending=ending)
        else:
            self.event(stage, "completed", lease=lease)
            self.tasks[stage] |= {"state": "done", "finished_at": next(self.story.clock)}
        return wrote

    def write(self, ending="completed"):
        return self.run("author", "commit", ending, writes=True)

    def approve(self, act="approve"):
        self.run("review", act)
        self.work["approved"] = " ".join(self.tree)

    def land(self):
        main = self.story.marks(self.story.branches()["main"])
        self.run("integrate", "merge", meanwhile=lambda: self.story.move_main({*main, *self.tree}))
        del self.story.side_branches[self.name]

    def leave_to_a_lander(self):
        self.acts["integrate"] = [LANDER]
        self.write()
        self.approve()

    def push_as_a_lander(self, is_named=True):
        parent = self.story.branches()["main"]
        self.story.move_main(self.tree)
        self.work["landed_as"] = commit = self.story.branches()["main"]
        if is_named:
            self.story.named.setdefault(f"{self.name}-integrate", []).append((commit, parent))

    def deliver(self):
        self.write()
        self.approve()
        self.land()

    def stop(self, stage="author", told=("@ada",), words="Say `/allocate resume`."):
        self.event(stage, "held")
        self.tasks[stage] |= {"state": "open", "hold_kind": "stalled"}
        for person in told:
            self.event(stage, "told", person=person)
            self.story.audit.messages.setdefault(person, []).append(f"`c-{stage}` waits. {words}")


@pytest.fixture
def story():
    return Story()


@pytest.fixture
def plot(story):
    return Plot(story)


def test_a_crash_a_rejection_and_a_false_landing_are_allowed(story, plot):
    plot.write("failed")
    plot.write()
    plot.run("review", "reject", "changes")
    plot.write()
    plot.approve()
    plot.run("integrate", "pretend_to_land", "failed")
    plot.land()
    assert story.broken() == set()


@pytest.mark.parametrize("lands_later", [False, True])
def test_done_before_it_is_in_main(story, plot, lands_later):
    plot.write()
    plot.approve()
    plot.run("integrate", "pretend_to_land")
    if lands_later:
        story.move_main(plot.tree)
    assert story.broken() == {LANDED}


@pytest.mark.parametrize("hub_calls_it_approved", [False, True])
def test_work_that_came_after_the_approval_lands(story, plot, hub_calls_it_approved):
    plot.write()
    plot.approve()
    plot.run("integrate", "crash", "failed", writes=True)
    if hub_calls_it_approved:
        plot.work["approved"] = " ".join(plot.tree)
    plot.land()
    assert story.broken() == {LANDED}


def test_main_points_at_a_commit_that_fails(story, plot):
    plot.tree.append("bug")
    plot.deliver()
    assert story.broken() == {GREEN}


@pytest.mark.parametrize(
    ("pushes", "broken"), [([True], set()), ([True, True], {ONCE}), ([False], {NAMED})]
)
def test_a_lander_lands_a_change_once_and_names_it(story, plot, pushes, broken):
    plot.leave_to_a_lander()
    for is_named in pushes:
        plot.push_as_a_lander(is_named)
    plot.run("integrate", None)
    assert story.broken() == broken


def test_the_hub_gives_another_commit_as_the_one_that_landed(story, plot):
    plot.leave_to_a_lander()
    plot.run("integrate", None, meanwhile=plot.push_as_a_lander)
    plot.work["landed_as"] = "another"
    assert story.broken() == {ONCE}


@pytest.mark.parametrize(("drops", "broken"), [(9, set()), (10, {BOUNDED})])
def test_landers_drop_a_change_only_so_often(story, plot, drops, broken):
    plot.leave_to_a_lander()
    for _ in range(drops):
        plot.run("integrate", None, "returned")
    plot.run("integrate", None, meanwhile=plot.push_as_a_lander)
    assert story.broken() == broken


def test_a_rejection_is_counted_as_approval(story, plot):
    plot.write()
    plot.approve("reject")
    plot.land()
    assert story.broken() == {LANDED}


def test_a_second_reviewer_approves_what_the_first_rejected(story, plot):
    plot.write()
    plot.run("review", "reject", "changes")
    plot.approve()
    plot.land()
    assert story.broken() == {LANDED}


def test_a_chain_with_work_ends_as_needing_no_change(story, plot):
    plot.write("failed")
    plot.run("author", "need_no_change", "no_change")
    plot.work["no_change"] = True
    plot.tasks["integrate"]["state"] = "done"
    assert story.broken() == {LANDED}


@pytest.mark.parametrize(
    ("ending", "is_on_a_branch", "broken"),
    [
        ("expired", True, set()),
        ("expired", False, {KEPT}),
        ("failed", True, {KEPT}),
        ("revoked", True, {KEPT}),
    ],
)
def test_the_next_run_starts_without_the_work(story, plot, ending, is_on_a_branch, broken):
    plot.tree.remove(mark := plot.write(ending))
    if is_on_a_branch:
        story.side_branches["unfinished"] = mark
    plot.deliver()
    assert story.broken() == broken


def test_work_that_was_declared_only_in_a_result_is_missed_too(story, plot):
    plot.tree.remove(plot.write("expired"))
    plot.tasks["author"]["leases"] = [{"evidence": {"notes": story.audit.output.pop()["text"]}}]
    plot.deliver()
    assert story.broken() == {KEPT}


def test_main_is_rewound_and_mended(story, plot):
    plot.deliver()
    story.move_main([])
    story.move_main(plot.tree)
    assert story.broken() == {KEPT}


@pytest.mark.parametrize("has_it", [True, False])
def test_a_prerequisites_work_is_in_the_tree(story, plot, has_it):
    plot.deliver()
    later = Plot(story, "d", after=["c"])
    later.tree += plot.tree if has_it else []
    later.deliver()
    assert story.broken() == (set() if has_it else {KEPT})


@pytest.mark.parametrize(
    ("ending", "most"),
    [("changes", 4), ("superseded", 5), ("failed", 3), ("revoked", 5), ("question", 1)],
)
@pytest.mark.parametrize("then", ["stops", "is resumed", "goes on"])
def test_each_loop_has_its_bound(story, ending, most, then):
    plot = Plot(story, is_endless=True)
    for _ in range(most):
        plot.write(ending)
    if then == "is resumed":
        plot.event("author", "resumed")
    if then != "stops":
        plot.write(ending)
    plot.stop()
    assert story.broken() == ({BOUNDED} if then == "goes on" else set())


def test_a_run_outlasts_its_timeout(story, plot):
    plot.run("author", "hang", "failed", meanwhile=lambda: setattr(story, "clock", count(100)))
    plot.deliver()
    assert story.broken() == {BOUNDED}


@pytest.mark.parametrize(("depth", "broken"), [(3, set()), (4, {BOUNDED})])
def test_follow_ups_go_three_deep(story, plot, depth, broken):
    plot.deliver()
    for n in range(depth):
        plot = Plot(story, f"f{n}", parent={"task_id": f"{plot.name}-integrate"})
        plot.deliver()
    assert story.broken() == broken


def test_a_chain_is_neither_done_nor_stopped(story):
    Plot(story, is_endless=True).write()
    assert story.broken() == {BOUNDED}


def test_a_chain_that_could_end_well_is_left_stopped(story, plot):
    plot.stop()
    assert story.broken() == {RESUMES}


@pytest.mark.parametrize("how", [{"told": ()}, {"told": ("@ada", "@bob")}, {"words": "Sorry."}])
def test_a_stop_is_told_to_nobody_or_to_two_or_with_no_way_forward(story, how):
    Plot(story, is_endless=True).stop(**how)
    assert story.broken() == {TOLD}

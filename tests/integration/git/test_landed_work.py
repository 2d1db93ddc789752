"""What counts as landed, and what a task that waited for others starts from."""

import pytest

from onelane.worker.git.faults import CheckoutFault, TaskFault
from onelane.worker.git.start import PrerequisiteWork
from tests.support.checkouts import commit

WORK = "origin/onelane/c1"
LANDINGS = {
    "merge": f"git merge -q --no-ff -m Merge {WORK};",
    "fast-forward": f"git reset -q --hard {WORK};",
    "rebase": f"git cherry-pick HEAD..{WORK};",
    "squash": f"git merge -q --squash {WORK}; git commit -qm Squash;",
}
each_landing = pytest.mark.parametrize("landing", LANDINGS.values(), ids=LANDINGS)


@each_landing
def test_work_has_landed_however_it_was_merged_and_its_branch_then_goes(team, landing):
    worker = team.worker()
    work = worker.run(commit("a") + commit("b")).commit
    worker.begin(commit=work, integrating=True)
    team.push(commit("other"))
    assert not worker.workspace.is_landed(work)

    team.push(landing + commit("a", "rewritten-since"))

    assert worker.workspace.is_landed(work)
    assert worker.workspace.delete_branch() == []
    assert worker.end().commit == worker.run(commit=work).commit == work
    assert team.branches() == ["main"]


@pytest.mark.parametrize(
    "part",
    [
        f"git cherry-pick {WORK};",
        f"git merge -q {WORK}~;",
        f"git merge -q --squash {WORK}; echo altered > a; git commit -qam Squash;",
    ],
)
def test_a_part_of_the_work_is_not_the_work(team, part):
    worker = team.worker()
    work = worker.run(commit("a") + commit("b")).commit
    worker.begin(commit=work)
    team.push(part)

    assert not worker.workspace.is_landed(work)
    assert "is kept" in worker.workspace.delete_branch()[0]
    assert team.git("rev-parse onelane/c1") == work


def test_an_empty_commit_has_not_landed_until_it_has(team):
    worker = team.worker()
    work = worker.run("git commit -q --allow-empty -m Trigger").commit
    worker.begin(commit=work)
    assert not worker.workspace.is_landed(work)

    team.push(commit("other") + f"git cherry-pick --allow-empty {WORK};")
    assert worker.workspace.is_landed(work)


@pytest.mark.parametrize(
    "script", ["git rebase -q main", "git checkout -q main; git merge -q -m Merge onelane/c1"]
)
def test_an_integration_that_was_not_pushed_is_neither_landed_nor_new_work(team, script):
    worker = team.worker()
    work = worker.run(commit("a")).commit
    team.push(commit("other"))

    worker.begin(script, commit=work, integrating=True)

    assert not worker.workspace.is_landed(work)
    assert worker.end()[:3] == (work, False, [])
    assert team.git("rev-parse onelane/c1") == work


def test_prerequisites_that_are_still_on_branches_are_merged_in(team):
    worker = team.worker()
    needs = [PrerequisiteWork(it, worker.run(commit(it), chain=it).commit) for it in "ab"]
    team.push(commit("c"), "by-hand", start="main")
    needs.append(PrerequisiteWork("c", branch="by-hand"))
    team.push(commit("other"))
    dependant = team.worker("--depth 1")

    assert dependant.run("ls a b c other", prerequisites=needs)[:2] == (None, False)
    assert team.files(dependant.run("touch d", prerequisites=needs).commit) == {*"abcd", "other"}


@each_landing
def test_a_prerequisite_that_has_landed_is_not_merged_again(team, landing):
    work = team.worker().run(commit("a") + commit("b")).commit
    team.push(commit("other"))
    main = team.push(landing + commit("a", "rewritten-since"))
    team.git("branch -D onelane/c1")
    needs = [PrerequisiteWork("t0", work)]

    assert team.worker().begin("git rev-parse HEAD", chain="c2", prerequisites=needs) == main


def test_a_prerequisites_commit_that_has_gone_stops_the_task_unless_it_landed(team):
    worker, gone = team.worker(), PrerequisiteWork("t0", "1" * 40)
    with pytest.raises(CheckoutFault, match="needs the work of t0"):
        worker.begin(prerequisites=[gone])

    assert worker.begin("ls", prerequisites=[gone._replace(landed=True)]) == "README"


def test_prerequisites_that_conflict_are_named_with_the_file(team):
    worker = team.worker()
    needs = [PrerequisiteWork(it, worker.run(commit("f", it), chain=it).commit) for it in "ab"]

    with pytest.raises(TaskFault, match=r"work of b conflicts with .* or a, in f\."):
        worker.begin(prerequisites=needs)

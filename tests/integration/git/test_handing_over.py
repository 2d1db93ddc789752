"""Each stage starts from the commit before it, and no way of ending loses work."""

import subprocess

import pytest

from onelane.worker.git import rescue
from onelane.worker.git.faults import CheckoutFault, TaskFault
from onelane.worker.git.workspace import WorkerRepository
from tests.support.checkouts import commit, sh

BRANCH = "onelane/c1"
REFUSE_PUSHES = "printf '#!/bin/sh\\nexit 1' > hooks/pre-receive; chmod +x hooks/pre-receive"


def test_edits_that_were_never_committed_reach_another_machine(team):
    saved = team.worker().run("echo new > a; rm README")
    reviewer = team.worker()

    assert reviewer.begin("ls; git rev-parse HEAD", commit=saved.commit).split() == [
        "a",
        team.git(f"rev-parse {BRANCH}"),
    ]
    assert (saved.changed, saved.problem, reviewer.prepared.is_past) == (True, None, False)
    assert reviewer.end()[:3] == (saved.commit, False, [])


def test_a_run_that_changes_nothing_publishes_nothing(team):
    assert team.worker().run("mkdir build; touch build/out README")[:3] == (None, False, [])
    assert team.branches() == ["main"]


def test_a_newer_commit_on_the_branch_is_used_and_said_to_be_newer(team):
    worker = team.worker()
    first = worker.run(commit("a")).commit
    fix = team.push(commit("fix"), BRANCH)

    assert worker.begin("git rev-parse HEAD", commit=first) == fix
    assert (worker.prepared.work, worker.prepared.is_past) == (fix, True)


@pytest.mark.parametrize("damage", [f"update-ref refs/heads/{BRANCH} main", f"branch -D {BRANCH}"])
def test_a_branch_that_was_rewound_or_deleted_is_put_back(team, damage):
    first = team.worker().run(commit("a")).commit
    team.git(damage)

    assert team.worker().run("test -f a", commit=first).commit == first
    assert team.git(f"rev-parse {BRANCH}") == first


def test_a_commit_that_cannot_be_had_stops_the_stage(team):
    worker = team.worker()
    worker.run(commit("a"))
    with pytest.raises(CheckoutFault, match="not here or on origin"):
        worker.begin(commit="1" * 40)


@pytest.mark.parametrize("target", ["relase-1", "--upload-pack=x", "a b", "*"])
def test_a_target_that_does_not_exist_is_the_tasks_fault(team, target):
    with pytest.raises(TaskFault, match=r"[Ee]dit the task"):
        team.worker().begin(target=target)


@pytest.mark.parametrize(
    "script",
    [
        f"git checkout -q --detach; {commit('b')}",
        f"git checkout -q --detach; {commit('b')} git checkout -q -",
        f"git checkout -qb mine; {commit('b')} git checkout -q -",
        f"git checkout -qb mine origin/main; {commit('b')}",
        f"{commit('b')} git checkout -q main",
        "echo b > b; git add b; git commit -q --amend -m Both",
        f"{commit('b')} git push -q origin HEAD; git commit -q --amend -m Again",
        "echo b > b; touch .git/index.lock .git/HEAD.lock",
        "echo b > b; git config status.showUntrackedFiles no",
    ],
)
def test_work_is_found_wherever_the_command_left_it(team, script):
    worker = team.worker()
    first = worker.run(commit("a")).commit

    saved = worker.run(script, commit=first)

    assert (team.files(saved.commit), saved.notes, saved.problem) == ({"a", "b"}, [], None)
    assert team.git(f"rev-parse {BRANCH}") == saved.commit
    assert worker.begin("git status --porcelain; ls", chain="c2") == "README"


@pytest.mark.parametrize("script", ["git checkout -q main", "git reset -q --hard origin/main"])
def test_going_back_to_the_target_does_not_drop_the_chains_work(team, script):
    worker = team.worker()
    first = worker.run(commit("a")).commit
    team.push(commit("later"))

    assert worker.run(script, commit=first)[:3] == (first, False, [])


def test_edits_that_git_was_told_to_overlook_are_saved_and_do_not_linger(team):
    worker = team.worker()
    saved = worker.run("git update-index --skip-worktree README; echo edited > README")

    assert team.git(f"show {saved.commit}:README") == "edited"
    assert worker.begin("cat README; git ls-files -v README", chain="c2") == "README\nH README"


@pytest.mark.parametrize("then", ["", f"(cd sub; {commit('c')}); git add -A; git commit -qm Sub"])
def test_a_nested_repository_is_saved_as_its_files(team, then):
    saved = team.worker().run(f"git init -q sub; git init -q sub/in; touch sub/c sub/in/d; {then}")

    assert team.files(saved.commit) == {"sub/c", "sub/in/d"}


def test_stashes_and_experiments_are_kept_apart_from_the_work(team):
    experiment = f"git checkout -qb trial; {commit('tried')} git checkout -q -;"
    saved = team.worker().run(f"{experiment} touch stashed; git stash -qu; touch a")

    kept = [name for name in team.branches() if "-kept/" in name]
    assert team.files() == {"a"}
    assert sorted(file for name in kept for file in team.files(name)) == ["stashed", "tried"]
    assert all(name in " ".join(saved.notes) for name in kept)


@pytest.mark.parametrize(("verb", "said"), [("merge", "in README"), ("rebase", "half done")])
def test_an_operation_left_half_done_is_saved_and_is_a_problem(team, verb, said):
    worker = team.worker()
    first = worker.run(commit("README", "mine")).commit
    team.push(commit("README", "theirs"))

    saved = worker.run(f"{commit('b')} ! git {verb} origin/main", commit=first)

    assert said in saved.problem
    assert "mine" in team.git(f"show {saved.commit}:README")
    assert team.files(saved.commit) == {"b"}
    assert "working tree clean" in worker.begin("git status", commit=saved.commit)


def test_a_worker_that_lost_its_lease_keeps_its_work_off_the_successors_branch(team):
    stale = team.worker()
    stale.begin(commit("old"))
    successor = team.worker().run(commit("new")).commit

    saved = stale.end(holds_lease=False)

    [aside] = set(team.branches()) - {"main", BRANCH}
    assert (saved.commit, saved.is_published, team.files(aside)) == (None, False, {"old"})
    assert aside in saved.notes[0]
    assert team.git(f"rev-parse {BRANCH}") == successor
    assert stale.begin("ls", commit=successor).split() == ["README", "new"]


def test_a_lease_that_goes_just_after_it_was_checked_overwrites_nothing(team):
    stale, answers = team.worker(), iter([True, False])
    stale.begin(commit("old"))
    successor = team.worker().run(commit("new")).commit

    assert not stale.workspace.save("Late", lambda: next(answers)).is_published
    assert team.git(f"rev-parse {BRANCH}") == successor


def test_a_push_during_the_run_is_kept_and_is_not_reported_as_the_runs(team):
    worker = team.worker()
    worker.begin(commit("b"), commit=worker.run(commit("a")).commit)
    team.push(commit("theirs"), BRANCH)

    assert team.files(worker.end().commit) == {"a", "b"}
    assert team.files() == {"a", "b", "theirs"}


def test_a_conflicting_push_during_the_run_moves_to_a_branch_that_is_named(team):
    worker = team.worker()
    worker.begin(commit("a", "mine"), commit=worker.run(commit("a")).commit)
    theirs = team.push(commit("a", "theirs"), BRANCH)

    [note] = worker.end().notes

    assert team.git(f"rev-parse {note.split()[-1].rstrip('.')}") == theirs
    assert team.git(f"show {BRANCH}:a") == "mine"


def by_checkpoint(worker):
    before = worker.sh("git status --porcelain; git rev-parse HEAD")
    worker.workspace.checkpoint()
    assert worker.sh("git status --porcelain; git rev-parse HEAD") == before


def by_watchdog(worker):
    subprocess.run(
        rescue.command(worker.repository, worker.workspace, worker.workspace._record.start.fence),
        check=True,
    )


def by_restart(worker):
    worker.restart()
    assert "unfinished" in worker.repository.rescue()[0]


def by_cancellation(worker):
    worker.end(holds_lease=False)


@pytest.mark.parametrize("keep", [by_checkpoint, by_watchdog, by_restart, by_cancellation])
def test_unfinished_work_reaches_the_next_attempt_on_another_machine(team, keep):
    killed = team.worker()
    first = killed.run(commit("a")).commit
    killed.begin("git commit -q --amend -m Reworded; echo b > b", commit=first)
    keep(killed)

    saved = team.worker().run("test -f b", commit=first)

    assert (team.files(saved.commit), saved.changed) == ({"a", "b"}, True)
    assert team.branches() == ["main", BRANCH]


def test_checkpoints_leave_no_trace_once_the_run_is_saved(team):
    worker = team.worker()
    worker.begin()
    for name in "ab":
        worker.sh(f"touch {name}")
        worker.workspace.checkpoint()

    worker.end()

    assert team.branches() == ["main", BRANCH]
    assert team.git(f"log --format=%s main..{BRANCH}") == "Do the task"


def test_work_that_origin_refuses_is_safe_here_and_is_pushed_later(team):
    worker = team.worker()
    sh(team.origin, REFUSE_PUSHES)
    saved = worker.run("touch a")

    assert (saved.commit, saved.is_published) == (None, False)
    assert "declined" in saved.problem
    assert str(worker.workspace.folder) in saved.notes[0]
    worker.run(chain="c2")
    (team.origin / "hooks/pre-receive").unlink()
    worker.workspace = worker.repository.workspace(1)
    assert team.files(worker.run().commit) == {"a"}


def test_a_chain_that_an_earlier_release_began_continues_from_its_branch(team):
    worker = team.worker(then=f"git checkout -qb onelane/t0-1; {commit('a')} git checkout -q -")
    assert team.files(worker.run(earlier_branch="onelane/t0-1").commit) == {"a"}

    team.push(commit("fix"), "onelane/t0-1", start=BRANCH)
    assert worker.begin("ls fix", chain="c2", earlier_branch="onelane/t0-1") == "fix"
    with pytest.raises(CheckoutFault, match="nowhere is not here or on origin"):
        worker.begin(chain="c3", earlier_branch="nowhere")
    worker.begin(chain="c3", earlier_branch="nowhere", needs_earlier_branch=False)
    assert "starts without it" in worker.prepared.notes[0]


def test_what_a_killed_setup_made_is_not_rescued(team):
    worker = team.worker()
    worker.begin()
    worker.workspace.begin_setup()
    worker.sh("touch litter")

    worker.restart()

    assert (worker.repository.rescue(), team.branches()) == ([], ["main"])


def test_a_push_that_hangs_is_given_up_and_its_work_is_pushed_later(team):
    worker, hook = team.worker(), team.origin / "hooks/pre-receive"
    hook.write_text("#!/bin/sh\ntouch hung; exec sleep 120\n")
    hook.chmod(0o755)
    worker.workspace = WorkerRepository.open(
        worker.checkout, team.folder, lambda: 0 if (team.origin / "hung").exists() else 60
    ).workspace(0)

    saved = worker.run("echo 1 > a")

    assert (saved.is_published, "git push was stopped" in saved.problem) == (False, True)
    for file in (hook, team.origin / "hung"):
        file.unlink()
    assert team.files(worker.run().commit) == {"a"}


def test_the_branch_that_a_command_names_is_part_of_its_work(team):
    worker = team.worker()
    worker.begin(f"git checkout -qb mine; {commit('a')} git checkout -q -; touch b")

    assert team.files(worker.end(named_branch="mine").commit) == {"a", "b"}


def test_a_reviewers_experiment_is_not_what_it_approved(team):
    worker = team.worker()
    work = worker.run(commit("a")).commit
    experiment = f"git checkout -qb trial; {commit('b')} git checkout -q -"

    saved = worker.run(experiment, commit=work, reviewing=True)

    assert (saved.commit, saved.changed) == (work, False)
    assert "-kept/" in saved.notes[0]


def test_a_local_target_is_used_unless_origin_has_deleted_it(team):
    team.git("branch gone main")
    worker = team.worker(then=f"git checkout -q gone; git checkout -qb local; {commit('a')} :")
    team.git("branch -D gone")

    assert worker.begin("ls a", target="local") == "a"
    with pytest.raises(TaskFault, match="gone is not on origin"):
        worker.begin(target="gone")


def test_an_amended_commit_reaches_an_origin_that_forbids_rewriting(team):
    team.git("config receive.denyNonFastForwards true")
    worker = team.worker()
    first = worker.run(commit("a")).commit

    saved = worker.run("echo better > a; git commit -qa --amend -m Better", commit=first)

    assert (saved.problem, saved.commit) == (None, team.git(f"rev-parse {BRANCH}"))
    assert team.git(f"show {BRANCH}:a") == "better"


def test_a_fork_that_the_command_calls_origin_is_not_where_work_lands(team):
    sh(team.folder, "git clone -q --bare origin.git fork.git")
    worker = team.worker()
    fork = f"git remote set-url origin {team.folder}/fork.git"
    work = worker.run(f"{fork}; {commit('a')} git push -q origin HEAD:main").commit

    assert team.git(f"rev-parse {BRANCH}") == work
    assert not worker.workspace.is_landed(work)

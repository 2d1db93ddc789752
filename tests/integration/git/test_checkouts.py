"""Checkouts as people have them, none of which a worker changes."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from onelane.worker.git.faults import CheckoutFault
from onelane.worker.git.workspace import WorkerRepository
from tests.support.checkouts import Worker, commit, sh

SETTINGS = """
[status]\nshowUntrackedFiles = no
[commit]\ngpgSign = true
[gpg]\nprogram = false
[user]\nuseConfigOnly = true
[core]\nautocrlf = true\nsafecrlf = true\nlogAllRefUpdates = false\nignoreStat = true\nabbrev = 5
[fetch]\nprune = true\npruneTags = true
[push]\ndefault = nothing\nfollowTags = true\ngpgSign = true
[diff]\nnoprefix = true\nexternal = false\nrenames = copies\nignoreSubmodules = all
[color]\nui = always\ngrep = always
[log]\ndecorate = full\nshowSignature = true
[format]\npretty = oneline
[clean]\nrequireForce
[merge]\nff = only
[alias]\nquoted = "!echo \\"a\\\\b\\" # ;"
"""
FILE_SUBMODULES = "git -c protocol.file.allow=always submodule -q"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_users_own_checkout_is_never_changed(team):
    worker = team.worker("--depth 1", then="echo a > README; git stash -q; echo b > README")
    before = contents(worker.checkout)
    team.push(commit("later"))
    meddling = "git config user.name Bot; git branch x; git tag y; touch s; git stash -qu"

    worker.run(f'git fetch -q --unshallow; {meddling}; test "$PWD" = "$(pwd -P)"; touch a')

    assert contents(worker.checkout) == before
    assert team.files() == {"a", "later"}


def test_a_slot_keeps_ignored_output_and_nothing_else_of_the_last_task(team):
    team.git("tag v1 main")
    worker = team.worker()
    worker.run(
        "mkdir build; touch build/out s; git stash -qu; git branch x; git tag mine; git tag -d v1;"
        "git config my.key 1; echo hidden > .git/info/exclude; echo local >> .gitignore;"
        "touch hidden local untracked; git bisect start"
    )

    left = "git status -sb --ignored; git stash list; git tag; git branch; ! git config my.key"
    assert worker.begin(left, chain="c2").split() == [
        *("##", "onelane/c2", "!!", "build/", "v1", "main", "*", "onelane/c2")
    ]


@pytest.mark.parametrize(
    "options", ["--depth 1", "--single-branch -b old", "--filter=blob:none", "--sparse"]
)
def test_a_narrow_clone_takes_over_work_and_integrates_it(team, options):
    team.git("config uploadpack.allowFilter true")
    team.git("branch old main")
    work = team.worker().run("mkdir deep; touch deep/a").commit
    team.push(commit("b") + commit("c"))
    worker = team.worker(options)

    worker.begin("ls deep/a; git rebase -q origin/main; git push -q origin HEAD:main", commit=work)

    assert worker.workspace.is_landed(work)
    assert team.files("main") == {"deep/a", "b", "c"}


@pytest.mark.parametrize("file", ["../.gitconfig", ".git/config"])
def test_a_users_settings_make_no_difference(team, monkeypatch, file):
    worker = team.worker()
    with (worker.checkout / file).open("a") as settings:
        settings.write(SETTINGS)
    with monkeypatch.context() as patched:
        for name in ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"):
            patched.setenv(name, str(team.person / ".git"))
        patched.setenv("LANGUAGE", "de")
        worker.restart()
        assert not worker.run().changed
        saved = worker.run("echo a > 'é \"a\"'; echo edited > README; git tag -a -m v v9")

    assert (saved.problem, team.git("tag")) == (None, "")
    assert team.git(f"show {saved.commit}:README '{saved.commit}:é \"a\"'") == "edited\na"
    assert worker.begin("git quoted") == sh(worker.checkout, "git quoted")


def test_settings_for_the_checkouts_place_apply_in_its_worktrees(team):
    worker = team.worker()
    (team.folder / "work").write_text("[user]\nname = At Work\nemail = me@example.com\n")
    sh(team.folder, f"git config --global includeIf.gitdir:{worker.checkout}/.path ~/work")

    assert team.git(f"log -1 --format=%an {worker.run('touch a').commit}") == "At Work"


@pytest.mark.parametrize("hooks", [".git/hooks", ".husky"])
def test_hooks_run_for_the_command_and_not_for_the_wrapper(team, hooks):
    worker = team.worker(then=f"mkdir -p {hooks}")
    if hooks == ".husky":
        sh(worker.checkout, f"git config core.hooksPath {hooks}")
    for name in ("post-checkout", "pre-commit", "pre-push", "reference-transaction"):
        (worker.checkout / hooks / name).write_text(f"#!/bin/sh\necho {name} refuses; exit 1")
        (worker.checkout / hooks / name).chmod(0o755)
    worker.restart()

    displace = "git config core.hooksPath .husky/_"  # as `npm ci` may
    assert worker.begin(f"{displace}; touch a; ! git push origin HEAD:x") == "pre-push refuses"
    assert team.files(worker.end().commit) == {"a"}


@pytest.mark.parametrize("options", ["", "--single-branch"])
def test_a_renamed_default_branch_is_followed(team, options):
    worker = team.worker(options)
    worker.run()
    team.git("branch -m main trunk")
    tip = team.push(commit("a"), "trunk")

    said = worker.begin("git rev-parse HEAD trunk; git symbolic-ref refs/remotes/origin/HEAD")

    assert said.split() == [tip, tip, "refs/remotes/origin/trunk"]


def test_an_origin_that_names_no_default_branch_is_read_as_the_checkout_reads_it(team):
    worker = team.worker(then="git remote set-url origin ../origin.git")
    team.git("symbolic-ref HEAD refs/heads/master")
    tip = team.push(commit("a"))

    assert worker.begin("git rev-parse HEAD") == tip


def test_refs_that_origin_has_since_changed_do_not_stop_a_task(team):
    sh(team.origin, "git branch feature main; git tag v1 main")
    worker = team.worker()
    worker.run()
    tip = team.push("git commit -q --amend -m Rewritten;")
    sh(team.origin, "git branch -D feature; git branch feature/x main; git tag -f v1 main")

    assert worker.begin("git rev-parse HEAD") == tip


def test_with_no_origin_work_goes_to_a_branch_of_the_checkout(team):
    sh(team.folder, f"git init -q -b trunk alone; cd alone; {commit('README')}")
    worker = Worker(team, team.folder / "alone")
    work = worker.run("touch a").commit
    worker.begin("test -f a", commit=work, integrating=True)
    assert not worker.workspace.is_landed(work)

    sh(worker.checkout, "git merge -q onelane/c1")

    assert worker.workspace.is_landed(work)
    worker.workspace.delete_branch()
    assert sh(worker.checkout, "git branch") == "* trunk"


def test_an_origin_that_cannot_be_reached_is_the_machines_fault(team):
    with pytest.raises(CheckoutFault, match="does not appear to be a git repository"):
        team.worker(then="git remote set-url origin ../gone.git").begin()


def test_a_folder_that_is_no_checkout_is_refused(team):
    with pytest.raises(CheckoutFault, match="needs a git checkout"):
        WorkerRepository.open(team.folder, team.folder / "home")


@pytest.mark.parametrize("part", [".git", ".git/objects/pack", "."])
def test_a_slot_that_a_command_wrecked_is_made_again(team, part):
    worker = team.worker()
    worker.begin()
    shutil.rmtree(worker.workspace.folder / part)

    assert team.files(worker.run("touch a").commit) == {"a"}


def test_slots_and_workers_share_a_checkout_at_once(team):
    worker = team.worker()
    other = WorkerRepository.open(worker.checkout, team.folder / "other-home")
    slots = [it.workspace(number) for it in (worker.repository, other) for number in (0, 1)]

    def run(workspace, start):
        (workspace.prepare(start).folder / start.chain_id).touch()
        return team.files(workspace.save("Add", lambda: True).commit)

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(run, slots, map(team.start, "abcd"))) == [{it} for it in "abcd"]


@pytest.fixture
def with_submodule(team):
    sh(team.folder, "git clone -q --bare origin.git lib.git")
    team.push(f"{FILE_SUBMODULES} add {team.folder}/lib.git lib; git commit -qm Lib;")
    return lambda: team.worker(then=f"{FILE_SUBMODULES} update --init")


def test_edits_inside_a_submodule_reach_the_next_stage(with_submodule):
    author = with_submodule()
    assert not author.run("test -f lib/README").changed

    saved = author.run("echo edited > lib/README; touch lib/new")

    assert with_submodule().begin("cat lib/README lib/new", commit=saved.commit) == "edited"
    assert author.begin("cat lib/README; git status --porcelain", chain="c2") == "README"


def test_edits_that_a_submodules_origin_refuses_are_a_problem_and_are_kept(team, with_submodule):
    author = with_submodule()
    author.begin("echo edited > lib/README; touch a")
    (team.folder / "lib.git").rename(team.folder / "gone.git")

    saved = author.end()

    assert team.git(f"diff --name-only main {saved.commit}") == "a"
    kept = saved.problem.partition("the commit ")[2].split()[0]
    assert author.begin(f"git -C lib show {kept}:README", chain="c2") == "edited"


def test_litter_left_after_the_save_is_not_the_next_tasks_work(team):
    worker = team.worker()
    worker.begin()
    worker.workspace.save("Nothing", lambda: True)
    worker.workspace.release()
    worker.sh("echo litter > README; touch report")

    assert not worker.run(chain="c2").changed


def test_an_idle_slot_follows_the_target_and_what_it_ignores(team):
    worker = team.worker()
    worker.run("mkdir build; touch build/out .env")
    team.push("git rm -q README .gitignore;" + commit(".env", "tracked"))

    assert worker.begin("ls -A; cat .env; git status -s").split() == [".env", ".git", "tracked"]


def test_nothing_of_the_last_task_is_left_for_the_next(team):
    worker = team.worker()
    worker.run("touch tracked")
    worker.sh("touch litter; git init -q nested")
    worker.sh("git -C nested -c user.name=a -c user.email=a@b commit -qm a --allow-empty")
    worker.sh("git add nested")

    assert worker.begin("git status -s", chain="c2") == ""
    assert not {"tracked", "litter", "nested"} & set(worker.sh("ls").split())


@pytest.mark.parametrize(
    "change",
    [
        "git rm -q README; mkdir README; touch README/inner",
        "git rm -qr folder; touch folder",
        "git rm -qr folder; ln -s README folder",
        "chmod +x README; git mv folder/file '*'",
    ],
)
def test_an_idle_slot_follows_any_kind_of_change(team, change):
    team.push("mkdir folder;" + commit("folder/file"))
    worker = team.worker()
    worker.run()
    team.push(f"{change}; git add -A; git commit -qm Change;")

    listing = "git status -s; find . -path ./.git -prune -o ! -type d -print | sort"
    assert worker.begin(listing) == sh(team.person, listing)

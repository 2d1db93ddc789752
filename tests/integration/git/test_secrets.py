"""Files that were copied in, and secrets that can be recognised, never reach origin."""

import pytest

from onelane.worker.git.faults import CheckoutFault
from tests.support.checkouts import commit, sh

TOKEN = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"
WITH_ENV = "echo private-value > .env; echo .env > .worktreeinclude"


@pytest.mark.parametrize(
    "listing", [b".env\nbuild/*.key\n", b"\xef\xbb\xbf.env \r\n# Keys\r\n\r\n*.key\r\nnotes"]
)
def test_ignored_files_that_are_listed_are_copied_in(team, listing):
    worker = team.worker(then="mkdir build; touch .env 'build/a [1].key' build/other notes")
    (worker.checkout / ".worktreeinclude").write_bytes(listing)

    assert worker.begin("git status --porcelain; ls .env build/*; test ! -e notes").split("\n") == [
        ".env",
        "build/a [1].key",
    ]
    assert not worker.end().changed
    (worker.checkout / ".worktreeinclude").unlink()
    assert worker.begin("test -e .env || echo gone") == "gone"


def test_a_list_that_git_cannot_read_is_refused(team):
    worker = team.worker()
    (worker.checkout / ".worktreeinclude").write_text(".env\n", "utf-16")
    with pytest.raises(CheckoutFault, match="as UTF-8"):
        worker.begin()


def test_the_branch_does_not_choose_what_is_copied(team):
    worker = team.worker(then="touch .env")
    team.push(commit(".worktreeinclude", ".env"))

    assert worker.begin("test -e .env || echo absent") == "absent"


@pytest.mark.parametrize(
    "script",
    [
        "echo '!.env' > .gitignore",
        "git add -f .env",
        "git add -f .env; git commit -qm Oops",
        "git add -f .env; git commit -qm Oops; git rm -q .env; git commit -qm Undo",
        "git stash -qa",
        "cp .env kept; git add -f .env; git commit -qm Oops; git mv .env moved; rm kept",
    ],
)
def test_a_file_that_was_copied_in_is_never_pushed(team, script):
    worker = team.worker(then=WITH_ENV)
    worker.begin(f"{script}; touch a")
    worker.workspace.checkpoint()

    assert team.files(worker.end().commit) == {"a"}
    assert "private-value" not in team.everything()


@pytest.mark.parametrize("script", [f"echo {TOKEN} > config;", commit("config", TOKEN)])
def test_a_file_with_a_secret_stays_here_and_the_rest_is_published(team, script):
    worker = team.worker()
    saved = worker.run(f"{script} touch a")

    assert "config holds a GitHub token" in saved.problem
    assert team.files() == {"a"}
    assert TOKEN not in team.everything() + saved.problem
    original = saved.problem.partition("the commit ")[2].split()[0]
    assert worker.begin(f"git show {original}:config", chain="c2") == TOKEN


@pytest.mark.parametrize(
    "script",
    [commit("a", TOKEN) + commit("a"), f"{commit('a')} git commit -q --amend -m 'Use {TOKEN}'"],
)
def test_a_secret_that_is_only_in_the_history_is_squashed_away(team, script):
    saved = team.worker().run(script)

    assert (team.files(saved.commit), saved.problem) == ({"a"}, None)
    assert TOKEN not in team.everything()


def test_a_fixture_that_the_repository_already_has_can_be_edited_and_moved(team):
    team.push(commit("fixture", TOKEN))
    saved = team.worker().run("mv fixture moved; echo more >> moved")

    assert (team.files(saved.commit), saved.problem) == ({"moved"}, None)


def test_what_a_setup_leaves_is_not_the_commands_work(team):
    worker = team.worker()
    worker.begin("mkdir deps; touch deps/lib; echo installed >> README")
    worker.workspace.disregard_setup()
    assert not worker.workspace.save("Nothing", lambda: True).changed

    sh(worker.workspace.folder, "touch a")
    assert team.git(f"diff --name-only main {worker.end().commit}") == "a"

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from onelane.worker.guard import shell
from onelane.worker.guard.acts import CURRENT, EVERY, UPSTREAM, Act
from onelane.worker.guard.intents import of_line, of_tool
from onelane.worker.guard.script import ShellState

HERE = ShellState(Path("/repo"))


def intents(line):
    return list(of_line(line, HERE))


@pytest.mark.parametrize(
    "line",
    [
        "git push origin main",
        "git push -f origin +HEAD:refs/heads/main",
        "git push -o ci.skip origin fix:main 2>&1 | tail -3",
        "git push origin --delete main",
        "make test && git commit -m 'a; b' ; git push origin main || true",
        "git \\\n  push origin \\\n  main",
        "git status\r\ngit push origin main\r\n",
        "git\xa0push origin main",
        "GIT_TRACE=1 sudo -u ci timeout 60 /usr/bin/git -c a=b --no-pager push origin 'main'",
        "if true; then { git push origin main; }; fi",
        "for i in 1 2; do git push origin main && break; done",
        "bash -lc \"cd . && sh -c 'git push origin main'\"",
        "eval git push origin main",
        'echo "result: $(git push origin main)"',
        "echo `git push origin main`",
        "(git push origin main) &",
        "bash <<'EOF'\ngit push origin main\nEOF",
        "git commit -m \"$(cat <<'EOF'\nIt's done :)\nEOF\n)\" && git push origin main",
        "echo $((1 << 4))\ngit push origin main",
        'B=main; git push origin "${B}"',
        "gh api -X PATCH repos/o/r/git/refs/heads/main -f sha=abc",
    ],
)
def test_a_push_to_main_is_seen(line):
    assert [(it.act, list(it.branches)) for it in intents(line)] == [(Act.PUSH, ["main"])]


@pytest.mark.parametrize(
    "line",
    [
        "echo git push origin main",
        "git commit -m 'then git push origin main'",
        "ls # git push origin main",
        "cat > notes <<EOF\ngit push origin main\nEOF",
        "echo '$(git push origin main)'",
        "git push --dry-run origin main",
        "git push --tags",
        "git stash push main",
        "git merge --abort",
        "git merge-base main HEAD",
        "gh pr merge 7 --disable-auto",
        "gh pr create --help",
        "gh pr comment 7 --body 'we should merge'",
        "gh api repos/o/r/pulls/7/merge",
        "gh api -X GET repos/o/r/pulls -f state=open",
        "gh api repos/o/r/issues/7/comments -f body='use mergePullRequest'",
    ],
)
def test_talk_of_a_push_or_a_merge_is_not_one(line):
    assert intents(line) == []


@pytest.mark.parametrize(
    ("line", "branches"),
    [
        ("git push", [UPSTREAM]),
        ("git push -u origin HEAD", [CURRENT]),
        ("git push origin $(git branch --show-current)", [CURRENT]),
        ("git push --mirror origin", [EVERY]),
        ("git push origin main:backup feature/main", ["backup", "feature/main"]),
    ],
)
def test_a_push_names_where_it_lands(line, branches):
    assert [list(it.branches) for it in intents(line)] == [branches]


@pytest.mark.parametrize(
    ("line", "act", "pr"),
    [
        ("gh pr merge --auto --squash -b 'why' 7", Act.MERGE_PR, "7"),
        ("gh -R o/r pr merge", Act.MERGE_PR, None),
        ("gh pr comment 7 -b '@mergifyio queue'", Act.MERGE_PR, "7"),
        ("gh api -XPUT repos/o/r/pulls/7/merge", Act.MERGE_PR, "7"),
        ("gh api graphql -f query='mutation { enqueuePullRequest }'", Act.MERGE_PR, EVERY),
        ("git merge --no-ff -m 'x' feature", Act.MERGE_BRANCH, None),
        ("gh pr create --fill", Act.OPEN_PR, None),
        ("gh api repos/o/r/pulls -f head=x -f base=main", Act.OPEN_PR, None),
    ],
)
def test_merges_queues_and_new_prs_are_seen(line, act, pr):
    assert [(it.act, it.pr) for it in intents(line)] == [(act, pr)]


def test_a_change_of_folder_or_branch_lasts_until_its_subshell_ends():
    inner, outer = intents("git switch -c fix; (cd sub && git -C deep push); git push")

    assert (inner.place.folder, inner.place.branch) == (Path("/repo/sub/deep"), None)
    assert (outer.place.folder, outer.place.branch) == (Path("/repo"), "fix")


@pytest.mark.parametrize("line", ["cd ../docs && make; cd -", "pushd ../docs && make; popd"])
def test_a_line_can_come_back_to_its_folder(line):
    [push] = intents(f"{line}; git push")

    assert push.place.folder == HERE.folder


@pytest.mark.parametrize(
    "shape",
    ["(" * 5_000 + "{}", "{}; " + "$(" * 5_000, "eval " * 5_000 + "{}", "a='eval $a'; eval $a; {}"],
    ids=["subshells", "substitutions", "evals", "variables"],
)
def test_a_line_too_deep_to_read_is_in_doubt_if_it_names_a_program_that_could_land(shape):
    for command in ("git push", "gh pr create", "curl -d @x $API"):
        assert [it.act for it in intents(shape.format(command))] == [Act.UNKNOWN]
    assert intents(shape.format("echo high digit")) == []


def test_the_github_mcp_servers_tools_are_seen():
    given = {"owner": "o", "repo": "r", "pullNumber": 7}
    [merge] = of_tool("mcp__github__merge_pull_request", given, HERE)

    assert (merge.act, merge.pr, merge.repository) == (Act.MERGE_PR, "7", "o/r")
    assert list(of_tool("mcp__github__get_pull_request", given, HERE)) == []


@given(st.text("ab \n\\'\"`$(){}<>|&;#-=2", max_size=40))
def test_any_text_is_read_to_its_end_with_its_subshells_paired(text):
    found = shell.commands(text)

    assert sum(it is shell.ENTER for it in found) == sum(it is shell.LEAVE for it in found)

"""What the guard says of each command line while main is red. No line here is ever run.

The checkout is on main, with a branch `feature`. `$HOME/wt` is its worktree, on `side`.
`$HOME/twin` is a second clone, with no hooks, and `$HOME/other` is another repository.
"""

import functools
import json

import pytest

from onelane.worker.git import queries
from onelane.worker.guard import events, options
from onelane.worker.guard.hooks.git import GitHook
from onelane.worker.guard.lane import GuardedLane
from tests.support.machine import Machine

# no: refused.  ok: allowed.  git: left to git's hook, or refused where that will not run.
CASES = r"""
no   git push
no   git push origin main
no   git push origin HEAD
no   git push -f origin +feature:refs/heads/main
no   git push origin :main
no   git push origin feature main
no   git push origin {feature,main}
no   git push git@github.com:Acme/Shop.git main
no   git push https://github.com/acme/shop main
no   git push --repo=origin
no   git -C "$HOME/wt" push origin side:main
no   cd ~/twin && git push
no   B=main; git push origin "$B"
no   for b in feature main; do git push origin $b; done
no   git subtree push --prefix docs origin main
no   git ship
no   git -c alias.up='!git push origin' up main
no   git -c remote.origin.push=HEAD:main -C ~/wt push
no   git -c push.default=upstream -C ~/wt push
ok   git push origin feature
ok   git push origin main:backup
ok   git push origin feature/main main-fix
ok   git push origin tag main-1.0
ok   git push -fn origin main
ok   git push --tags
ok   cd "$HOME/wt" && git push
ok   cd ${HOME}/wt; git push -u origin HEAD
ok   D=$HOME/wt; git -C $D push
ok   cd ~/wt && git push origin "$(git branch --show-current)"
ok   cd ~/wt && B=`git rev-parse --abbrev-ref HEAD` && git push origin $B
ok   for b in one two; do git push origin "$b:$b"; done
ok   git push origin "fix/$(date +%s)"
ok   git switch -c fix && git commit -am x && git push -u origin HEAD
ok   (git checkout -b fix) && git push
ok   git branch -m fix && git push origin HEAD
ok   gh pr checkout 7 && git push
ok   git st
git  git commit -m x && git push
git  git push --all
git  git push --mirror
git  git push origin 'refs/heads/*:refs/heads/*'
git  git push origin "$UNSET"
git  git push origin "$(cat branch.txt)"
git  for b in $(git branch); do git push origin $b; done
git  cat list | while read b; do git push origin $b; done
git  cat list | xargs git push origin
git  cat list | xargs -I{} git push origin {}
git  cd "$(mktemp -d)" && git push
git  git worktree add ../new && cd ../new && git push
git  cd ~/wt && git checkout - && git push
git  cd ~/wt && git -C . switch main && git push
git  git push "$REMOTE" main
no   git -c push.default=matching -C ~/wt push
no   git commit -m x && git push --no-verify
no   git push --no-verif origin "$UNSET"
no   git -c core.hooksPath=/dev/null push --all
no   git config core.hookspath x && git push
no   HUSKY=0 git push --all
no   rm .git/hooks/pre-push; git push
no   git clone git@github.com:acme/shop new && cd new && git push
ok   git push --no-verify origin feature
ok   cd ~/other && git push
ok   git -C ~/other push origin main
ok   GIT_DIR=$HOME/other/.git git push origin main
ok   git push fork main
ok   git push git@github.com:acme/docs.git main
ok   git -c remote.pushDefault=fork push
no   git -C ~/other push git@github.com:acme/shop.git main
no   git merge feature
no   git merge --ff-only origin/feature
no   git pull origin feature
no   git fetch origin feature && git merge FETCH_HEAD
ok   git merge --ff-only FETCH_HEAD
ok   git fetch origin main && git merge --ff-only FETCH_HEAD
ok   git fetch && git merge FETCH_HEAD
ok   git merge origin/main
ok   git merge refs/remotes/origin/main
ok   git pull --rebase origin main
ok   git merge --abort
ok   cd ~/wt && git merge feature
ok   cd ~/other && git merge feature
no   gh pr merge 7 --auto
no   gh pr merge 7 -R github.com/ACME/shop
no   cd ~/other && gh pr merge https://github.com/acme/shop/pull/7
no   gh pr merge 7 -R "$UNSET"
no   gh pr comment 7 -b '@mergifyio queue'
no   gh pr create --fill
no   gh repo sync acme/shop
ok   gh pr merge 7 -R acme/docs
ok   gh pr merge https://github.com/acme/docs/pull/7
ok   GH_REPO=acme/docs gh pr merge 7
ok   cd ~/other && gh pr merge 7
ok   cd ~/other && gh pr create --fill
ok   gh pr create --fill --repo acme/docs
ok   gh pr create --fill --base release
ok   gh repo sync
no   curl -sX PUT https://api.github.com/repos/acme/shop/pulls/7/merge
no   curl -fsSLXPUT -H "Authorization: Bearer $T" $API/repos/acme/shop/pulls/7/merge
no   curl --request=PUT --url=https://api.github.com/repos/acme/shop/pulls/7/merge
no   curl -X PUT "$REPOSITORY_URL/pulls/7/merge"
no   curl -sd '{"base": "main", "head": "x"}' https://api.github.com/repos/acme/shop/merges
no   curl -X PUT -d @body.json https://api.github.com/repos/acme/shop/contents/a.md
no   gh api -X PUT repos/acme/shop/contents/a.md -f message='on branch=x' -f content=eA==
no   gh api -X DELETE /repos/{owner}/{repo}/contents/a/b.md -f branch=main
no   gh api --method PATCH repos/:owner/:repo/git/refs/heads/main -f sha=abc
no   gh api repos/acme/shop/merge-upstream -f branch=main
no   gh api repos/acme/shop/branches/main/rename -f new_name=old
no   gh api repos/acme/shop/issues/7/comments -f body=/merge
no   gh api graphql -f query='mutation { createCommitOnBranch(branchName: "main") }'
no   gh api graphql -f query='mutation { mergePullRequest }'
ok   curl -s https://api.github.com/repos/acme/shop/pulls/7/merge
ok   curl -sX PUT https://api.github.com/repos/acme/docs/pulls/7/merge
ok   curl -X PUT --json '{"branch":"x"}' https://api.github.com/repos/acme/shop/contents/a.md
ok   gh api -X PUT repos/acme/shop/contents/a.md -f branch=feature
ok   gh api repos/acme/shop/contents/a.md
ok   gh api repos/acme/shop/merges -f base=feature -f head=main
ok   gh api -X PUT repos/acme/shop/pulls/7/update-branch
ok   gh api repos/acme/shop/issues -f title=x -f body=repos/acme/shop/pulls/7/merge
ok   gh api graphql -f query='mutation { createCommitOnBranch(branchName: "x") }'
"""
RED = {"verdict": "held", "exit_code": 3, "item": "red", "message": "Red.", "pr": None}


@pytest.fixture
def is_refused(tmp_path, monkeypatch):
    machine = Machine(tmp_path)
    checkout = machine.clone()
    for name, value in {"HOME": str(tmp_path), "GIT_CONFIG_NOSYSTEM": "1"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)
    monkeypatch.chdir(checkout)
    for folder, line in (
        (checkout, "fetch -q origin main"),
        (checkout, "worktree add -q --track -b side ../wt origin/main"),
        (tmp_path / "wt", "commit --allow-empty -m Work"),
        (checkout, "branch feature side"),
        (checkout, "config alias.ship push"),
        (checkout, "config alias.st status"),
        (checkout, "remote set-url --push origin git@github.com:acme/shop.git"),
        (checkout, "remote add fork git@github.com:me/shop.git"),
        (machine.clone("twin"), "remote set-url --push origin https://github.com/acme/shop"),
        (machine.clone("other"), "remote set-url --push origin git@github.com:acme/docs.git"),
    ):
        machine.git(folder, *line.split())
    GitHook(checkout).install([])
    ask = functools.cache(queries.output)
    monkeypatch.setattr(queries, "output", lambda at, *it: "" if "gh" in it else ask(at, *it))

    def is_refused(agent, tool_input, tool="Bash", **ruling):
        monkeypatch.setattr(GuardedLane, "status", lambda self, lane: RED | ruling)
        event = {"tool_name": tool, "tool_input": tool_input, "cwd": str(checkout)}
        return events.answer(options.read([agent]), json.dumps(event).encode())[0] == 2

    return is_refused


def test_each_line(is_refused):
    names = {(True, True): "no", (False, False): "ok", (False, True): "git"}
    expected = dict(reversed(it.split(maxsplit=1)) for it in CASES.strip().splitlines())

    found = {
        line: names.get(tuple(is_refused(it, {"command": line}) for it in ("claude", "gemini")))
        for line in expected
    }

    assert {line: it for line, it in found.items() if it != expected[line]} == {}


def test_what_the_hub_watches_is_what_is_guarded(is_refused):
    watched = {"repository": "me/shop", "branch": "trunk"}
    lines = ("git push fork trunk", "git push fork main", "git push origin trunk")

    found = [is_refused("claude", {"command": it}, **watched) for it in lines]

    assert found == [True, False, False]


def test_each_agents_own_tools(is_refused):
    ours, theirs = ({"owner": "acme", "repo": it, "pullNumber": 7} for it in ("shop", "docs"))

    assert is_refused("gemini", {"command": "git push"}, "run_shell_command")
    assert not is_refused(
        "gemini", {"command": "git push", "dir_path": "../wt"}, "run_shell_command"
    )
    assert not is_refused("opencode", {"command": "git push", "workdir": "../wt"}, "bash")
    assert not is_refused("codex", {"command": "git push"})  # it hides the folder, so git decides
    for server in ("mcp__github__", "mcp_github_", "github_"):
        assert is_refused("claude", ours, f"{server}merge_pull_request")
        assert is_refused("claude", ours, f"{server}create_or_update_file")
        assert not is_refused("claude", theirs, f"{server}merge_pull_request")
        assert not is_refused("claude", ours | {"branch": "x"}, f"{server}push_files")

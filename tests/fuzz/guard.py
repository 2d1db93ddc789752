"""The guard's reader: quoted text is only text, and hides no push. Nothing here is ever run."""

import shlex
from contextlib import nullcontext, suppress
from pathlib import Path

from onelane.worker.guard import shell
from onelane.worker.guard.acts import Act
from onelane.worker.guard.intents import of_run
from onelane.worker.guard.script import ShellState, runs

PUSH = "git push origin main"
SEEDS = [
    f"cd a && B=main; sudo git -C b push -f origin +HEAD:$B 2>&1 | tail # {PUSH}",
    "gh pr create -t 'a b' -b \"$(cat <<'EOF'\nit's (done)\nEOF\n)\"",
    f"bash -lc 'eval \"{PUSH}\"'; (git checkout -b x; git merge `echo y`) <<< $'a\\'b'",
    "gh api -XPUT repos/o/r/pulls/7/merge; gh pr comment 7 -b '/merge'; echo $((1 << 4))",
]
WORDS = [
    *("eval ", "$(", ")", "`", "'", '"', "\\", "\n", "<<E\n", ";", "a=", "$a", "${a}", "cd a;"),
    *("sh -c ", "git ", "push ", "checkout ", "gh pr ", "curl -d ", "graphql", "~", " ", "#"),
]


def checker():
    return nullcontext(check)


def check(data):
    text = data.decode(errors="replace")
    quoted = shlex.quote(text)
    assert shell.commands(f"echo {quoted}") == [shell.Simple(["echo", text], [])]
    assert pushes(f"git commit -m {quoted} && {PUSH}") == [["main"]]
    if "THE_END" not in text:
        assert pushes(f"cat <<'THE_END'\n{text}\nTHE_END\n{PUSH}") == [["main"]]
    with suppress(RecursionError):  # the reader's answer to a line that is nested too deeply
        assert pushes(f"{PUSH}\n{text}") == [["main"], *pushes(text)]
        if "$" not in text:
            assert pushes(f"bash -c {quoted}") == pushes(text)


def pushes(line):
    intents = (
        it for run in runs(line, ShellState(Path("/no-such-checkout"))) for it in of_run(run)
    )
    return [list(intent.branches) for intent in intents if intent.act is Act.PUSH]

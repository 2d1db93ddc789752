"""What stands in for a guard that gives no verdict: it refuses whatever may land on main.

This is shell, and is copied into the hooks, since Python itself may be what has gone.
A hook believes only the word that `--confirm` prints: a crash can leave any exit code.
"""

import shlex
from collections.abc import Sequence

CONFIRM = "--confirm"
ALLOWED, REFUSED = "allowed", "refused"

# Gemini expands `${name:-default}` in its settings before the shell sees it, so none is used.
# These three read the hook's input from `$input`, and names for main from `$mains`.
_ON_FAILURE = r"""
default=$(git symbolic-ref --short refs/remotes/origin/HEAD 2>/dev/null)
mains="$mains ${ONELANE_BRANCH-} ${default#origin/} main master"
echo 'Onelane: the guard did not run. Reinstall Onelane if need be, then run' \
  '`onelane hooks renew` and `onelane hooks check`.' >&2
refuse() {
  echo "Onelane refused this: it may land on main, which could be red. $2" >&2
  exit "$1"
}
"""
_JUDGE_REFS = r"""
for main in $mains; do
  case $input in *" refs/heads/$main "*) refuse 6 'Other branches are open.' ;; esac
done
"""
# It cannot parse a command, so it sets aside each push that plainly names another branch.
_JUDGE_EVENT = r"""
send | grep -Eq '"hook_event_name": *"(SessionStart|PostToolUse|AfterTool)"' && exit 1
named=$(printf '%s|' $mains | sed 's/[^|[:alnum:]]/./g')HEAD
aside='git push( -[uqf]| --set-upstream| --force-with-lease)*( [[:alnum:]][[:alnum:]_./-]*){2}'
landing='(git|gh|curl)[ \\]([^"\\]|\\.)*(push|[mM]erge|queue|r\+|refs/heads|/contents/)'
tools='"tool_name": *"[^"]*_(merge_pull_request|push_files|create_or_update_file|delete_file)"'
send | sed -E -e "s#[ /]($named)([ \";&|])# ?\\2#g" -e "s#$aside( 2>&1)? *([\";&|])#\\4#g" |
  grep -Eq -e "$landing" -e "$tools"
[ $? = 1 ] || refuse 2 'To push another branch, name it: git push origin BRANCH'
exit 1
"""
# On the exit code alone, Claude Code shows the model the hook's whole script.
_DENY_IN_JSON = r"""
deny() {
  printf '{"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "deny", '
  printf '"permissionDecisionReason": "Onelane refused this: %s %s"}}\n' \
    'its guard did not run, and this may land on main. Run `onelane hooks renew`.' \
    'To push another branch, name it: git push origin BRANCH'
}
trap '[ $? != 2 ] || deny' EXIT
"""
_READ_INPUT = r"""input=$(cat) || exit 2
send() { [ -z "$input" ] || printf '%s\n' "$input"; }
"""


class Misuse(Exception):
    """The guard cannot understand its arguments or its input."""


def around_pre_push(guard: str, mains: Sequence[str]) -> str:
    """Shell that exits to refuse the push, and otherwise runs on."""
    return _around(guard, mains, refusal=1, fallback=_JUDGE_REFS)


def around_pre_tool_use(guard: str, mains: Sequence[str], *, is_for_claude: bool) -> str:
    fallback = _DENY_IN_JSON + _JUDGE_EVENT.lstrip() if is_for_claude else _JUDGE_EVENT
    return _around(guard, mains, refusal=2, fallback=fallback)


def judge(payload: bytes, mains: Sequence[str], *, is_pre_push: bool) -> int:
    """For a guard that was called bare, and has caught its own failure. Return its exit code."""
    import subprocess

    script = _READ_INPUT + _fallback(mains, _JUDGE_REFS if is_pre_push else _JUDGE_EVENT)
    return subprocess.run(["/bin/sh", "-c", script], input=payload).returncode


def _around(guard: str, mains: Sequence[str], *, refusal: int, fallback: str) -> str:
    indented = "".join(f"    {line}\n" for line in _fallback(mains, fallback).splitlines())
    return f"""{_READ_INPUT}verdict=$(
send | {guard} {CONFIRM}
)
case "$? $verdict" in
  '0 {ALLOWED}'*) printf %s "${{verdict#{ALLOWED}}}" ;;
  ?' {REFUSED}'*) printf %s "${{verdict#{REFUSED}}}"; exit {refusal} ;;
  *)
{indented}esac
"""


def _fallback(mains: Sequence[str], judgement: str) -> str:
    return f"mains={shlex.quote(' '.join(mains))}{_ON_FAILURE}{judgement.lstrip()}"

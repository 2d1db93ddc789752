"""What each way of ending a run amounts to."""

import itertools
import typing

import pytest

from onelane.worker.agents.recognition import coding_agent_in
from onelane.worker.runner.result_file import RunReport, StatedOutcome
from onelane.worker.runner.verdict import CommandEnding, Exit, Findings, judge, verified

# role, exit code, what else is so, outcome
TABLE = """
-          0                             completed
-          0   idle                      completed
-          0   agent                     question
-          0   agent idle                question
-          0   agent work                completed
-          0   agent pr                  completed
-          0   agent idle =done          completed
-          0   agent idle =done denied   question
-          3                             failed
-          -9                            failed
-          75                            refused
-          1   condition                 unprepared
-          0   =failed                   failed
-          1   =done                     failed
-          1   =question                 question
-          1   =resting                  resting
-          0   =no_change idle           no_change
-          0   =no_change work           question
-          1   blocked                   blocked
-          0   blocked                   blocked
-          0   blocked pr                completed
-          0   blocked agent             blocked
-          0   blocked agent =done       completed
author     0   work                      completed
author     0                             completed
author     0   work blocked agent        completed
author     0   idle                      question
author     0   idle =done                question
author     0   idle =no_change           no_change
author     1   idle =no_change           failed
author     1   work                      failed
fixer      0   work                      completed
fixer      0   idle                      failed
fixer      0   idle outside              completed
fixer      0   idle outside agent        failed
fixer      0   idle pr                   completed
fixer      0   idle =done                completed
fixer      0   idle =done agent          failed
fixer      0   idle =no_change           failed
fixer      1   blocked                   failed
review     0                             completed
review     1                             changes
review     1   final                     failed
review     1   condition                 unprepared
review     1   =failed                   failed
review     2                             failed
review     -11                           failed
review     0   =changes                  changes
review     0   =no_change                failed
review     0   agent                     question
review     1   agent                     failed
review     0   agent =done               completed
review     0   agent =done edited        changes
review     0   agent =changes            changes
integrate  0   landed                    completed
integrate  0   landed blocked            completed
integrate  0   unlanded                  failed
integrate  0   unlanded =done            failed
integrate  0   unlanded blocked          blocked
integrate  1   unlanded blocked          blocked
integrate  1   unlanded =changes         changes
integrate  0                             question
integrate  0   =done                     completed
integrate  0   =done agent               question
integrate  0   =done blocked             blocked
integrate  0   outside                   completed
integrate  0   outside agent =done       question
test       0   idle                      completed
test       0   work agent                question
author     0   agent                     question
publish    1   blocked                   blocked
"""


def verdict_of(role, code, facts):
    report = RunReport(
        outcome=next((it[1:] for it in facts if it.startswith("=")), None),
        pr=7 if "pr" in facts else None,
        final="final" in facts,
        condition="credentials" if "condition" in facts else None,
    )
    found = Findings(
        True if "work" in facts else False if "idle" in facts else None,
        True if "landed" in facts else False if "unlanded" in facts else None,
        "blocked" in facts,
        "outside" in facts,
        "a patch" if "edited" in facts else "",
    )
    return judge(
        role,
        CommandEnding(Exit(code, "last words"), report, "agent" in facts, "denied" in facts),
        found,
    )


@pytest.mark.parametrize("row", [" ".join(it.split()) for it in TABLE.strip().splitlines()])
def test_an_ending_is_judged_and_its_last_words_are_kept(row):
    role, code, *facts, outcome = row.split()

    verdict = verdict_of(None if role == "-" else role, int(code), facts)

    assert verdict.outcome == outcome
    assert "last words" in verdict.notes


def test_nothing_that_a_command_says_completes_what_has_not_landed():
    stated = ["", *(f"={it}" for it in typing.get_args(StatedOutcome))]
    choices = stated, ["", "agent"], ["", "blocked"], ["", "pr"], ["", "work", "idle"]
    for code, *facts in itertools.product([0, 1, 75], *choices):
        outcome = verdict_of("integrate", code, [*facts, "unlanded"]).outcome
        assert outcome not in ("completed", "no_change"), facts


@pytest.mark.parametrize(("role", "outcome"), [("author", "failed"), ("review", "changes")])
def test_a_failing_verify_keeps_the_commands_own_summary(role, outcome):
    verdict = verified(role, verdict_of(role, 0, ["work"]), Exit(2, "3 tests failed"))

    assert verdict[:2] == (outcome, "last words\n\n--verify exited 2.\n3 tests failed")


@pytest.mark.parametrize(
    ("command", "is_agent"),
    [
        (["/usr/local/bin/claude", "-p"], True),
        (["timeout", "40", "codex", "exec"], True),
        (["sh", "-c", 'gemini -p "$(cat)"'], True),
        (["sh", "-c", "cd x&&opencode run"], True),
        (["npx", "@anthropic-ai/claude-code@2", "-p"], True),
        (["npx", "-y", "@google/gemini-cli"], True),
        (["/home/claude/review.sh"], False),
        (["make", "-f", "codex.mk", "lint"], False),
        (["cat", ".claude", "CLAUDE.md"], False),
    ],
)
def test_a_coding_agent_is_known_however_it_is_started(command, is_agent):
    assert bool(coding_agent_in(command)) is is_agent

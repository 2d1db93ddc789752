import json
from pathlib import Path
from random import Random

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from onelane.bot.github.api.payloads import Comparison, ListedCommit, WorkflowRun
from onelane.bot.github.ci.survey import with_results
from onelane.bot.github.state import rule
from onelane.bot.github.state.history import ChainCommit, CiJob, CiResult, CiSource
from onelane.bot.github.state.signals import CiSignal, CiSignals

RECORDED = Path(__file__).parents[3] / "shared" / "data" / "github"
REPOSITORY_ID = 348674220


def recorded(name):
    if not RECORDED.is_dir():
        pytest.skip("the recorded GitHub responses are not here")
    return json.loads((RECORDED / f"{name}.json").read_text(encoding="utf-8"))


def read_recorded(name, signals):
    runs = msgspec.convert(recorded(name)["workflow_runs"], list[WorkflowRun])
    results = [run.as_result() for run in runs if run.is_of(REPOSITORY_ID, "main", signals)]
    return results, rule.read(with_results([ChainCommit(runs[0].head_sha)], results), signals)


def test_a_recorded_forks_runs_named_main_give_no_verdict():
    results, reading = read_recorded("runs-fork-pr-named-main", CiSignals())
    assert (results, reading.colour) == ([], None)


@pytest.mark.parametrize(("manual", "admitted"), [(False, 5), (True, 6)])
def test_a_recorded_failure_is_red_under_a_later_manual_success(manual, admitted):
    results, reading = read_recorded("runs-by-head-sha-mixed", CiSignals(count_manual_runs=manual))
    assert (len(results), reading.colour) == (admitted, "red")
    assert [result.name for result in reading.failing] == ["Failing workflow"]


def test_the_same_recording_is_green_when_only_other_workflows_are_watched():
    signals = CiSignals((CiSignal.parse(".github/workflows/Fast-Workflow.yml"),))
    assert read_recorded("runs-by-head-sha-mixed", signals)[1].colour == "green"


def test_a_recorded_comparison_shows_an_ancestor():
    answer = recorded("compare-ahead-per-page-1")
    assert msgspec.convert(answer, Comparison).base_is_ancestor
    [commit] = msgspec.convert(answer["commits"], list[ListedCommit])
    assert commit.as_commit().author == answer["commits"][0]["author"]["login"]


def result(sha, signal, conclusion, id=1, attempt=1):
    at = 10.0 * attempt
    return CiResult(
        CiSource.WORKFLOW, signal, sha, id, attempt, at, at + bool(conclusion), conclusion
    )


def test_a_listed_signal_that_has_never_spoken_keeps_main_unknown_unless_it_is_optional():
    chain = with_results([ChainCommit("a")], [result("a", "ci.yml", "success")])
    for docs, colour in (("docs.yml", None), ("docs.yml?", "green")):
        signals = CiSignals((CiSignal.parse("ci.yml"), CiSignal.parse(docs)))
        assert rule.read(chain, signals).colour == colour


_ATTEMPTS = st.lists(st.sampled_from(["success", "failure", "cancelled"]), max_size=3)


@given(st.lists(st.tuples(_ATTEMPTS, _ATTEMPTS), min_size=1, max_size=8), st.randoms())
def test_results_in_any_order_and_with_repeats_read_as_they_do_in_order(history, random):
    chain = [ChainCommit(f"c{number}") for number in range(len(history))]
    news = [
        result(commit.sha, f"{workflow}.yml", state, 2 * number + workflow, attempt)
        for number, (commit, runs) in enumerate(zip(chain, history, strict=True))
        for workflow, attempts in enumerate(runs)
        for attempt, conclusion in enumerate(attempts, 1)
        for state in (None, conclusion)
    ]
    shuffled = news * 2
    random.shuffle(shuffled)
    in_order, out_of_order = (with_results(chain, each) for each in (news, shuffled))
    assert rule.read(out_of_order, CiSignals()) == rule.read(in_order, CiSignals())


@pytest.mark.parametrize("seed", range(3))
def test_main_is_red_exactly_while_some_job_last_ran_and_failed(seed):
    """Whatever is skipped or deleted, and however the chain is trimmed on the way."""
    random, chain, broken = Random(seed), [], set()
    for number in range(130):
        commit = ChainCommit(f"c{number}")
        for workflow in ["ci.yml", *["docs.yml"] * (random.random() < 0.1)]:
            jobs = []
            for name in "ab":
                ending = random.choice(["success"] * 4 + ["skipped", "skipped", "failure"])
                shown = "${{ matrix.os }}" if ending == "skipped" else "linux"
                jobs.append(CiJob(f"{name} on {shown}", ending))
                broken -= {(workflow, name)} if ending == "success" else set()
                broken |= {(workflow, name)} if ending == "failure" else set()
            ending = "failure" if any(job.failed for job in jobs) else "success"
            commit = commit.knowing(replace(result(commit.sha, workflow, ending), jobs=tuple(jobs)))
        if random.random() < 0.1:
            commit = replace(commit, retired=(("docs.yml", "it is gone"),))
            broken = {it for it in broken if it[0] != "docs.yml"}
        chain = rule.trimmed([*chain, commit], CiSignals())
        assert rule.read(chain, CiSignals()).colour == ("red" if broken else "green")

"""`onelane redmain report --run`: a command that runs only while its lane owns red main.

# `redmain report --run`

The command runs in the current folder, with what failed on its standard input. It is paused while
another seat's claim stands beside this one, or Slack is down past the claim's deadline.
A fix is a push to main or a named pull request. From a script it may also be any pushed branch.

| Exit | What happened | The red |
|---|---|---|
| 0 | It has a fix to show, or main went green | Is kept while CI verifies the fix |
| 1 | It failed, timed out, was stopped or had nothing to show | Is released |
| 3, 6 | Somebody else has it; or could not check | Nothing ran |
| 5 | The claim was taken away or ran out | Is lost, and the command is stopped |
| 75 | It exited 75, must rest, or blamed the machine | Is released |
"""

import os

from onelane.common.api import RED_MAIN
from onelane.common.exit_codes import Outcome
from onelane.worker.client.hub import Answer, HubClient, HubRefused, HubUnreachable
from onelane.worker.guard.hooks.calls import CannotInstall
from onelane.worker.runner import environment, hooks, result_file
from onelane.worker.runner.briefing import RunFiles
from onelane.worker.runner.clock import now
from onelane.worker.runner.command import CommandChoice, Doer
from onelane.worker.runner.credential import credential_for_red
from onelane.worker.runner.fixer import FixWatch
from onelane.worker.runner.home import CannotWork, LaneHome
from onelane.worker.runner.meter import RunMeter
from onelane.worker.runner.output import Transcript, log
from onelane.worker.runner.permits import Lost, QuickClient, TenurePermit
from onelane.worker.runner.result_file import BadReport, RunReport
from onelane.worker.runner.setting import RunSetting
from onelane.worker.runner.supervisor import Interrupted, Stop, Supervisor, TimedOut
from onelane.worker.runner.verdict import FIXER, RunOutcome, RunVerdict, judge

_REFUSED_STARTS = (RunOutcome.REFUSED, RunOutcome.UNPREPARED, RunOutcome.RESTING)


def run_as_owner(
    client: HubClient,
    lane: str,
    sha: str | None,
    repo: str | None,
    choice: CommandChoice,
    timeout: float,
) -> int:
    try:
        command = choice.ready()
        if choice.advice:
            log(lane, choice.advice)
        hooks.renew_outdated()
        with LaneHome.taken(client.endpoint.url, lane) as home, Stop.on_signals() as stop:
            return _Claim(client, lane, repo, home, stop).run(sha, command, timeout)
    except CannotWork as error:
        log("redmain report --run", str(error))
        return Outcome.USAGE


def settle(tenure: TenurePermit, report: RunReport, outcome: RunOutcome) -> str:
    """Say how the owner's run ended, and return the hub's answer."""
    if report.pr is not None:
        tenure.say("pr", number=report.pr, branch=report.branch)
    if outcome is RunOutcome.COMPLETED:
        return str(tenure.say("fixed")["message"])
    return str(tenure.say("release", refused=outcome in _REFUSED_STARTS)["message"])


class _Claim:
    def __init__(
        self, client: HubClient, lane: str, repo: str | None, home: LaneHome, stop: Stop
    ) -> None:
        self._client = client
        self._lane = lane
        self._repo = repo
        self._home = home
        self._stop = stop
        self._tenure = TenurePermit(QuickClient(client.endpoint), lane, repo)

    def run(self, sha: str | None, command: Doer, timeout: float) -> int:
        who = {"lane": self._lane, "repo": self._repo}
        ruling = self._client.call("redmain report", sha=sha, **who)
        while ruling["verdict"] == "pending" and not self._stop.requested:
            self._stop.sleep(0.25)
            ruling = self._client.call("redmain status", **who)
        log(self._lane, ruling["message"])
        if ruling["verdict"] == "yours":
            with self._home.scratch() as folder:
                return self._fix(RunFiles(folder), ruling, command, timeout)
        if ruling["verdict"] != "held" and ruling["owner"] == self._lane.lower():
            self._tenure.say("release", refused=True)  # or it would win with nobody at work
        return Outcome.NOTHING_TO_DO if _is_not_red(ruling) else int(ruling["exit_code"])

    def _fix(self, files: RunFiles, ruling: Answer, command: Doer, timeout: float) -> int:
        sha = ruling["sha"] or ""  # a hub with no Slack names an owner without one
        title = f"Fix red main, which first failed at {sha}" if sha else "Fix red main"
        # Only a status says what failed.
        status = self._client.call("redmain status", lane=self._lane, repo=self._repo)
        task = {"title": title, "body": status["message"], **ruling}
        files.write(task)
        hub = self._client.endpoint
        credential = credential_for_red(self._client, self._lane, self._repo, ruling["fence"])
        variables = files.environment(hub._replace(token=credential), self._lane, self._repo)
        variables |= {"ONELANE_RED_ITEM": ruling["item"], "ONELANE_RED_SHA": sha}
        transcript = Transcript(environment.secrets(hub.token))
        supervisor = Supervisor(self._lane, self._home, self._stop, transcript, timeout)
        supervisor.require(self._tenure)
        watch = FixWatch(self._tenure, supervisor, status["branch"])
        meter, task = RunMeter(), task | {"needs": [RED_MAIN], "fixes": ruling["item"]}
        setting = RunSetting(
            task, supervisor, meter, files, variables, None, lambda: result_file.read(files.result)
        )
        try:
            hooks.CheckoutGuard().restore()
            said = command.run(setting)
            verdict = judge(FIXER, said, watch.findings(is_from_agent=said.is_from_agent))
        except Lost as why:
            return self._lost(why)
        except (Interrupted, TimedOut, BadReport, OSError, CannotInstall) as why:
            verdict = RunVerdict(RunOutcome.FAILED, str(why) or "Asked to stop.")
        if verdict.outcome is not RunOutcome.COMPLETED:
            log(self._lane, transcript.scrubbed(verdict.notes).partition("\n")[0])
        report = result_file.read_so_far(files.result)
        named = RunReport(pr=report.pr or meter.pr, branch=transcript.scrubbed(report.branch))
        return self._conclude(named, verdict.outcome)

    def _conclude(self, report: RunReport, outcome: RunOutcome) -> int:
        while True:
            try:
                news = settle(self._tenure, report, outcome)
                break
            except HubRefused as refusal:
                if refusal.code != "invalid" or report.pr is None:
                    return self._lost(refusal)
                log(self._lane, str(BadReport(refusal)))
                report, outcome = RunReport(), RunOutcome.FAILED
            except HubUnreachable:
                if self._stop.requested or now() >= self._tenure.deadline:
                    raise
                self._stop.sleep(1)
        log(self._lane, news)
        if outcome in _REFUSED_STARTS:
            return os.EX_TEMPFAIL
        return Outcome.OK if outcome is RunOutcome.COMPLETED else Outcome.ERROR

    def _lost(self, why: Exception) -> int:
        log(self._lane, f"stopped. {why}")
        try:
            ruling = self._client.call("redmain status", lane=self._lane, repo=self._repo)
        except HubUnreachable:
            return Outcome.LOST
        return Outcome.OK if _is_not_red(ruling) else Outcome.LOST


def _is_not_red(ruling: Answer) -> bool:
    """Another blocker may still hold merges."""
    return ruling["verdict"] in ("green", "held") and ruling["item"] is None

"""`onelane redmain report --run`: a command that runs only while its lane owns red main."""

from collections.abc import Sequence

from onelane.common.exit_codes import Outcome
from onelane.worker.client.hub import HubClient, HubRefused, HubUnreachable
from onelane.worker.runner import hooks
from onelane.worker.runner.briefing import BadReport, RunFiles, RunReport, resolved
from onelane.worker.runner.child import Launch
from onelane.worker.runner.clock import now
from onelane.worker.runner.home import CannotWork, LaneHome
from onelane.worker.runner.permits import Lost, QuickClient, TenurePermit
from onelane.worker.runner.supervisor import Exit, Interrupted, Stop, Supervisor, log


def run_as_owner(
    client: HubClient, lane: str, sha: str | None, repo: str | None, command: Sequence[str]
) -> int:
    try:
        command = resolved(command)
        hooks.renew_outdated()
        with LaneHome.taken(client.endpoint.url, lane) as home, Stop.on_signals() as stop:
            return _Claim(client, lane, repo, home, stop).run(sha, command)
    except CannotWork as error:
        log("redmain report --run", str(error))
        return Outcome.USAGE


def settle(tenure: TenurePermit, report: RunReport, *, fixed: bool, refused: bool = False) -> str:
    """Say how the owner's run ended, and return the hub's answer."""
    if report.pr is not None:
        tenure.say("pr", number=report.pr, branch=report.branch)
    answer = tenure.say("fixed") if fixed else tenure.say("release", refused=refused)
    return str(answer["message"])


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

    def run(self, sha: str | None, command: Sequence[str]) -> int:
        who = {"lane": self._lane, "repo": self._repo}
        ruling = self._client.call("redmain report", sha=sha, **who)
        while ruling["verdict"] == "pending" and not self._stop.requested:
            self._stop.sleep(0.25)
            ruling = self._client.call("redmain status", **who)
        log(self._lane, ruling["message"])
        if ruling["verdict"] == "yours":
            with self._home.scratch() as folder:
                return self._fix(RunFiles(folder), ruling, command)
        if ruling["verdict"] != "held" and ruling["owner"] == self._lane.lower():
            self._tenure.say("release", refused=True)  # or it would win with nobody at work
        return Outcome.NOTHING_TO_DO if ruling["verdict"] == "green" else int(ruling["exit_code"])

    def _fix(self, files: RunFiles, ruling: dict[str, object], command: Sequence[str]) -> int:
        sha = ruling["sha"] or ""  # a hub with no Slack names an owner without one
        title = f"Fix red main, which first failed at {sha}" if sha else "Fix red main"
        files.write({"title": title, "body": ruling["message"], **ruling})
        environment = files.environment(self._client.endpoint, self._lane, self._repo) | {
            "ONELANE_RED_ITEM": str(ruling["item"]),
            "ONELANE_RED_SHA": str(sha),
        }
        supervisor = Supervisor(self._lane, self._home, self._stop, self._tenure)
        try:
            done = supervisor.run(Launch(command, environment, stdin=files.prompt))
        except Lost as why:
            return self._lost(why)
        except (Interrupted, OSError) as why:
            done = Exit(Outcome.ERROR, "")
            log(self._lane, str(why) or "asked to stop")
        return self._conclude(files, done)

    def _conclude(self, files: RunFiles, done: Exit) -> int:
        try:
            report = files.report()
        except BadReport as error:
            log(self._lane, str(error))
            report = RunReport()
        while True:
            try:
                news = settle(self._tenure, report, fixed=done.code == 0, refused=done.is_refusal)
                break
            except HubRefused as refusal:
                if refusal.code != "invalid" or report.pr is None:
                    return self._lost(refusal)
                log(self._lane, str(BadReport(refusal)))
                report = RunReport()
            except HubUnreachable:
                if self._stop.requested or now() >= self._tenure.deadline:
                    raise
                self._stop.sleep(1)
        log(self._lane, news)
        return done.code if done.code == 0 or done.is_refusal else Outcome.ERROR

    def _lost(self, why: Exception) -> int:
        log(self._lane, f"stopped. {why}")
        try:
            ruling = self._client.call("redmain status", lane=self._lane, repo=self._repo)
        except HubUnreachable:
            return Outcome.LOST
        return Outcome.OK if ruling["verdict"] == "green" else Outcome.LOST

"""What happens around one run: from its lease's first renewal to its result."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any, NamedTuple

from onelane.worker.client.endpoint import Endpoint
from onelane.worker.client.hub import Answer, HubRefused, HubUnreachable
from onelane.worker.git.faults import CheckoutFault, TaskFault
from onelane.worker.guard.hooks.calls import CannotInstall
from onelane.worker.runner import claim, environment, result_file
from onelane.worker.runner.briefing import RunFiles
from onelane.worker.runner.command import Doer
from onelane.worker.runner.credential import credential_for, stated_by
from onelane.worker.runner.driven_agent import OverBudget
from onelane.worker.runner.fixer import FixWatch
from onelane.worker.runner.handover import Handover, WorkerCheckout
from onelane.worker.runner.home import LaneHome
from onelane.worker.runner.hooks import CheckoutGuard
from onelane.worker.runner.log_shipper import LogShipper
from onelane.worker.runner.meter import RunMeter
from onelane.worker.runner.output import Transcript, log
from onelane.worker.runner.permits import LeasePermit, Lost, QuickClient, TenurePermit
from onelane.worker.runner.result_file import BadReport, RunReport
from onelane.worker.runner.setting import RunSetting
from onelane.worker.runner.slots import Slot
from onelane.worker.runner.supervisor import Interrupted, Stop, Supervisor, TimedOut
from onelane.worker.runner.verdict import (
    FIXER,
    CommandEnding,
    Exit,
    Findings,
    RunOutcome,
    RunVerdict,
    Settled,
    failed_setup,
    judge,
    paragraphs,
    role_of,
    verified,
)

Result = dict[str, Any]  # an item of a fetch's `results`, less its lease and fence

_LOOKS_FOR_LOGS, _SECONDS_BETWEEN_LOOKS = 20, 0.5
_LONGEST_NOTES = 60_000  # under the hub's limit, past which a verdict would be refused


class RunRules(NamedTuple):
    """These come from the worker's command line, so no task or branch can change them."""

    setup: str | None
    verify: str | None
    precheck: str | None
    timeout: float


class WorkerContext(NamedTuple):
    """What all of a worker's attempts share."""

    hub: Endpoint
    name: str
    command: Doer
    rules: RunRules
    checkout: WorkerCheckout
    secrets: Sequence[str]
    home: LaneHome
    stop: Stop
    guard: CheckoutGuard


class TaskRun:
    def __init__(self, context: WorkerContext, task: Answer, slot: Slot, files: RunFiles) -> None:
        self._context = context
        self._task = task
        self._slot = slot
        self._files = files
        self._role = role_of(task)
        self._stated: Answer = {}
        self._tenure: TenurePermit | None = None
        self.handover: Handover | None = None
        self._meter = RunMeter()
        self._shipper = LogShipper(slot.client, task, self._meter)
        self._transcript = Transcript(context.secrets, self._shipper.write)
        self.supervisor = Supervisor(
            task["task_id"], context.home, context.stop, self._transcript, context.rules.timeout
        )
        self._lease = LeasePermit(slot.client, task, self._progress, self._edited, self._meter.heed)
        self.supervisor.require(self._lease)
        self._tested: Exit | None = None

    def run(self) -> Result:
        try:
            verdict = self._verdict()
            if handover := self.handover:
                verdict = self.supervisor.renewing(lambda: handover.conclude(verdict))
        finally:  # last, since saving the work needs no hub. The result must wait for one anyway
            self._shipper.close(may_wait=lambda: not self._context.stop.requested)
        self._settle_tenure(verdict.outcome)
        result = self._progress() | verdict._asdict()
        if self.handover and verdict.outcome is RunOutcome.COMPLETED:
            found = self.handover.for_the_approver(self._tested)
            result["evidence"] = (result["evidence"] or {}) | found or None
        return result | {"notes": self._shareable(verdict.notes)}

    @property
    def saved_work(self) -> Result:
        return self.handover.evidence if self.handover else {}

    def _verdict(self) -> RunVerdict:
        try:
            return self._work()
        except Settled as early:
            return early.verdict
        except TimedOut as why:
            return self._cut_short(RunOutcome.FAILED, str(why))
        except OverBudget as why:
            return self._cut_short(RunOutcome.OVER_BUDGET, str(why))
        except (Lost, Interrupted, HubRefused, HubUnreachable) as why:
            words = f"Stopped. {str(why) or 'The worker is shutting down.'}"
            return self._cut_short(RunOutcome.RETURNED, words)
        except BadReport as why:
            # It may be a rejection, which another attempt would take to a second reviewer.
            outcome = RunOutcome.QUESTION if self._role == "review" else RunOutcome.FAILED
            return self._cut_short(outcome, f"{why}\n{result_file.raw_text(self._files.result)}")
        except TaskFault as why:  # another attempt would meet the same
            return RunVerdict(RunOutcome.FAILED, str(why), final=True)
        except CheckoutFault as why:
            if self._context.stop.requested:  # git was cut short, and the machine is not to blame
                return self._cut_short(RunOutcome.RETURNED, f"The worker is shutting down. {why}")
            notes = paragraphs(str(why), self._transcript.tail)
            return RunVerdict(RunOutcome.UNPREPARED, notes, condition="checkout")
        except (OSError, CannotInstall) as why:
            return RunVerdict(RunOutcome.UNPREPARED, str(why), condition="missing_command")

    def _cut_short(self, outcome: RunOutcome, why: str) -> RunVerdict:
        report = self._report_so_far()
        if report.outcome == "changes":  # a rejection stands, however its run ends
            outcome = RunOutcome.CHANGES
        return RunVerdict(outcome, paragraphs(why, report.notes, self._transcript.tail))

    def _work(self) -> RunVerdict:
        rules, setting = self._context.rules, self._prepare()
        handover, tenure = self.handover, self._tenure
        if rules.setup is not None:
            self._set_up(setting, rules.setup)
        if handover and handover.facts["conflicts"]:
            self.supervisor.renewing(handover.workspace.begin_merge)
        watch = FixWatch(tenure, self.supervisor, self._task["branch"]) if tenure else None
        with handover.checkpoints() if handover else nullcontext():
            said = self._context.command.run(setting)
        # Before --verify, so that what it checks is what is handed over, and its litter is not.
        found = self._findings(said, watch)
        verdict = judge(self._role, said, found._replace(was_blocked=self._files.blocked.exists()))
        if verdict.outcome is RunOutcome.COMPLETED and rules.verify is not None:
            verdict = verified(self._role, verdict, self._test(setting, rules.verify))
        # Only after any review, since it runs the change's code outside the agent's sandbox.
        is_next = handover is not None and handover.is_next_to_land
        if verdict.outcome is RunOutcome.COMPLETED and rules.precheck is not None and is_next:
            self._test(setting, rules.precheck)
        return verdict

    def _test(self, setting: RunSetting, line: str) -> Exit:
        if self.handover:
            self.supervisor.renewing(self.handover.return_to_the_work)
        self._transcript.say(f"$ {line}")
        self._tested = setting.shell(line)
        return self._tested

    def _findings(self, said: CommandEnding, watch: FixWatch | None) -> Findings:
        if handover := self.handover:
            found = self.supervisor.renewing(lambda: handover.save(said.report.branch))
            if watch and not found.has_work:
                return found._replace(has_work=watch.has_pull_request())
            return found
        if watch:
            return watch.findings(is_from_agent=said.is_from_agent)
        checkout = self._context.checkout
        if self._role != "integrate":
            return Findings()
        return self.supervisor.renewing(lambda: checkout.landing_of(self._task, self._slot.number))

    def _prepare(self) -> RunSetting:
        context, task = self._context, self._task
        self.supervisor.wait_for_permits()
        token = context.stop.outlasting_outages(lambda: credential_for(self._slot.client, task))
        hub, repo = context.hub._replace(token=token), task["repository"]
        if self._role == FIXER:  # it may run only while the red is this lease's
            repo = (task["metadata"] or {}).get("repo") or repo
            self._tenure = TenurePermit(QuickClient(hub), context.name, repo, awaited=True)
            self.supervisor.require(self._tenure)
            self.supervisor.wait_for_permits()
        variables = self._files.environment(hub, context.name, str(repo) if repo else None)
        folder, rescue = None, []
        context.guard.restore()
        may_edit = not (context.command.is_agent and self._role == "review")
        self.handover = context.checkout.handover_for(
            task, self._slot.number, self._lease.is_held, may_edit=may_edit
        )
        if self.handover:
            top = self.supervisor.renewing(self.handover.prepare)
            folder = context.checkout.folder_in(top)
            variables = self.handover.workspace.environment(environment.moved_to(top, variables))
            variables["PWD"] = str(folder)
            rescue = self.handover.rescue
        if self._role == FIXER:
            self._await_logs()
        self._files.write(self._brief())
        variables |= environment.of_task(self._brief())
        return RunSetting(
            self._brief(),
            self.supervisor,
            self._meter,
            self._files,
            variables,
            folder,
            self._report,
            rescue,
        )

    def _await_logs(self) -> None:
        """The red is already ours. A prompt is read once, so it is worth a moment to complete."""
        for _ in range(_LOOKS_FOR_LOGS):
            self.supervisor.renew_soon()
            self.supervisor.wait_for_permits()
            if not (self._task["metadata"] or {}).get("awaits_logs"):
                return
            self._context.stop.sleep(_SECONDS_BETWEEN_LOOKS)

    def _set_up(self, setting: RunSetting, line: str) -> None:
        if self.handover:
            self.handover.workspace.begin_setup()
        try:
            done = setting.shell(line)
        finally:
            if self.handover:
                self.supervisor.renewing(self.handover.workspace.disregard_setup)
        if done.code != 0:
            raise Settled(failed_setup(done, has_work=bool(self.saved_work)))
        self._context.guard.restore()

    def _brief(self) -> Answer:
        return self._task | (self.handover.facts if self.handover else {})

    def _edited(self, task: Answer) -> None:
        self._task = task
        self._files.write(self._brief())
        log(task["task_id"], "edited, so ONELANE_TASK_FILE has been rewritten")

    def _report(self) -> RunReport:
        ask = self._context.stop.outlasting_outages
        self._stated = ask(lambda: stated_by(self._slot.client, self._task))
        return result_file.read(self._files.result, self._stated)

    def _report_so_far(self) -> RunReport:
        return result_file.read_so_far(self._files.result, self._stated)

    def _progress(self) -> Result:
        """Each renewal carries this, so that it outlives a worker that is killed."""
        report = self._report_so_far()
        pr = report.pr or self._meter.pr
        said = {"branch": report.branch, "pr": pr, "evidence": report.evidence}
        # With a worktree, the wrapper knows better than the command where the work is.
        said["commit"] = None if self.handover else report.commit
        notes = report.notes and self._shareable(report.notes)
        known = self._meter.readings() | self.saved_work
        return {**self._transcript.scrubbed(said), "notes": notes, **known}

    def _shareable(self, notes: str) -> str:
        clean: str = self._transcript.scrubbed(notes.replace("\0", ""))
        clean = clean.encode(errors="replace").decode()  # git may name a file that is not UTF-8
        half = _LONGEST_NOTES // 2
        return clean if len(clean) <= _LONGEST_NOTES else f"{clean[:half]}\n…\n{clean[-half:]}"

    def _settle_tenure(self, outcome: RunOutcome) -> None:
        # The hub settles the tenure of a task that it made itself, by how the lease ends.
        if self._tenure is None or self._tenure.verdict != "yours" or self._task["fixes"]:
            return
        left = self._progress()
        try:
            news = claim.settle(
                self._tenure, RunReport(pr=left["pr"], branch=left["branch"]), outcome
            )
        except (HubRefused, HubUnreachable) as error:
            news = str(error)
        log(self._task["task_id"], news)

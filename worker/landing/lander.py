"""The lander's loop: it gives the changes that it holds to the mode that lands each."""

from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

from onelane.worker.client.endpoint import Endpoint
from onelane.worker.git import queries
from onelane.worker.git.faults import CheckoutFault
from onelane.worker.git.source import SourceCheckout
from onelane.worker.landing.change import Change, Conclusion
from onelane.worker.landing.held import HeldLeases
from onelane.worker.landing.mode import Mode, Progress
from onelane.worker.landing.prerequisites import PrerequisiteGate
from onelane.worker.landing.pushing.pusher import Pusher
from onelane.worker.landing.pushing.verifier import Verifier, VerifyRules
from onelane.worker.runner import environment
from onelane.worker.runner.home import CannotWork, LaneHome
from onelane.worker.runner.output import log
from onelane.worker.runner.supervisor import Stop
from onelane.worker.runner.verdict import RunOutcome

_TICK_SECONDS = 0.2
_RED = "Waits for main to be green."


class LandOptions(NamedTuple):
    name: str
    rules: VerifyRules
    repo: str | None  # as owner/name
    projects: str


def land(hub: Endpoint, options: LandOptions) -> int:
    """Raises `CannotWork`, `HubRefused` or `HubUnreachable` if it cannot join."""
    with LaneHome.taken(hub.url, options.name) as home, Stop.on_signals() as stop:
        try:
            source = SourceCheckout.around(Path.cwd(), "onelane land")
            repo = options.repo or _hosted_as(source)
            held = HeldLeases(hub, options.name, repo, options.projects, stop)
            verifier = Verifier(source, home, options.rules, environment.secrets(hub.token), held)
            pusher = Pusher(source, held, verifier)
        except CheckoutFault as why:
            raise CannotWork(str(why)) from None
        with held.joined():
            _Lander(held, stop, pusher).run()
        return held.exit_code


def _hosted_as(source: SourceCheckout) -> str | None:
    """A path on this machine says nothing of what the repository is called."""
    url = source.git.ask("config", "remote.origin.url") or ""
    is_hosted = ":" in url.partition("/")[0] and not url.startswith("file:")
    return queries.repository(source.folder) if is_hosted else None


class _Lander:
    def __init__(self, held: HeldLeases, stop: Stop, pusher: Pusher) -> None:
        self._held = held
        self._stop = stop
        self._pusher = pusher
        self._gate = PrerequisiteGate(held)
        self._modes: dict[str | None, Mode] = {}  # by target
        self._closing = ExitStack()

    def run(self) -> None:
        held = self._held
        with self._closing:
            self._mode(None)
            while not (self._stop.requested or held.is_drained):
                held.news.clear()
                self._advance()
                held.news.wait(_TICK_SECONDS)
            log(held.name, "drained, and leaving" if held.is_drained else "stopping")

    def _mode_for(self, target: str | None) -> Mode:
        log(self._held.name, self._pusher.describe(target))
        return self._pusher

    def _mode(self, target: str | None) -> Mode:
        if target not in self._modes:
            mode = self._mode_for(target)
            if mode not in self._modes.values():
                self._closing.enter_context(closing(mode))
            self._modes[target] = mode
        return self._modes[target]

    def _advance(self) -> None:
        held = self._held
        for change in held.changes() if held.is_red else ():
            if not change.is_fix:
                held.conclude(change, Conclusion(RunOutcome.BLOCKED, _RED))
        shares: dict[Mode, list[Change]] = {mode: [] for mode in self._modes.values()}
        for change in self._gate.cleared(held.changes()):
            shares.setdefault(self._mode(change.target), []).append(change)
        reports = [mode.advance(changes) for mode, changes in shares.items()]
        queue = [id for it in reports for id in it.queue]
        held.show(Progress(queue, [run for it in reports for run in it.verifying]))

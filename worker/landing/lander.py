"""The lander's loop: it gives the changes that it holds to the mode that lands them."""

from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from onelane.worker.client.endpoint import Endpoint
from onelane.worker.git.clone import SlotClone
from onelane.worker.git.faults import CheckoutFault
from onelane.worker.git.source import SourceCheckout
from onelane.worker.landing import hosting
from onelane.worker.landing.change import Conclusion
from onelane.worker.landing.held import HeldLeases
from onelane.worker.landing.hosting import ModeOptions
from onelane.worker.landing.mode import Mode
from onelane.worker.landing.prerequisites import PrerequisiteGate
from onelane.worker.landing.pushing.pusher import Pusher
from onelane.worker.landing.pushing.verifier import Verifier, VerifyRules
from onelane.worker.landing.reverting import Reverter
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
    offer: Mapping[str, object]  # the rest of a heartbeat
    mode: ModeOptions


def land(hub: Endpoint, options: LandOptions) -> int:
    """Raises `CannotWork`, `HubRefused` or `HubUnreachable` if it cannot join."""
    with LaneHome.taken(hub.url, options.name) as home, Stop.on_signals() as stop:
        try:
            source = SourceCheckout.around(Path.cwd(), "onelane land")
            repo = options.repo or hosting.hosted_as(source)
            held = HeldLeases(hub, options.name, repo, options.offer, stop)
            secrets = environment.secrets(hub.token)
            origin = hosting.locate(source, repo, options.mode)
            verifier = Verifier(source, home, options.rules, secrets, held)
            mode: Mode
            mode = pusher = Pusher(source, held, verifier)
            if isinstance(origin, str):
                log(held.name, pusher.describe(pusher.default, origin))
            else:
                from onelane.worker.landing.pulls.router import GitHubLanding  # it loads aiohttp

                (clone := SlotClone(source, verifier.folder / "pulls")).reset(source.habits())
                mode = GitHubLanding(origin, options.mode, pusher, held, clone, secrets)
        except CheckoutFault as why:
            raise CannotWork(str(why)) from None
        reverter = Reverter(source, verifier.folder / "reverts", held)
        held.finish = reverter.finish
        with held.joined():
            _Lander(held, stop, mode, reverter).run()
        return held.exit_code


class _Lander:
    def __init__(self, held: HeldLeases, stop: Stop, mode: Mode, reverter: Reverter) -> None:
        self._reverter = reverter
        self._held = held
        self._stop = stop
        self._mode = mode
        self._gate = PrerequisiteGate(held)

    def run(self) -> None:
        held = self._held
        with closing(self._mode):
            while not (self._stop.requested or held.is_drained):
                held.news.clear()
                self._advance()
                held.news.wait(_TICK_SECONDS)
            log(held.name, "drained, and leaving" if held.is_drained else "stopping")

    def _advance(self) -> None:
        held = self._held
        for change in held.stopped_by_red():
            held.conclude(change, Conclusion(RunOutcome.BLOCKED, _RED))
        changes = list(self._reverter.prepared(held.changes()))
        held.show(self._mode.advance(self._gate.cleared(changes)))

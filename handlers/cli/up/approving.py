"""Asking a person before each landing. They may as well answer in another terminal, or in Slack."""

from onelane.handlers.cli.up.checkout import UserCheckout
from onelane.handlers.cli.up.follower import LandingRequest
from onelane.handlers.cli.up.screen import Screen, Tone
from onelane.worker.client.hub import HubClient, HubRefused, HubUnreachable
from onelane.worker.git.faults import CheckoutFault

_LAND_IT = "Land {} “{}”? [y]es, [n]o, [d]iff, or [l]ater: "
_WHY_NOT = "What should change? "


class Approver:
    def __init__(self, client: HubClient, checkout: UserCheckout, screen: Screen) -> None:
        self._client = client
        self._checkout = checkout
        self._screen = screen
        self._queue: dict[str, LandingRequest] = {}  # by chain
        self._asking: LandingRequest | None = None
        self._wants_a_reason = False

    def add(self, request: LandingRequest) -> None:
        if request not in (self._asking, self._queue.get(request.chain_id)):
            self.drop(request.chain_id)
            self._queue[request.chain_id] = request

    def drop(self, chain_id: str) -> None:
        self._queue.pop(chain_id, None)
        if self._asking and self._asking.chain_id == chain_id:
            self._finish()

    def attend(self) -> None:
        """It never waits for the person."""
        while self._queue and self._asking is None:
            request = self._queue.pop(next(iter(self._queue)))
            if self._screen.can_ask:
                self._screen.news(request.description, Tone.FOR_YOU)
                self._ask(request)
            else:
                self._screen.news(f"{request.description}\n{_commands(request)}", Tone.FOR_YOU)
        if (asking := self._asking) and self._screen.can_ask:
            try:
                if (typed := self._screen.answer(0)) is not None:
                    self._hear(asking, typed)
            except EOFError:
                self._put_off(asking)
            except (HubRefused, CheckoutFault) as why:
                self._screen.news(str(why), Tone.BAD)
                self._put_off(asking)
            except HubUnreachable as why:
                self._screen.news(str(why), Tone.BAD)
                self._ask(asking)

    def _ask(self, request: LandingRequest, *, for_a_reason: bool = False) -> None:
        self._asking, self._wants_a_reason = request, for_a_reason
        land_it = _LAND_IT.format(request.chain_id[:6], request.title)
        self._screen.ask(_WHY_NOT if for_a_reason else land_it)

    def _hear(self, request: LandingRequest, typed: str) -> None:
        word = typed.lower()
        if self._wants_a_reason and typed:
            self._client.call("task changes", id=request.chain_id, notes=typed)
            self._finish()
        elif self._wants_a_reason or word in ("l", "later"):
            self._put_off(request)
        elif word in ("y", "yes"):
            self._client.call("task approve", ids=[request.task_id], commit=request.commit)
            self._finish()
        else:
            if word in ("d", "diff") and request.base and request.commit:
                self._screen.say(self._checkout.diff(request.base, request.commit))
            self._ask(request, for_a_reason=word in ("n", "no"))

    def _put_off(self, request: LandingRequest) -> None:
        self._finish()
        self._screen.news(f"{request.chain_id} waits.\n{_commands(request)}")

    def _finish(self) -> None:
        self._asking = None
        self._screen.ask(None)


def _commands(request: LandingRequest) -> str:
    commit = f" --commit {request.commit[:12]}" if request.commit else ""
    return (
        f"To land it:      onelane task approve {request.task_id}{commit}\n"
        f"To send it back: onelane task changes {request.chain_id} 'WHAT TO CHANGE'"
    )

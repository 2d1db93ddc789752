"""From a checkout to a running pipeline, and back."""

import re
import shlex
from contextlib import suppress
from pathlib import Path
from queue import Empty
from typing import NamedTuple

from onelane.bot.core.text import count
from onelane.common import remembered
from onelane.common.api import RED_MAIN
from onelane.common.environment import data_folder
from onelane.common.exit_codes import Outcome
from onelane.common.program import ONELANE
from onelane.handlers.cli import agent_options
from onelane.handlers.cli.landing import github_access
from onelane.handlers.cli.up import hubs, projects, usual_tests, wording
from onelane.handlers.cli.up.approving import Approver
from onelane.handlers.cli.up.checkout import UserCheckout
from onelane.handlers.cli.up.children import Children, Part, sole_pipeline
from onelane.handlers.cli.up.faults import CannotRun
from onelane.handlers.cli.up.follower import Decided, LandingRequest, News, NewsFollower
from onelane.handlers.cli.up.screen import Screen, Tone
from onelane.handlers.cli.up.usual_tests import VerifyLines
from onelane.handlers.cli.up.wording import NewsLine
from onelane.worker.client.hub import Answer, HubClient
from onelane.worker.git.faults import CheckoutFault
from onelane.worker.guard.hooks.calls import CannotInstall
from onelane.worker.guard.hooks.git import GitHook
from onelane.worker.landing import hosting
from onelane.worker.runner.command import CommandChoice
from onelane.worker.runner.home import CannotWork
from onelane.worker.runner.supervisor import Interrupted, Stop

_TICK_SECONDS = 0.1
_ROLES = ("author", "reviewer", "lander")


class UpOptions(NamedTuple):
    command: CommandChoice
    verify: str | None
    setup: str | None
    slots: int
    unattended: bool
    timeout: float
    mode: str


def run(options: UpOptions) -> int:
    screen = Screen()
    try:
        checkout = UserCheckout(Path.cwd())
        # These refuse now what a worker or the lander would refuse once started.
        options.command.ready()
        choice = hosting.ModeOptions(options.mode, patience=0, read_access=github_access)
        hosting.locate(checkout.source, checkout.repository, choice)
        with sole_pipeline(checkout.source.git_folder / remembered.FOLDER, screen) as lock:
            tests = _agree_on_tests(options, checkout, screen)
            is_guarded = GitHook(Path.cwd()).check().is_installed and not remembered.recall("guard")
            hubs.choose_data_folder(checkout.origin_id, is_guarded=is_guarded)
            children = Children(data_folder() / "logs" / checkout.id, lock, screen)
            with Stop.on_signals() as stop:
                _Pipeline(options, tests, checkout, children, screen, stop).run()
    except (CannotWork, CheckoutFault, OSError) as error:
        raise CannotRun(str(error)) from None
    return Outcome.OK


def _agree_on_tests(options: UpOptions, checkout: UserCheckout, screen: Screen) -> VerifyLines:
    if options.verify:
        tests = VerifyLines(options.verify, options.setup)
    else:
        last = remembered.recall("verify")
        usual = VerifyLines(last, remembered.recall("setup")) if last else None
        usual = usual or usual_tests.propose(checkout.source.folder)
        if usual and options.setup is not None:
            usual = usual._replace(setup=options.setup)
        tests = _confirmed(usual, options.setup, screen)
    remembered.keep("verify", tests.verify)
    remembered.keep("setup", tests.setup)
    return tests


def _confirmed(usual: VerifyLines | None, setup: str | None, screen: Screen) -> VerifyLines:
    if not screen.can_ask:
        verify, setup = usual or VerifyLines("make test")
        words = shlex.join(["--verify", verify, *(["--setup", setup] if setup else [])])
        raise CannotRun(
            "Say what a change must pass before it lands, since there is no terminal to ask at. "
            f"{'This repository seems to need' if usual else 'For example'}: {words}"
        )
    screen.say("A change lands only if it passes the tests, which are run in a fresh worktree.")
    if usual:
        screen.say(f"  --verify {shlex.quote(usual.verify)}")
        if usual.setup:
            screen.say(f"  --setup {shlex.quote(usual.setup)}")
    question = "Use that? [Y]es, [n]o, or type another command: "
    with suppress(EOFError):
        while True:
            screen.ask(question if usual else "Which command runs them? ")
            typed = screen.answer(None) or ""
            if typed.lower() not in ("", "y", "yes", "n", "no"):
                return VerifyLines(typed, setup)
            if usual is None:
                break
            if not typed.lower().startswith("n"):
                return usual
            usual = None
    raise CannotRun("Nothing was started. Give the test command with --verify.")


class _Pipeline:
    def __init__(
        self,
        options: UpOptions,
        tests: VerifyLines,
        checkout: UserCheckout,
        children: Children,
        screen: Screen,
        stop: Stop,
    ) -> None:
        self._options = options
        self._tests = tests
        self._checkout = checkout
        self._children = children
        self._screen = screen
        self._stop = stop
        self._hub = hubs.HubKeeper(children, screen, stop)
        self._names = {role: f"{role}-{checkout.id}" for role in _ROLES}
        self._workers: dict[str, Part] = {}

    def run(self) -> None:
        screen, follower = self._screen, None
        try:
            screen.summarise("Starting...")
            client = self._hub.connect()
            hubs.note_the_choice(self._checkout.origin_id)
            project = self._set_up_project(client)
            follower = NewsFollower(HubClient(client.endpoint), project, self._checkout)
            self._install_the_guard()
            self._start_workers(project)
            self._wait_for_workers(client)
            self._introduce(client, project)
            self._watch(follower, Approver(client, self._checkout, screen))
        except Interrupted:
            pass
        finally:
            self._stop.request()
            screen.ask(None)
            screen.summarise("Saving the work in progress. Ctrl-C again does not wait.")
            self._children.stop()
            screen.summarise("")
        screen.say("Stopped. Tasks and their work are kept, and `onelane up` carries on with them.")
        if follower and follower.landed:
            screen.say(f"{count(follower.landed, 'change')} landed. `git pull` brings that here.")

    def _set_up_project(self, client: HubClient) -> Answer:
        checkout, names = self._checkout, self._names.values()
        who = projects.Applicant(checkout.origin_id, checkout.repository, names, self._hub.is_ours)
        return projects.set_up(client, who, unattended=self._options.unattended)

    def _install_the_guard(self) -> None:
        """Only for as long as this runs: with no hub, it would refuse every push to main."""
        hook = GitHook(Path.cwd())
        if not hook.check().is_installed:
            try:
                hook.validate()
                remembered.keep("guard", "installed")
                hook.install([f"--branch={self._checkout.branch}"])
            except CannotInstall as why:
                words = f"The guard is off, so a push by hand is not held while main is red. {why}"
                self._screen.say(words, Tone.FOR_YOU)
        if remembered.recall("guard"):
            removal = *ONELANE, "hooks", "remove", "--only", "git"
            mark = str(remembered.path_of("guard"))
            script = 'mark=$1; shift; [ ! -e "$mark" ] || "$@"; rm -f "$mark"'
            self._children.at_the_end(script, mark, *removal)

    def _start_workers(self, project: Answer) -> None:
        options, name = self._options, project["name"]
        common = [f"--slots={options.slots}", f"--timeout={options.timeout}"]
        common += [f"--setup={self._tests.setup}"] if self._tests.setup else []
        working = ["work", "--worktree", f"--only-projects={name}", *common]
        # Unattended, nobody would read the result, and the lander verifies in any case.
        working += [] if options.unattended else [f"--precheck={self._tests.verify}"]
        landing = ["land", f"--verify={self._tests.verify}", f"--projects={name}", *common]
        landing += [f"--mode={options.mode}"]
        landing += [f"--repo={project['repository']}"] if project["repository"] else []
        doing = agent_options.as_arguments(options.command)
        commands = {
            "author": [*working, "--stages=author", f"--can={RED_MAIN}", *doing],
            "reviewer": [*working, "--stages=review", *doing],
            "lander": landing,
        }
        for role, (verb, *rest) in commands.items():
            arguments = [verb, f"--name={self._names[role]}", *rest]
            self._workers[role] = self._children.start_worker(role, arguments, name)

    def _wait_for_workers(self, client: HubClient) -> None:
        for name in self._names.values():
            while not client.call("task mine", agent=name, limit=1)["has_joined"]:
                self._children.revive()
                self._stop.sleep(_TICK_SECONDS)
                if self._stop.requested:
                    raise Interrupted

    def _introduce(self, client: HubClient, project: Answer) -> None:
        checkout, options, command = self._checkout, self._options, self._options.command
        whose = "started for this run" if self._hub.is_ours else "already running, and left so"
        asking = "without asking" if options.unattended else "once a person approves"
        facts = {
            "Hub": f"{client.endpoint.url} ({whose})",
            "Project": f"{project['name']}: {', '.join(project['stages'])}",
            "Agent" if command.adapter else "Command": (
                f"{shlex.join(command.words)} ({options.slots} at once for each stage)"
            ),
            "Setup": self._tests.setup,
            "Verify": self._tests.verify,
            "Lands": f"on {project['branch'] or checkout.branch} of origin, {asking}",
            "Page": "`onelane open` shows the fleet in your browser",
            "Logs": self._children.logs,
        }
        self._screen.say("\n".join(f"{name:<9}{it}" for name, it in facts.items() if it))
        if command.advice:
            self._screen.say(command.advice, Tone.FOR_YOU)
        if not project["active"]:
            resume = f"`onelane project resume {project['name']}`"
            self._screen.say(f"The project is paused. {resume} lets it work.", Tone.FOR_YOU)
        if left_out := checkout.left_out():
            self._screen.say(f"Work starts from origin, so it will not have {left_out}.")
        self._screen.say(
            "\nOnelane is up. Your checkout is left as it is: `git pull` gets what lands.\n"
            'In another terminal here: onelane task add "Fix the login test"\n',
            Tone.GOOD,
        )

    def _watch(self, follower: NewsFollower, approver: Approver) -> None:
        follower.start(self._stop)
        while not self._stop.requested:
            for logged in self._workers["lander"].new_lines():
                if line := wording.from_the_landers_log(logged, self._names["lander"]):
                    self._show(line, approver)
            self._children.revive()
            self._hub.take_over_if_left()
            with suppress(Empty):
                self._show(follower.news.get(timeout=_TICK_SECONDS), approver)
            if follower.news.empty():  # or it could ask about what has since been decided
                approver.attend()
            self._screen.summarise(follower.summary)

    def _show(self, news: News, approver: Approver) -> None:
        match news:
            case NewsLine(text, tone, at):
                for role, name in self._names.items():  # but not in a command to be typed
                    text = re.sub(rf"\b(by|to|says|held:) {name}", rf"\1 the {role}", text)
                self._screen.news(text, tone, at)
            case LandingRequest():
                approver.add(news)
            case Decided(chain_id):
                approver.drop(chain_id)
            case _ if not self._stop.requested:
                raise news

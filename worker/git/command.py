"""Running git so that no setting, hook, prompt or locale changes what it does or says."""

import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from onelane.common.redaction import redacted
from onelane.worker.git.faults import CheckoutFault

Patience = Callable[[], float]  # how many seconds a call to origin may take, as things now stand

_TIMEOUT_SECONDS = 900
_POLL_SECONDS = 0.5
# A checkout may fetch too, in a partial clone or from Git LFS.
_NEED_ORIGIN = {"fetch", "push", "ls-remote", "lfs", "submodule", "checkout"}
_COMPLAINT_CHARACTERS = 1_000

# Each of these would point git at another repository, or at a part of one.
_REDIRECTIONS = frozenset(
    f"GIT_{name}"
    for name in (
        *("DIR", "WORK_TREE", "COMMON_DIR", "INDEX_FILE", "PREFIX", "NAMESPACE", "CONFIG"),
        *("OBJECT_DIRECTORY", "ALTERNATE_OBJECT_DIRECTORIES", "QUARANTINE_PATH"),
        *("SHALLOW_FILE", "GRAFT_FILE", "IMPLICIT_WORK_TREE"),
    )
)
_VARIABLES = {
    "LC_ALL": "C",
    "GIT_TERMINAL_PROMPT": "0",
    "GCM_INTERACTIVE": "never",
    "SSH_ASKPASS_REQUIRE": "never",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_DEFAULT_REF_FORMAT": "files",
    **{f"GIT_{it}_PATHSPECS": "0" for it in ("LITERAL", "GLOB", "NOGLOB", "ICASE")},
}
_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=false",
    "core.ignoreStat=false",
    "core.quotePath=false",
    "core.safecrlf=false",
    "core.splitIndex=false",
    "color.ui=false",
    "gc.autoDetach=false",
    "http.lowSpeedLimit=1",
    "http.lowSpeedTime=60",
    "i18n.commitEncoding=UTF-8",
    "i18n.logOutputEncoding=UTF-8",
    "log.showSignature=false",
    "maintenance.auto=false",
    "submodule.recurse=false",
)
_OPTIONS = [word for setting in _SETTINGS for word in ("-c", setting)]


class GitFailed(CheckoutFault):
    pass


class GitExit(NamedTuple):
    code: int
    out: str
    err: str


def without_redirections(environment: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in environment.items() if name not in _REDIRECTIONS}


def terminated(items: Iterable[str]) -> str:
    """As input for `-z`."""
    return "".join(f"{item}\0" for item in items)


def full_patience() -> float:
    return _TIMEOUT_SECONDS


@dataclass(frozen=True)
class Git:
    folder: Path
    variables: Mapping[str, str] = field(default_factory=dict)
    patience: Patience = full_patience

    def __call__(self, *arguments: str, stdin: str = "") -> str:
        done = self.run(*arguments, stdin=stdin)
        if done.code != 0:
            raise self.failure(_verb(arguments), done)
        return done.out.removesuffix("\n")

    def lines(self, *arguments: str, stdin: str = "") -> list[str]:
        return list(filter(None, self(*arguments, stdin=stdin).split("\n")))

    def fields(self, verb: str, *arguments: str) -> list[str]:
        return self(verb, "-z", *arguments).split("\0")[:-1]

    def ask(self, *arguments: str, stdin: str = "") -> str | None:
        """For questions to which exit code 1 means no."""
        done = self.run(*arguments, stdin=stdin)
        if done.code not in (0, 1):
            raise self.failure(_verb(arguments), done)
        return None if done.code else done.out.removesuffix("\n")

    def commit_at(self, name: str) -> str | None:
        return self.ask("rev-parse", "--quiet", "--verify", f"{name}^{{commit}}")

    def refs(self, *under: str) -> dict[str, str]:
        listed = self.lines("for-each-ref", "--format=%(refname) %(objectname) %(symref)", *under)
        return {name: it for name, it, link in (line.split(" ") for line in listed) if not link}

    def set_refs(self, refs: Mapping[str, str | None]) -> None:
        """None deletes. Deletions go first, since `a` cannot exist beside `a/b`."""
        deletions = "".join(f"delete {name}\n" for name, it in refs.items() if it is None)
        updates = "".join(f"update {name} {it}\n" for name, it in refs.items() if it)
        for script in filter(None, (deletions, updates)):
            self("update-ref", "--no-deref", "--stdin", stdin=script)

    def path_of(self, name: str) -> Path:
        """Where a file of the repository's own, such as `index`, is."""
        return self.folder / self("rev-parse", "--git-path", name)

    def using(self, variables: Mapping[str, str]) -> "Git":
        return replace(self, variables={**self.variables, **variables})

    def inside(self, path: str) -> "Git":
        return replace(self, folder=self.folder / path)

    def run(self, *arguments: str, stdin: str = "") -> GitExit:
        try:
            process = subprocess.Popen(
                ["git", *_OPTIONS, *arguments],
                cwd=self.folder,
                env={**without_redirections(os.environ), **_VARIABLES, **self.variables},
                stdin=subprocess.PIPE if stdin else subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,  # with no terminal, ssh cannot wait for a passphrase
            )
        except OSError as error:
            raise CheckoutFault(f"git cannot be run in {self.folder}: {error}") from None
        with process:
            out, err = self._output_of(process, _verb(arguments), os.fsencode(stdin))
        return GitExit(process.returncode, os.fsdecode(out), err.decode(errors="replace"))

    def _output_of(
        self, process: subprocess.Popen[bytes], verb: str, stdin: bytes
    ) -> tuple[bytes, bytes]:
        began = time.monotonic()
        is_polled = verb in _NEED_ORIGIN and not stdin  # input cannot be sent in two turns
        while True:
            try:
                return process.communicate(stdin, _POLL_SECONDS if is_polled else _TIMEOUT_SECONDS)
            except subprocess.TimeoutExpired:
                if (waited := time.monotonic() - began) >= min(self.patience(), _TIMEOUT_SECONDS):
                    os.killpg(process.pid, signal.SIGKILL)
                    raise CheckoutFault(f"git {verb} was stopped after {waited:.0f} s.") from None

    @staticmethod
    def failure(verb: str, done: GitExit) -> GitFailed:
        complaint = redacted(done.err.strip())[-_COMPLAINT_CHARACTERS:]
        return GitFailed(f"git {verb} failed: {complaint or f'exit code {done.code}'}")


def _verb(arguments: Iterable[str]) -> str:
    return next(word for word in arguments if word != "-c" and "=" not in word)

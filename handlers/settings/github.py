"""The settings of watching GitHub: one repository from the environment, or several from a file."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PrivateAttr,
    SecretStr,
    ValidationError,
    model_validator,
)
from pydantic_settings import NoDecode

from onelane.bot.github.state.rows import DEFAULT_CONTEXT, Rules
from onelane.bot.github.state.signals import CiSignal, CiSignals
from onelane.common.github.app import AppKey
from onelane.handlers.settings.base import FromEnvironment, Positive

_CONFIG = Path("onelane.toml")
_REPOSITORY = re.compile(r"(?:https?://[^/]+/|git@[^:]+:)?([\w-]+/[\w.-]+?)(?:\.git)?/?", re.ASCII)


def _repository(name: str) -> str:
    if not (match := _REPOSITORY.fullmatch(name)) or match[1].endswith(("/.", "/..")):
        raise ValueError(f"{name} is not owner/name")
    return match[1].lower()


def _split(raw: object) -> object:
    """Commas inside brackets are a matrix job's: `ci.yml:test (linux, 3.12)`."""
    if not isinstance(raw, str):
        return raw
    return [item.strip() for item in re.split(r",(?![^(]*\))", raw) if item.strip()]


def _check_signals(spellings: tuple[str, ...]) -> tuple[str, ...]:
    _signals(spellings)
    return spellings


def _signals(spellings: tuple[str, ...]) -> tuple[CiSignal, ...]:
    if [it.lower() for it in spellings] == ["none"]:
        return ()
    return tuple(map(CiSignal.parse, spellings)) or CiSignals().listed


def _check_logins(pairs: tuple[str, ...]) -> tuple[str, ...]:
    for pair in pairs:
        if not re.fullmatch(r"[^=]+=\s*@?[\w\[\]-]+", pair):
            raise ValueError(f"{pair} is not SEAT=LOGIN")
    return pairs


def _check_token(token: SecretStr) -> SecretStr:
    if not re.fullmatch(r"[!-~]+", token.get_secret_value()):
        raise ValueError("it has a space or some other character that no token has")
    return token


def _read_key(key: SecretStr) -> SecretStr:
    from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
    from cryptography.hazmat.primitives.serialization import load_pem_private_key

    pem = key.get_secret_value().replace("\\n", "\n")
    try:
        if "-----BEGIN" not in pem:
            pem = Path(pem).expanduser().read_text(encoding="utf-8-sig")
        is_usable = isinstance(load_pem_private_key(pem.encode(), None), RSAPrivateKey)
    except (OSError, ValueError, TypeError):
        is_usable = False
    if not is_usable:
        raise ValueError("it is neither an RSA private key nor a readable file that holds one")
    return SecretStr(pem)


RepositoryName = Annotated[str, AfterValidator(_repository)]
Names = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split)]
SignalNames = Annotated[Names, AfterValidator(_check_signals)]
SeatLogins = Annotated[Names, AfterValidator(_check_logins)]


class Watched(BaseModel):
    """One `[[repository]]` table of onelane.toml."""

    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)

    name: RepositoryName
    channel: str | None = None  # None is SLACK_BRIDGE_CHANNEL
    branch: str | None = None
    projects: Names = ()
    signals: SignalNames = ()
    count_manual_runs: bool = False
    rerun_failed: bool | None = None  # None is ONELANE_RERUN_FAILED
    seat_logins: SeatLogins = ()


class _Config(BaseModel):
    model_config = ConfigDict(extra="forbid")

    repository: list[Watched] = []


class GitHubAccessSettings(FromEnvironment):
    """What a lander reads too."""

    onelane_poll_seconds: Positive = 30.0
    """How often GitHub is read."""
    onelane_gate_context: Annotated[str, Field(min_length=1, max_length=255)] = DEFAULT_CONTEXT
    """The name of the commit status that holds merges."""
    onelane_gate_write_seconds: Annotated[float, Field(ge=0, le=60)] = 1.0
    """The pause between writes to GitHub, which asks for a second."""
    github_api_url: Annotated[str, Field(pattern=r"^https?://\S+$")] = "https://api.github.com"
    """GitHub's base URL. Enterprise Server's is https://HOST/api/v3."""
    github_token: Annotated[SecretStr, AfterValidator(_check_token)] | None = None
    """A token that can read contents, pull requests and Actions, and write commit statuses."""
    github_app_id: str | None = None
    """The id of a GitHub App, which is used instead of a token."""
    github_app_private_key: Annotated[SecretStr, AfterValidator(_read_key)] | None = None
    """The App's private key, or the path of its .pem file."""

    @property
    def github_credential(self) -> str | AppKey | None:
        if self.github_app_id and self.github_app_private_key:
            return AppKey(self.github_app_id, self.github_app_private_key.get_secret_value())
        return self.github_token.get_secret_value() if self.github_token else None

    @model_validator(mode="after")
    def _require_a_whole_app(self) -> Self:
        if (self.github_app_id is None) != (self.github_app_private_key is None):
            raise ValueError("Set both GITHUB_APP_ID and GITHUB_APP_PRIVATE_KEY, or neither.")
        return self


class GitHubSettings(GitHubAccessSettings):
    onelane_repo: RepositoryName | None = None
    """The repository to watch, as owner/name."""
    onelane_branch: str | None = None
    """The branch to watch, if not the repository's default."""
    onelane_signals: SignalNames = ()
    """What counts, if not all workflows: ci.yml, ci.yml:JOB, check:APP/NAME, status:NAME, none."""
    onelane_count_manual_runs: bool = False
    """Whether a workflow that was started by hand counts too."""
    onelane_rerun_failed: bool = True
    """Whether a red's failed jobs are run once more, in case of a flake. Needs Actions: write."""
    onelane_seat_logins: SeatLogins = ()
    """Who opens other seats' fixes on GitHub: SEAT=LOGIN pairs, comma-separated."""
    onelane_issue_label: Annotated[str, Field(max_length=50)] | None = None
    """Open GitHub issues with this label become tasks. Needs Issues: write."""
    onelane_issues_need_stages: bool = False
    """Whether issues wait until their project has stages. `onelane up` turns this on."""
    onelane_config: Path | None = None
    """A TOML file that lists several repositories. By default, onelane.toml if there is one."""
    onelane_verdict_minutes: Positive = 60.0
    """How long the branch's head may go without a CI verdict before an alarm."""

    _watched: tuple[Watched, ...] = PrivateAttr(())

    @property
    def watched(self) -> tuple[Watched, ...]:
        return self._watched

    def rules_for(self, watched: Watched) -> Rules:
        pairs = (pair.lower().partition("=") for pair in watched.seat_logins)
        # Among several repositories, a task's project is what tells its worker which one it is in.
        projects = watched.projects or ((watched.name,) if len(self.watched) > 1 else ())
        return Rules(
            branch=watched.branch,
            signals=CiSignals(_signals(watched.signals), watched.count_manual_runs),
            context=self.onelane_gate_context,
            projects=tuple(project.lower() for project in projects),
            seat_logins=tuple((seat.strip(), login.strip(" @")) for seat, _, login in pairs),
            verdict_seconds=self.onelane_verdict_minutes * 60,
            rerun_failed=self.onelane_rerun_failed
            if watched.rerun_failed is None
            else watched.rerun_failed,
        )

    @model_validator(mode="after")
    def _gather_repositories(self) -> Self:
        path = self.onelane_config or _CONFIG
        watched = _read_config(path) if self.onelane_config or path.exists() else []
        if watched and self.github_credential is None:
            raise ValueError(f"{path} lists repositories, so set GITHUB_TOKEN or a GitHub App.")
        if self.onelane_repo is not None:
            watched.insert(0, self._from_environment(self.onelane_repo))
        if self.onelane_issue_label and not (watched and self.github_credential):
            raise ValueError("ONELANE_ISSUE_LABEL needs ONELANE_REPO, and GITHUB_TOKEN or an App.")
        _require_distinct(path, "repository", [each.name for each in watched])
        _require_distinct(path, "project", [p.lower() for each in watched for p in each.projects])
        self._watched = tuple(watched)
        return self

    def _from_environment(self, name: str) -> Watched:
        return Watched(
            name=name,
            branch=self.onelane_branch,
            signals=self.onelane_signals,
            count_manual_runs=self.onelane_count_manual_runs,
            seat_logins=self.onelane_seat_logins,
        )


def _read_config(path: Path) -> list[Watched]:
    try:
        return _Config(**tomllib.loads(path.read_text(encoding="utf-8-sig"))).repository
    except ValidationError as error:
        first = error.errors()[0]
        where = " ".join(str(part + 1 if isinstance(part, int) else part) for part in first["loc"])
        raise ValueError(
            f"{path} is wrong at {where}: {first['msg'].removeprefix('Value error, ')}. "
            f"It holds [[repository]] tables with {', '.join(Watched.model_fields)}."
        ) from None
    except (OSError, ValueError) as error:
        raise ValueError(f"{path} cannot be read as UTF-8 TOML: {error}.") from None


def _require_distinct(path: Path, noun: str, names: list[str]) -> None:
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise ValueError(f"The {noun} {twice} is listed twice. Check {path} and ONELANE_REPO.")

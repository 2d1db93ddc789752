"""The variables that a command is given, and those that it is not.

# What a command is given

Standard input has the task as Markdown, with what earlier runs left. It is UTF-8 in any locale.

- `ONELANE_TASK_FILE`: the whole assignment as JSON, with `metadata` and `history`. It is rewritten
  when the task is edited.
- `ONELANE_TASK_ID`, `ONELANE_TASK_TITLE`, `ONELANE_TASK_PROJECT`, `ONELANE_TASK_STAGE`,
  `ONELANE_TASK_ATTEMPT`, and up to 120,000 bytes, `ONELANE_TASK_BODY`.
- `ONELANE_CHAIN_ID`, and `ONELANE_TASK_ROUND`: how often its work has been sent back.
- `ONELANE_TASK_COMMIT`: the commit that is checked out. `ONELANE_TASK_TARGET`: where it lands.
- In a worktree, `ONELANE_TASK_BRANCH`, and `ONELANE_TASK_BASE`, which `git diff` turns into the
  change.
- `ONELANE_LEASE_ID` and `ONELANE_FENCE`.
- `ONELANE_URL`, `ONELANE_LANE`, `ONELANE_REPO`, and an `ONELANE_TOKEN` for this run alone.
- `ONELANE_RESULT_FILE`, and `ONELANE_BLOCKED_FILE`, which exists if the guard refused the last push
  or merge.
- Under `redmain report --run`, `ONELANE_RED_SHA` and `ONELANE_RED_ITEM` in place of a task.

The rest is the worker's environment, less its token, the Slack tokens, `GITHUB_APP_PRIVATE_KEY` and
`ONELANE_ALARM_WEBHOOK`. Beside a hub's other settings, `GITHUB_TOKEN` and `DATABASE_URL` are
withheld too, so give `gh` a `GH_TOKEN`.

A lander's verify gets `ONELANE_SLOT`, from 0, and `ONELANE_TASK_COMMIT`, `ONELANE_TASK_TARGET` and
`ONELANE_TASK_BASE`. It gets no token.
"""

import io
import os
from collections.abc import Mapping
from pathlib import Path

from dotenv import dotenv_values

from onelane.common.environment import DOTENV, DOTENV_ENCODING
from onelane.common.redaction import secrets_in
from onelane.worker.client.hub import Answer

_LONGEST_VARIABLE = 120_000  # bytes; Linux refuses to start a program with one over 128 KiB
_TASK_FIELDS = {
    "ONELANE_TASK_ID": "task_id",
    "ONELANE_TASK_TITLE": "title",
    "ONELANE_TASK_BODY": "body",
    "ONELANE_TASK_PROJECT": "project",
    "ONELANE_TASK_STAGE": "stage",
    "ONELANE_TASK_TARGET": "branch",
    "ONELANE_TASK_ATTEMPT": "attempt",
    "ONELANE_TASK_ROUND": "round",
    "ONELANE_TASK_COMMIT": "commit",
    "ONELANE_TASK_BASE": "base",
    "ONELANE_TASK_BRANCH": "work_branch",
    "ONELANE_CHAIN_ID": "chain_id",
    "ONELANE_LEASE_ID": "lease_id",
    "ONELANE_FENCE": "fence",
}
_ONELANES_SECRETS = (
    *("ONELANE_TOKEN", "ONELANE_ALARM_WEBHOOK"),
    *("SLACK_BOT_TOKEN", "SLACK_APP_TOKEN", "GITHUB_APP_PRIVATE_KEY"),
)
# Other programs use these names too. They are the hub's where another of its settings is set.
_SHARED_NAMES = {
    "GITHUB_TOKEN": ("SLACK_APP_TOKEN", "ONELANE_CONFIG", "ONELANE_SIGNALS"),
    "DATABASE_URL": ("SLACK_APP_TOKEN", "ONELANE_ADMINS"),
}
# Each would lead a program out of its worktree, and back to where the worker was started.
_PLACES = ("INIT_CWD", "npm_config_local_prefix", "CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR")
_CI_CHECKOUTS = ("GITHUB_WORKSPACE", "CI_PROJECT_DIR", "BUILDKITE_BUILD_CHECKOUT_PATH")


def inherited() -> dict[str, str]:
    """The wrapper's own, less Onelane's secrets, and any task that the wrapper itself runs in."""
    hubs = (name for name, signs in _SHARED_NAMES.items() if any(map(os.getenv, signs)))
    withheld = {*_ONELANES_SECRETS, *hubs, *_TASK_FIELDS}
    return {name: it for name, it in os.environ.items() if name.upper() not in withheld}


def secrets(token: str) -> list[str]:
    """All that the wrapper knows of, whether or not a command is given them."""
    in_file = {}
    if DOTENV.is_file() and os.access(DOTENV, os.R_OK):  # it may be another program's
        in_file = dotenv_values(stream=io.StringIO(DOTENV.read_text(DOTENV_ENCODING, "replace")))
    places = os.environ, {name: it or "" for name, it in in_file.items()}, {"TOKEN": token}
    return [secret for place in places for secret in secrets_in(place)]


def of_task(task: Answer) -> dict[str, str]:
    values = {name: task.get(field) for name, field in _TASK_FIELDS.items()}
    # In UTF-8, like the task's files: the locale may have no way to spell it.
    encoded = {name: b"" if it is None else str(it).encode() for name, it in values.items()}
    return {name: os.fsdecode(it) for name, it in encoded.items() if len(it) <= _LONGEST_VARIABLE}


def moved_to(folder: Path, variables: Mapping[str, str]) -> dict[str, str]:
    """For tools other than the shell and git, whose variables the workspace sees to."""
    here = [name for name in _CI_CHECKOUTS if name in variables]
    kept = {name: it for name, it in variables.items() if name not in _PLACES}
    return kept | dict.fromkeys(here, str(folder))

"""Where the hub and its clients find their settings and keep their data.

The libraries are imported on use, since each would add a third to the guard's start-up.
"""

import io
import os
from functools import lru_cache
from pathlib import Path

from onelane.common import remembered

DOTENV = Path(".env")
DOTENV_ENCODING = "utf-8-sig"


def data_folder() -> Path:
    """The account's, unless `onelane up` has given this checkout a hub of its own."""
    own = remembered.recall("hub")
    return own_folder(own) if own else account_folder()


def own_folder(repository: str) -> Path:
    return account_folder() / "repositories" / repository


def account_folder() -> Path:
    import platformdirs

    return platformdirs.user_data_path("onelane")


def exported(name: str) -> str | None:
    return os.environ.get(name, "").strip() or None


def in_dotenv(name: str, *, expand: bool = True) -> str | None:
    """As pydantic-settings reads it for the hub. Raises `OSError` or `UnicodeDecodeError`."""
    if not DOTENV.is_file():
        return None
    return _parsed(DOTENV.read_text(DOTENV_ENCODING), expand).get(name) or None


def dotenv() -> dict[str, str]:
    """All of its settings. It raises as `in_dotenv` does."""
    return _parsed(DOTENV.read_text(DOTENV_ENCODING), True) if DOTENV.is_file() else {}


@lru_cache(maxsize=2)
def _parsed(text: str, expand: bool) -> dict[str, str]:
    from dotenv import dotenv_values

    values = dotenv_values(stream=io.StringIO(text), interpolate=expand)
    return {name.upper(): value.strip() for name, value in values.items() if value}

"""From the URL that a host hands out, to one that asyncpg reads in the same way.

asyncpg sends any parameter that it does not know to the server, as a setting. So those of libpq and
of other clients are translated here, dropped if they only tune that client, or refused.

# PostgreSQL URLs

Parameters are read as `psql` reads them, apart from these:

- `channel_binding=require`, which the driver cannot do, and `sslaccept=strict` are read as
  `sslmode=verify-full`. That trusts the system's authorities, unless `sslrootcert` names others.
  `ssl=true` is `sslmode=require`. The strictest wins.
- `schema` and `currentSchema` are read as `search_path`. `connect_timeout` is 5 s if it is missing
  or 0.
- `application_name`, `client_encoding` and other clients' tuning are ignored.
- `gssencmode=require`, `require_auth`, `requirepeer`, `sslcertmode`, `sslcrldir` and `hostaddr` are
  refused, since they cannot be honoured. So are `pgbouncer=true` and `pool_mode=transaction`.
"""

import os
import ssl
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

import certifi

from onelane.bot.core.store import StoreError

CONNECT_SECONDS = 5

_TUNING = {
    *("client_encoding", "fallback_application_name", "gssdelegation", "load_balance_hosts"),
    *("keepalives", "keepalives_count", "keepalives_idle", "keepalives_interval"),
    *("sslcompression", "sslsni", "uselibpqcompat", "supa", "workaround"),
    *("connection_limit", "pool_timeout", "socket_timeout", "statement_cache_size"),
}
# Each of these makes a demand that cannot be met, unless it has one of these values.
_HARMLESS_VALUES = {
    "channel_binding": ("disable", "prefer"),
    "gssencmode": ("disable", "prefer"),
    "hostaddr": (),
    "require_auth": (),
    "requirepeer": (),
    "requiressl": ("0",),
    "ssl": ("false", "0"),
    "sslaccept": ("accept_invalid_certs",),
    "sslcertmode": ("allow",),
    "sslcrldir": (),
}
_SSLMODE_DEMANDED = {
    ("channel_binding", "require"): "verify-full",
    ("requiressl", "1"): "require",
    ("ssl", "1"): "require",
    ("ssl", "true"): "require",
    ("ssl", "require"): "require",
    ("sslaccept", "strict"): "verify-full",
}
_SSLMODES = ("disable", "allow", "prefer", "require", "verify-ca", "verify-full")  # weakest first
_FILES = ("sslrootcert", "sslcert", "sslkey", "sslcrl")

NO_CHANNEL_BINDING = (
    "Onelane cannot do channel_binding=require, so it checks the server's certificate and name "
    "instead, as sslmode=verify-full does"
)


class Dsn(NamedTuple):
    url: str
    connect_seconds: int
    wanted_channel_binding: bool


def translate(url: str) -> Dsn:
    """Errors quote no value, since a password with a `?` in it would be taken for parameters."""
    base, _, query = url.partition("?")
    pairs = [pair.partition("=") for pair in query.split("&") if pair]
    if not all(equals for _, equals, _ in pairs):
        raise ValueError("a parameter has no value")
    given = {name: unquote(value) for name, _, value in pairs if value and name not in _TUNING}
    wanted_channel_binding = given.get("channel_binding") == "require"
    _refuse_transaction_pooling(given)
    _settle_security(given)
    for name in ("schema", "currentSchema"):
        if name in given:
            given.setdefault("search_path", given.pop(name))
    if not (seconds := given.pop("connect_timeout", "0")).isdecimal():
        raise StoreError("connect_timeout in the URL must be a whole number of seconds")
    query = "&".join(f"{name}={quote(value, safe='+/')}" for name, value in given.items())
    return Dsn(f"{base}?{query}", int(seconds) or CONNECT_SECONDS, wanted_channel_binding)


def _refuse_transaction_pooling(given: dict[str, str]) -> None:
    for name, harmless in (("pgbouncer", "false"), ("pool_mode", "session")):
        if given.pop(name, harmless) != harmless:
            raise StoreError(
                f"{name} in the URL marks a pooler in transaction mode, but the hub needs a "
                "session. Use a direct or session-mode URL, without that parameter"
            )


def _settle_security(given: dict[str, str]) -> None:
    """The connection is never weaker than any one parameter asks."""
    demanded = ["verify-full"] if given.get("sslrootcert") == "system" else []
    for name in sorted(_HARMLESS_VALUES.keys() & given.keys()):
        if mode := _SSLMODE_DEMANDED.get((name, value := given.pop(name))):
            demanded.append(mode)
        elif value not in _HARMLESS_VALUES[name]:
            raise StoreError(
                f"Onelane cannot do what {name} in the URL asks, and will not ignore it. "
                "Remove it; sslmode=verify-full makes sure of the server"
            )
    if mode := given.get("sslmode", os.environ.get("PGSSLMODE")):
        if (mode := mode.replace("_", "-")) not in _SSLMODES:
            raise StoreError(f"sslmode must be one of {', '.join(_SSLMODES)}")
        demanded.append(mode)
    if demanded:
        given["sslmode"] = max(demanded, key=_SSLMODES.index)
    if given.get("sslmode") == "verify-full" and _root_certificates(given) == "system":
        given["sslrootcert"] = ssl.get_default_verify_paths().cafile or certifi.where()
    for name in _FILES:
        if name in given and given.get("sslmode") != "disable" and not Path(given[name]).is_file():
            raise StoreError(f"the file that {name} names in the URL does not exist")


def _root_certificates(given: dict[str, str]) -> str:
    """libpq's own choice, where it has one."""
    if named := given.get("sslrootcert", os.environ.get("PGSSLROOTCERT")):
        return named
    default = os.path.expanduser("~/.postgresql/root.crt")  # noqa: PTH111 - there may be no home
    return default if Path(default).is_file() else "system"

"""The rights that a backup holds. It cannot know which of them were taken away afterwards."""

import time
from collections.abc import Collection
from typing import NamedTuple

from onelane.bot.access.rows import Token
from onelane.bot.core.actors import DEFAULT_TENANT
from onelane.bot.core.store import Store, StoreError
from onelane.bot.scheduling.rows import Agent


class RestoredGrants(NamedTuple):
    """Each is a NAME, or TENANT/NAME outside the default tenant."""

    revoked_tokens: list[str]
    kept_tokens: list[str]
    trusted_agents: list[str]  # those whose trust an admin set


async def review_grants(store: Store, keep: Collection[str] | None) -> RestoredGrants:
    """Revoke each token but these, in the caller's transaction. None keeps them all."""
    tokens = await store.select(Token, "resident_tokens")
    names = set(map(_label, tokens))
    kept = names if keep is None else {name.strip().lower() for name in keep}
    if unknown := kept - names:
        raise StoreError(
            f"the backup has no live token named {', '.join(sorted(unknown))}. "
            f"It has {', '.join(sorted(names)) or 'none'}"
        )
    for token in tokens:
        if _label(token) not in kept:
            await store.execute("revoke_token", token.id, time.time())
            await store.execute("stop_leasing_to", token.tenant, token.actor.account)
    trusted = [_label(it) for it in await store.select(Agent, "resident_agents") if it.vetted]
    return RestoredGrants(sorted(names - kept), sorted(kept), sorted(trusted))


def _label(row: Token | Agent) -> str:
    return row.name if row.tenant == DEFAULT_TENANT else f"{row.tenant}/{row.name}"

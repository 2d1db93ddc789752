"""The verbs about tokens and credentials."""

from onelane.bot.core.actors import Role
from onelane.handlers.commands.base.declare import (
    CURSOR,
    LANE,
    LIMIT,
    TENANT,
    Arg,
    Kind,
    Verb,
    operand,
)
from onelane.handlers.commands.blockers.declarations import REPO

LEASE_ID = operand("lease_id", Kind.INTEGER, "The lease.")._replace(bounds=(0, 2**62))

_FENCE = Arg("fence", Kind.INTEGER, "Its fence.", required=True, bounds=(0, 2**62))
_DIGEST = Arg("digest", Kind.SHA, "The SHA-256 of a new secret, in hex.", required=True)

VERBS = (
    Verb(
        ("token list",),
        "List the tokens in use.",
        "access.token_list:live",
        Role.ADMIN,
        (LIMIT, CURSOR, TENANT),
    ).reading(for_runs=False),
    Verb(
        ("token revoke",),
        "End a token, at once.",
        "access.tokens:revoke",
        Role.ADMIN,
        (operand("name", Kind.WORD, "The token's name."), TENANT),
    ),
    Verb(
        ("token link",),
        "Make a secret sign one browser in to the fleet page, as your token. `onelane open` does.",
        "access.credentials:for_page",
        Role.MEMBER,
        (_DIGEST,),
    ),
    Verb(
        ("lease credential",),
        "Make a secret work as a token for one lease's command, until the lease ends.",
        "access.credentials:for_lease",
        Role.MEMBER,
        (LEASE_ID, _FENCE, _DIGEST, TENANT),
    ),
    Verb(
        ("lease statement",),
        "Show how a lease's command, using its credential, said that its run ended.",
        "access.credentials:statement",
        Role.MEMBER,
        (LEASE_ID, TENANT),
    ),
    Verb(
        ("redmain credential",),
        "Make a secret work as a token for the owner's command, while its lane owns the red.",
        "access.credentials:for_red_main",
        Role.MEMBER,
        (_DIGEST, LANE, _FENCE._replace(required=False), REPO),
    ),
)

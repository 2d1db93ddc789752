"""The verbs about tokens."""

from onelane.bot.core.actors import Role
from onelane.handlers.commands.base.declare import CURSOR, LIMIT, TENANT, Kind, Verb, operand

VERBS = (
    Verb(
        ("token list",),
        "List the tokens in use.",
        "access.tokens:live",
        Role.ADMIN,
        (LIMIT, CURSOR, TENANT),
    ),
    Verb(
        ("token revoke",),
        "End a token, at once.",
        "access.tokens:revoke",
        Role.ADMIN,
        (operand("name", Kind.WORD, "The token's name."), TENANT),
    ),
)

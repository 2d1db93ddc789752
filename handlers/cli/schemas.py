"""The verbs' arguments as plain data, for the MCP server, which has none of the hub's code."""

from onelane.handlers.commands.remote import BY_SPELLING
from onelane.handlers.commands.schema import object_of

VERB_SCHEMAS = {spelling: object_of(verb.args) for spelling, verb in BY_SPELLING.items()}

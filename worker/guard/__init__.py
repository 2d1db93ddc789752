"""Hooks that hold a lane while main is red.

They run around every command that an agent types, so whatever an unrelated command does not need
(the HTTP client, subprocess) is imported only where it is used.
"""

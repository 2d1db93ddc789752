"""Watching a branch on GitHub, and holding merges to it.

`ci` reads GitHub into a chain of commits with their results, `state.rule` says what colour that is,
and `ci.verdicts` opens and closes episodes to match. `fixer` finds an agent for a red that nobody
has taken. `gate` gives each pull request the status that lets it merge, or holds it.
"""

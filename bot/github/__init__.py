"""Watching a branch on GitHub, and holding merges to it.

`survey` reads GitHub into a chain of commits with their CI results, `rule` says what colour that
is, and `verdicts` opens and closes episodes to match. `mint` finds an episode a fixer. `gate` says
what status each pull request should have, `errands` which to see to next, and `gatekeeper` does it.
"""

"""Winning and keeping a board's claim.

Slack has no compare-and-swap, so a seat wins only when it posts, waits, and finds itself alone.
Everything here but `mirror` decides without I/O: `plan.next_call` says what to ask of Slack,
`reading` and `postings` record what came back, and `contest` and `duplicates` draw conclusions.
"""

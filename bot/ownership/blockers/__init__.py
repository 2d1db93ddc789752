"""One owner per blocker.

An episode runs from a blocker's first report until it clears. Each lane that reports it is a
reporter, and holds. At most one reporter at a time has a tenure, whose id is its fencing token.
Red main is the blocker whose episode belongs to a branch. If that branch has a board, a tenure must
first win an election there, and so must the tenure of a blocker that stops merges. `transitions`
has all that can happen to a tenure.
"""

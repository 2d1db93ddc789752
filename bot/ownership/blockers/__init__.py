"""One owner per blocker.

An episode runs from a blocker's first report until it clears. Each lane that reports it is a
reporter, and holds. At most one reporter at a time has a tenure, whose id is its fencing token.
Red main is the blocker whose episode has a board, where a tenure must first win an election.
"""

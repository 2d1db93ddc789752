"""Ordinary sentences, read by fixed patterns. Nothing here looks at the hub's state.

A wrong reading of a question costs nothing, so questions are matched loosely. Whatever changes
state must be the whole message, as one flat statement: a question, a negation, a hedge or a
quotation has words or marks that those patterns lack.
"""

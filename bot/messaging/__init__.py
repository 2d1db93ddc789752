"""Telling people: the outbox, alarms, and the courier that delivers them.

# Slack's rate limits

The hub posts to a channel once in 1.1 s, and obeys `Retry-After`. Claims go first, then alarms,
answers and cards. Four or more like answers become one reply that mentions each asker, and four or
more failures or decisions become one summary. A message that Slack refuses for good goes directly
to its person, or else to the log.

So that two bots cannot loop, the hub stops answering one that has had 5 answers to the same words
in a minute, 30 in a thread in 10 minutes, 3 errors in a thread in an hour, 20 errors in 10 minutes,
or 2,000 answers in an hour. Its commands still run.
"""

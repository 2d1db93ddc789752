"""The one allocator: it turns runnable tasks and free agents into fenced leases.

`rows` and `records` are what is stored, and `state` is what is derived from them. `evaluate` alone
says what may run where, as the sum of the `constraints`. `matching` chooses, `leases` commits, and
`rounds` drives both.
"""

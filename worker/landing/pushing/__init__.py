"""Landing by pushing: stack the changes, verify prefixes, and push the longest that passes.

# Landing by push

A lander holds up to 200 changes. Each slot verifies a different prefix of the stack, and the
longest that passes lands in one compare-and-swap push, if the hub agrees. Prefixes shorten as more
changes prove broken, and past about one in eight each is verified alone. The trailers
`Onelane-Task` and `Onelane-Approved` are the record, so a killed lander lands nothing twice. While
the hub is down, verifying goes on and nothing is pushed.

- Of two changes that fail only together, the first lands. A verify that hangs twice has failed.
- A change whose branch has moved past the approved commit is reviewed again.
- One that holds another task's work waits for it, and a person is asked if that task fails.
- A refused push is tried three times, and then each change alone.
- With no origin, the checkout's own branch and files move, unless it has uncommitted edits.

A change is blamed only when it has failed every time, the commit below it has passed, and another
run has passed since. That takes 4 failures with a new suite, 3 after some passes, 2 after many with
no flake, and up to 10 for a suite that has flaked. One of them must come with nothing else running,
unless runs are known to pass side by side.

A failing head is tried again after 30 s, doubling to 15 min. It is not reported as red if `--setup`
failed, or if the command was not found before anything passed, which stops the lander.
"""

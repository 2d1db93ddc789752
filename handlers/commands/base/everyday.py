"""The few verbs that most people need. A group's help gives them first, in this order."""

EVERYDAY = (
    *("task add", "status", "task list", "task show", "task why", "task logs"),
    *("task decisions", "task answer", "task approve", "task cancel"),
    *("redmain status", "redmain report", "redmain pr", "redmain land", "redmain release"),
    *("blocker status", "blocker report", "blocker clear"),
)

"""Other tools' backlogs, as records to import. `recognition.read` is the way in.

# Other trackers' files

| Tool | File | Id here | Dependencies |
|---|---|---|---|
| beads | `.beads/issues.jsonl` | `shop-a1` | `blocks`, `waits-for`; `conditional-blocks` holds it |
| Task Master | `tasks.json`, every tag | `tm:12.3` | `dependencies` |
| GitHub | JSON from `gh` or REST | `acme/shop#7` | `blockedBy`, if present |
| Jira | CSV, in English | `shop-7` | Blocks links |
| Linear | CSV | `web-7` | `Blocked by` |
| Backlog.md | `backlog/` | `shop:42` | `dependencies` |
| Checklist | `.md` | `gift-cards:t001` | `(depends on T012)`; numbering; spec-kit's phases |

- Epics, pull requests, drafts, and optional (`[ ]*`), archived or deleted items are left out.
  Waiting for an epic means waiting for its parts. Any other parent runs after its parts, which
  inherit its blockers and its hold.
- Priorities run from -2 to 2, and medium is 0. On GitHub, labels such as `P1` give them.
- Descriptions and acceptance criteria become the prompt. Comments reach the agent as data.
- A backlog is recognised by its items, whatever the file's name. A second one with the same ids
  gets a prefix such as `tm-2:`, unless `--prefix` gives one. GitHub issues with no `url` are taken
  for the checkout's repository, or else the project's.
- A second import leaves a task alone if it is running, finished, or newer than the export. One that
  is done in the tracker but part-way through its pipeline here is held.
- A task whose item has left a checklist, Task Master or Backlog.md is held. Other exports may be
  partial, so what they lack is only named.
- A renumbered item is known by its title. A checklist item with no id is known by its words, so
  rewording it makes a new task, which is held if it resembles one that is done or running.
- An outsider is whoever GitHub does not call an owner, a member or a collaborator.
"""

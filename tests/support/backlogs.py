"""Small backlogs, as other tools write them."""

import json


def saved(path, text, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode(encoding))
    return str(path)


def bead(id, *links, **fields):
    dependencies = [{"issue_id": id, "depends_on_id": it, "type": kind} for kind, it in links]
    usual = {"id": id, "title": id, "status": "open", "priority": 2, "issue_type": "task"}
    return usual | {"dependencies": dependencies} | fields


def beads(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def issue(number, repository="Acme/Shop", **fields):
    url = repository and f"https://github.example/{repository}/issues/{number}"
    return {"number": number, "title": f"Issue {number}", "state": "open", "url": url} | fields

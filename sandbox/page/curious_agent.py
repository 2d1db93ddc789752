"""A script in place of a coding agent. It asks one question, and then writes the task down."""

import json
import os
import sys
import time
from pathlib import Path

_QUESTION = "Should this be on for everyone, or behind a flag?"


def _work(prompt: str) -> tuple[str, str]:
    if os.environ["ONELANE_TASK_STAGE"] == "review":
        return "done", "It adds one note, and touches no code."
    if _QUESTION not in prompt:
        return "question", _QUESTION
    note = Path("notes", f"{os.environ['ONELANE_CHAIN_ID']}.md")
    note.parent.mkdir(exist_ok=True)
    note.write_text(prompt.partition("## When you finish")[0], "utf-8")
    return "done", f"Wrote the task and your answer to {note}."


if __name__ == "__main__":
    time.sleep(float(sys.argv[1]))  # long enough to watch the card move
    outcome, notes = _work(sys.stdin.buffer.read().decode())
    result = json.dumps({"outcome": outcome, "notes": notes})
    Path(os.environ["ONELANE_RESULT_FILE"]).write_text(result)

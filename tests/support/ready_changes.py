"""An origin, and chains that have been written and approved and wait only to land."""

import subprocess
import time

PIPELINE = ["author", "review", "integrate"]

_WRITER = {"agent": "writer", "generation": "1"}


class ReadyChanges:
    def __init__(self, machine, files=None):
        """`machine.call` reaches the hub."""
        self.machine = machine
        self.origin = machine.folder / "origin.git"
        self.commits = {}  # by chain, as approved
        self.stages = {}
        self.ready_at = None  # when the last was approved
        machine.git(machine.folder, "init", "-q", "--bare", "-b", "main", "origin.git")
        self.git("config", "core.logAllRefUpdates", "always")
        self._import([("main", None, "Start", files or {"README": "Start"})])
        self.checkout = machine.clone()

    def git(self, *arguments):
        return self.machine.git(self.origin, *arguments)

    def push(self, branch, files, start=None):
        """What somebody else does. Return the new tip."""
        return self._import([(branch, f"{start or branch}^0", "By hand", files)])[0]

    async def add(self, changes, start="main", stages=PIPELINE, **fields):
        """`changes` has the files of each, by its title. Return the chains' ids."""
        chains = []
        for title in changes:
            added = await self.machine.call("task add", title=title, stages=stages, **fields)
            chains.append(added["id"])
            self.stages[added["id"]] = {it["stage"]: it["id"] for it in added["stages"]}
        base, named = self.git("rev-parse", start), zip(chains, changes.items(), strict=True)
        written = self._import([(f"onelane/{id}", base, *change) for id, change in named])
        self.commits.update(zip(chains, written, strict=True))
        for stage in stages[: stages.index("integrate")] if "integrate" in stages else stages:
            await self.complete(stage, chains)
        return chains

    async def complete(self, stage, chains):
        call, left = self.machine.call, set(chains)
        await call("agent heartbeat", **_WRITER, stages=[stage], slots=min(len(chains), 500))
        while left:
            tasks = (await call("agent fetch", **_WRITER, wait=10))["assignments"]
            results = [
                {"lease_id": it["lease_id"], "fence": it["fence"], "outcome": "completed"}
                | {"commit": self.commits[it["chain_id"]], "branch": f"onelane/{it['chain_id']}"}
                for it in tasks
            ]
            assert tasks
            self.ready_at = time.time()
            await call("agent fetch", **_WRITER, results=results)
            left -= {it["chain_id"] for it in tasks}
        await call("agent heartbeat", **_WRITER, slots=0)

    def landed(self, branch="main"):
        """The tasks that the branch's commits name, the oldest first."""
        shape = "--format=%(trailers:key=Onelane-Task,valueonly)"
        return self.git("log", "--reverse", shape, branch).split()

    def heads(self, branch="main"):
        """Every commit that the branch has pointed at."""
        return self.git("rev-list", "-g", branch).split()[::-1]

    def files(self, revision="main"):
        return set(self.git("ls-tree", "-r", "--name-only", revision).split()) - {"README"}

    def branches(self):
        return set(self.git("for-each-ref", "--format=%(refname:short)", "refs/heads").split())

    def hook(self, name, script):
        (file := self.origin / "hooks" / name).parent.mkdir(exist_ok=True)
        file.write_text(f"#!/bin/sh\n{script}\n")
        file.chmod(0o755)

    def _import(self, commits):
        def data(text):
            return f"data {len(text.encode())}\n{text}\n"

        script = "".join(
            f"commit refs/heads/{branch}\nmark :{mark}\n"
            f"committer Ann <ann@example.com> 1700000000 +0000\n{data(message)}"
            + (f"from {parent}\n" if parent else "")
            + "".join(
                f"D {name}\n" if text is None else f"M 644 inline {name}\n{data(text + chr(10))}"
                for name, text in files.items()
            )
            + f"\nget-mark :{mark}\n"
            for mark, (branch, parent, message, files) in enumerate(commits, 1)
        )
        done = subprocess.run(
            ["git", "fast-import", "--quiet", "--force"],
            cwd=self.origin,
            env=self.machine.environment,
            input=script,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.split()

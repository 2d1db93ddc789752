"""A real git repository, for `onelane up` to work on."""

import asyncio
import os
import shlex
import subprocess
import sys
from typing import IO

from onelane.sandbox.hubs import ONELANE, HubProcess

FILES = {
    "menu.txt": "coffee 300\n",
    "till.py": "def total(prices):\n    return sum(prices)\n",
    "test_till.py": "from till import total\n\nassert total([300, 250]) == 550, 'wrong total'\n",
}
_VERIFY = (sys.executable, "-B", "test_till.py")


class GitFailed(Exception):
    pass


class Shop:
    """A checkout, and its origin beside it."""

    def __init__(self, hub: HubProcess) -> None:
        self.folder = hub.folder / "shop"
        self.environment = {k: it for k, it in hub.environment.items() if not k.startswith("GIT_")}
        self.environment |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        self.folder.mkdir()
        for name, text in FILES.items():
            (self.folder / name).write_text(text)
        self.git("init", "--initial-branch=main")
        self.git("config", "user.name", "Clara")
        self.git("config", "user.email", "clara@example.com")
        self.git("add", ".")
        self.git("commit", "--message=Open the shop")
        self.git("clone", "--bare", ".", "../shop.git")
        self.git("remote", "add", "origin", "../shop.git")

    def git(self, *arguments: str) -> str:
        done = self._run("git", *arguments)
        if done.returncode != 0:
            raise GitFailed(f"git {arguments[0]} failed: {done.stderr}")
        return done.stdout

    async def up(self, *arguments: str, output: int | IO[bytes]) -> asyncio.subprocess.Process:
        return await asyncio.create_subprocess_exec(
            *(*ONELANE, "up", "--verify", shlex.join(_VERIFY), *arguments),
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
        )

    def passes_at(self, commit: str) -> bool:
        self.git("checkout", "--detach", commit)
        return self._run(*_VERIFY).returncode == 0

    def _run(self, *command: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            command, cwd=self.folder, env=self.environment, capture_output=True, text=True
        )

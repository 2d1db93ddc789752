"""A repository's workflow files, at any commit. They never change, so each is read once."""

import asyncio
from base64 import b64decode

from onelane.bot.github.api.repository import Repository
from onelane.bot.github.state import workflows
from onelane.bot.github.state.workflows import WorkflowFile

_MOST_REMEMBERED = 500


class WorkflowFiles:
    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._blobs_at: dict[str, dict[str, str]] = {}
        self._parsed: dict[str, WorkflowFile | None] = {}

    async def at(self, sha: str) -> dict[str, str]:
        """Each file's blob, by its name in lower case."""
        if sha in self._blobs_at:
            return self._blobs_at[sha]
        listed = await self._repository.folder(".github/workflows", sha)
        blobs = {it.name.lower(): it.sha for it in listed}
        blobs = {name: it for name, it in blobs.items() if name.endswith((".yml", ".yaml"))}
        if listed:  # a commit that GitHub has yet to index looks the same as no folder
            if len(self._blobs_at) >= _MOST_REMEMBERED:
                self._blobs_at, self._parsed = {}, {}
            self._blobs_at[sha] = blobs
        return blobs

    async def read(self, name: str, sha: str) -> WorkflowFile | None:
        """None if it is absent or invalid."""
        if (blob := (await self.at(sha)).get(name)) is None:
            return None
        if blob not in self._parsed:
            text = b64decode(await self._repository.blob(blob))
            self._parsed[blob] = await asyncio.to_thread(workflows.parse, text)
        return self._parsed[blob]

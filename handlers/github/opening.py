"""`onelane gate open`: clearing the gate's statuses with no hub, no database and no Slack."""

from collections.abc import Callable

from onelane.bot.github.api.repository import Repository
from onelane.bot.github.gate import heads
from onelane.bot.github.state.rows import HeadPlace
from onelane.common.github.client import GitHubFailed
from onelane.handlers.github.access import connected
from onelane.handlers.settings.github import GitHubSettings
from onelane.handlers.settings.startup import CannotStart

_WORDS = "opened by hand with `onelane gate open`"


async def open_gate(
    settings: GitHubSettings, only: str | None, progress: Callable[[str], None]
) -> dict[str, list[str]]:
    """Return the commits that were cleared, by repository."""
    async with connected(settings) as github:
        chosen = [each for each in settings.watched if (only or each.name).lower() == each.name]
        if not chosen:
            names = ", ".join(each.name for each in settings.watched)
            raise CannotStart(f"{only} is not watched. These are: {names}.")
        context = settings.onelane_gate_context
        try:
            return {
                each.name: await _open(
                    Repository(github, each.name), each.branch, context, progress
                )
                for each in chosen
            }
        except GitHubFailed as failure:
            raise CannotStart(f"GitHub failed: {failure}. Run this again to do the rest.") from None


async def _open(
    repository: Repository, branch: str | None, context: str, progress: Callable[[str], None]
) -> list[str]:
    listed = await heads.read(repository, branch or (await repository.about()).default_branch, ())
    cleared = []
    for sha in sorted(listed, key=lambda sha: listed[sha].place is HeadPlace.OPEN):
        shown = await repository.status(sha, context)
        if shown is not None and shown.state == "success":
            continue
        await repository.github.await_write_turn()
        pulls = " ".join(f"#{pull.number}" for pull in listed[sha].pulls)
        try:
            await repository.set_status(sha, context, "success", _WORDS, "")
        except GitHubFailed as failure:
            if failure.status != 422:
                raise
            progress(f"{repository.name} {pulls}: not opened, as {failure}. Push to it.")
        else:
            cleared.append(sha)
            progress(f"{repository.name} {pulls}: opened")
    return cleared

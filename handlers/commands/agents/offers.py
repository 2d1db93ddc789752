"""What an agent says that it can do."""

from typing import Any, TypeVar

from msgspec.structs import replace

from onelane.bot.scheduling.rows import Hints, Profile
from onelane.bot.tasks.terms import Stage
from onelane.handlers.commands.base import nested
from onelane.handlers.commands.base.binding import Group

T = TypeVar("T")


class Offer(Group, frozen=True, kw_only=True):
    """What is not said stays as it was."""

    slots: int | None = None
    platform: str | None = None
    arch: str | None = None
    hardware: tuple[str, ...] | None = None
    resources: dict[str, Any] | None = None
    strength: int | None = None
    projects: tuple[str, ...] | None = None
    only_projects: tuple[str, ...] | None = None
    repositories: tuple[str, ...] | None = None
    stages: tuple[str, ...] | None = None

    def profile(self, old: Profile, capabilities: tuple[str, ...] | None) -> Profile:
        return replace(
            old,
            capabilities=old.capabilities if capabilities is None else frozenset(capabilities),
            platform=self.platform or old.platform,
            arch=self.arch or old.arch,
            hardware=old.hardware if self.hardware is None else frozenset(self.hardware),
            resources=old.resources if self.resources is None else nested.amounts(self.resources),
            stages=old.stages if self.stages is None else frozenset(map(Stage, self.stages)),
            only_projects=frozenset(unless_none(self.only_projects, tuple(old.only_projects))),
        )

    def hints(self, old: Hints) -> Hints:
        repositories = unless_none(self.repositories, old.repositories)
        return replace(
            old,
            strength=unless_none(self.strength, old.strength),
            projects=nested.sorted_names("projects", unless_none(self.projects, old.projects)),
            repositories=nested.sorted_names("repositories", repositories),
        )


def unless_none(said: T | None, old: T) -> T:
    return old if said is None else said

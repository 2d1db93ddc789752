"""A branch's rules, from rulesets and from classic protection, as any token can read them."""

from urllib.parse import quote

from msgspec import Struct, field

from onelane.common.github.client import GitHub, GitHubFailed


class RequiredCheck(Struct):
    context: str


class RuleParameters(Struct):
    required_status_checks: list[RequiredCheck] = []
    allowed_merge_methods: list[str] | None = None
    required_approving_review_count: int = 0


class RulesetRule(Struct):
    type: str
    parameters: RuleParameters = field(default_factory=RuleParameters)

    @property
    def required(self) -> list[str]:
        return [it.context for it in self.parameters.required_status_checks]


class ClassicChecks(Struct):
    contexts: list[str] = []
    enforcement_level: str = "everyone"


class ClassicProtection(Struct):
    """Only an admin is told the rest, such as whether reviews are required."""

    enabled: bool = True
    required_status_checks: ClassicChecks = field(default_factory=ClassicChecks)

    @property
    def required(self) -> list[str]:
        checks = self.required_status_checks
        return [] if checks.enforcement_level == "off" else checks.contexts


async def classic_protection(github: GitHub, repository: str, branch: str) -> ClassicProtection:
    path = f"/branches/{quote(branch)}"
    return await github.get(repository, path, ClassicProtection, "protection")


async def ruleset_rules(github: GitHub, repository: str, branch: str) -> list[RulesetRule]:
    path = f"/rules/branches/{quote(branch)}"
    try:
        return await github.get_all(repository, path, list[RulesetRule])
    except GitHubFailed as failure:
        # An old Enterprise Server has no rulesets, and nor has a free plan's private repository.
        if failure.status == 404 or (failure.lacks_permission and "Upgrade to" in str(failure)):
            return []
        raise

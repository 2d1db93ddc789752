"""Whether origin is on GitHub, and where its API is. A token goes to no other host."""

import re
from collections.abc import Callable
from typing import NamedTuple
from urllib.parse import urlsplit

from onelane.common.github.app import AppKey
from onelane.worker.git import queries
from onelane.worker.git.source import SourceCheckout
from onelane.worker.runner.home import CannotWork

_HOST = re.compile(r"(?:\w[\w+]*://)?(?:[^/]*@)?(?:ssh\.|www\.)?([\w.-]+)[:/]")
_OR_PUSH = "Or, if you know that the branch takes direct pushes, give --mode push."


class GitHubAccess(NamedTuple):
    api_url: str | None  # None if it has not been set
    credential: str | AppKey | None
    gate: str
    poll_seconds: float
    write_seconds: float


class ModeOptions(NamedTuple):
    mode: str  # auto, push or pulls
    patience: float
    read_access: Callable[[], GitHubAccess]  # not called for an origin that is a folder


class GitHubOrigin(NamedTuple):
    api_url: str
    name: str
    credential: str | AppKey
    access: GitHubAccess


def locate(source: SourceCheckout, name: str | None, options: ModeOptions) -> GitHubOrigin | str:
    """Or else why there are no rules to read. Raises `CannotWork` when in doubt.

    Git's own credentials may be an admin's, whose push would go straight past a required review.
    """
    if options.mode == "push":
        return "--mode says so"
    urls = (
        source.git.run(*it).out.strip()
        for it in (("remote", "get-url", "origin"), ("config", "remote.origin.url"))
    )
    hosts = list(filter(None, map(host_of, urls)))
    if not hosts and options.mode == "auto":
        return "origin is not on GitHub"
    access = options.read_access()
    api_url = next(filter(None, (api_for(it, access.api_url) for it in hosts)), None)
    if api_url is None and options.mode == "pulls":
        api_url = access.api_url
    if api_url is None and options.mode == "auto" and not any("github" in it for it in hosts):
        return f"{hosts[0]} is not GitHub (if it is Enterprise Server, set GITHUB_API_URL)"
    if api_url is None:
        raise CannotWork(
            "It is not known which GitHub has origin, so the branch's rules cannot be read. Set "
            "GITHUB_API_URL to https://api.github.com, or to https://HOST/api/v3 for Enterprise "
            f"Server. {_OR_PUSH}"
        )
    if name is None or not re.fullmatch(r"[\w-]+/[\w.-]+", name):
        raise CannotWork("origin's URL does not name a repository. Give --repo OWNER/NAME.")
    if access.credential is None:
        raise CannotWork(
            f"The rules of {name} cannot be read without credentials, and a push might bypass "
            f"them. Set GITHUB_TOKEN (`gh auth token` prints yours). {_OR_PUSH}"
        )
    return GitHubOrigin(api_url, name, access.credential, access)


def hosted_as(source: SourceCheckout) -> str | None:
    """A path on this machine says nothing of what the repository is called."""
    url = source.git.ask("config", "remote.origin.url") or ""
    return queries.repository_at(url) if host_of(url) else None


def host_of(url: str) -> str | None:
    """None for a folder."""
    is_hosted = ":" in url.partition("/")[0] and not url.startswith("file:")
    return found[1].lower() if is_hosted and (found := _HOST.match(url)) else None


def api_for(host: str, given: str | None) -> str | None:
    is_cloud = host == "github.com" or host.endswith(".ghe.com")
    if given is None:
        return f"https://api.{host}" if is_cloud else None
    is_an_alias = "github" in host and "." not in host.removeprefix("github.com") and not is_cloud
    return given if is_an_alias or urlsplit(given).hostname in (host, f"api.{host}") else None

"""A small GitHub on 127.0.0.1, with the routes that Onelane uses, and their lags and limits.

    async with GitHub() as github:
        repo = github.add_repository("acme/shop")  # main starts with one commit, which passed
        ...  # start a hub with github.settings(repo)

        broken = repo.push("Add coupons", author="ada")
        repo.run(broken, "failure", jobs={"lint": "success", "test": "failure"})
        fix = repo.open_pull("Fix coupons", author="bob")
        await github.until(lambda: repo.gate(fix) == "pending")
        ...
        repo.run(repo.merge(fix), "success")

It follows GitHub's documentation, and has not been compared with GitHub itself.
"""

from onelane.sandbox.github.driver import GitHub
from onelane.sandbox.github.hosted import HostedRepository, Protection
from onelane.sandbox.github.model import Commit, MergeBlocked, Pull, Run, Status
from onelane.sandbox.github.repository import GATE, Repository
from onelane.sandbox.github.server import Call

__all__ = [
    "GATE",
    "Call",
    "Commit",
    "GitHub",
    "HostedRepository",
    "MergeBlocked",
    "Protection",
    "Pull",
    "Repository",
    "Run",
    "Status",
]

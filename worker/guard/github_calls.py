"""What a call to GitHub would do: through `gh`, `curl` or its MCP server."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from onelane.worker.guard import shell
from onelane.worker.guard.acts import EVERY, Act, Intent, as_patterns
from onelane.worker.guard.script import Invocation, ShellState

_GH_VALUES = {
    *("-R", "--repo", "-b", "--body", "-F", "--body-file", "-t", "--title", "--subject"),
    *("-A", "--author-email", "--match-head-commit", "-B", "--base", "--branch", "--source"),
}
_BODIES = {
    *("-F", "--field", "--raw-field", "--input", "-d", "--data", "--data-raw", "--data-binary"),
    *("--json", "-T", "--upload-file"),
}
_REQUEST_VALUES = {"-X", "--method", "--request", "-H", "--header", "-o", "-u", *_BODIES}
_BUNDLED = r"-[sSfLkiv#]+([XdHT].*)"  # as in `curl -sX PUT`
_ROUTE = r"(?:repos/([^/]+/[^/]+)|^\$[^/]+)/([^?]*)"
_MERGE_MUTATION = r"\b(?:mergePullRequest|enqueuePullRequest|enablePullRequestAutoMerge)\b"
_PUSH_MUTATION = r"\b(?:createCommitOnBranch|updateRefs?|mergeBranch)\b"
_MERGE_COMMENT = r"(?im)^[^\S\n]*(?:@?bors (?:r\+|merge)|@mergify(?:io)? queue|/(?:trunk )?merge\b)"
_WRITES_FILES = ("_push_files", "_create_or_update_file", "_delete_file")


def of_run(run: Invocation) -> Iterator[Intent]:
    match run.words:
        case ["gh", "api", *arguments] | ["curl", *arguments]:
            return _of_request(arguments, run.stdin, run.place)
        case _:
            return _of_gh(run.words[1:], run.stdin, run.place)


def _of_gh(arguments: list[str], stdin: list[str], place: ShellState) -> Iterator[Intent]:
    options, operands = shell.options(arguments, _GH_VALUES)
    if options.keys() & {"-h", "--help", "--dry-run", "--disable-auto"}:
        return
    subject = next(iter(operands[2:]), None)
    in_url = re.match(r"https?://[^/]+/([^/]+/[^/]+)/pull/", subject or "")
    named = options.get("-R") or options.get("--repo") or place.variables.get("GH_REPO")
    repository = in_url[1] if in_url else named
    merge = Intent(Act.MERGE_PR, place, pr=subject, repository=repository)
    match operands[:2]:
        case ["pr", "create" | "new"]:
            yield Intent(
                Act.OPEN_PR,
                place,
                as_patterns(options.get("-B") or options.get("--base") or EVERY),
                repository=repository,
                text="\n".join(arguments + stdin),
                body_file=options.get("-F") or options.get("--body-file"),
            )
        case ["pr", "merge"]:
            yield merge
        case ["pr", "comment"]:
            body = options.get("-b") or options.get("--body") or "\n".join(stdin)
            if re.search(_MERGE_COMMENT, body):
                yield merge
        case ["repo", "sync"] if subject:  # with none, it changes only the checkout
            branch = options.get("-b") or options.get("--branch") or EVERY
            yield Intent(Act.PUSH, place, as_patterns(branch), repository=subject)


def _of_request(arguments: list[str], stdin: list[str], place: ShellState) -> Iterator[Intent]:
    words = [f"-{it[1]}" if (it := re.fullmatch(_BUNDLED, word)) else word for word in arguments]
    options, _ = shell.options(words, _REQUEST_VALUES)
    has_body = options.keys() & _BODIES or any(_field([it], r"\w+") for it in words)
    method = options.get("-X") or options.get("--method") or options.get("--request")
    if (method or ("POST" if has_body and "-G" not in options else "GET")).upper() == "GET":
        return
    words += stdin
    addresses = [it for it in words if not re.search(r"\s|^(?!--url=)[\w-]+=", it)]
    if any(it.endswith("graphql") for it in addresses):
        yield from _of_mutation("\n".join(words), place)
    for route in filter(None, (re.search(_ROUTE, it) for it in addresses)):
        is_named = route[1] and not re.search(r"[{:]", route[1])  # `gh` fills in {owner}
        call = Intent(Act.PUSH, place, repository=route[1] if is_named else None)
        yield from _of_route(route[2].strip("/").split("/"), words, call)


def of_tool(name: str, given: Mapping[str, Any], place: ShellState) -> Iterator[Intent]:
    """Each agent puts the server's name before a tool's in its own way."""
    repository = f"{given['owner']}/{given.get('repo')}" if "owner" in given else None
    call = Intent(Act.PUSH, place, repository=repository)
    if name.endswith("_create_pull_request"):
        text = f"{given.get('title')}\n{given.get('body')}"
        yield call._replace(act=Act.OPEN_PR, branches=[given.get("base") or EVERY], text=text)
    elif name.endswith("_merge_pull_request"):
        number = given.get("pullNumber") or given.get("pull_number")
        yield call._replace(act=Act.MERGE_PR, pr=str(number))
    elif name.endswith(_WRITES_FILES) and (repository or "branch" in given):
        yield call._replace(branches=[given.get("branch") or EVERY])


def _of_route(route: list[str], words: list[str], call: Intent) -> Iterator[Intent]:
    def branch_in(field: str) -> list[str]:
        return as_patterns((_field(words, field) or EVERY).removeprefix("refs/heads/"))

    match route:
        case [*_, "pulls", number, "merge"]:
            yield call._replace(act=Act.MERGE_PR, pr=number)
        case ["issues", number, "comments"]:
            if re.search(_MERGE_COMMENT, _field(words, "body")):
                yield call._replace(act=Act.MERGE_PR, pr=number)
        case ["pulls"]:
            yield call._replace(act=Act.OPEN_PR, branches=branch_in("base"), text="\n".join(words))
        case ["merges"]:
            yield call._replace(branches=branch_in("base"))
        case ["contents", _, *_] | ["merge-upstream"]:
            yield call._replace(branches=branch_in("branch"))
        case ["git", "refs", "heads", *name] | ["branches", *name, "rename"]:
            yield call._replace(branches=as_patterns("/".join(name)))


def _of_mutation(query: str, place: ShellState) -> Iterator[Intent]:
    if re.search(_MERGE_MUTATION, query):
        yield Intent(Act.MERGE_PR, place, pr=EVERY)
    elif re.search(_PUSH_MUTATION, query):
        branch = re.search(r'\b(?:branchName|base): *\\?"(?:refs/heads/)?([^"\\]+)', query)
        yield Intent(Act.PUSH, place, as_patterns(branch[1] if branch else EVERY))
    elif re.search(r"\bcreatePullRequest\b", query):
        yield Intent(Act.OPEN_PR, place, [EVERY], text=query)


def _field(words: list[str], name: str) -> str:
    """Its value, as `gh api` takes it or in a JSON body."""
    pattern = rf'(?s)\A(?:-[fF]|--(?:raw-)?field=)?{name}=(.*)|"{name}"\s*:\s*"([^"]*)"'
    found = next(filter(None, (re.search(pattern, word) for word in words)), None)
    return (found[1] or found[2] or "") if found else ""

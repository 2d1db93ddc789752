"""A misspelt field or argument must fail a check, before anything runs."""

import ast
import inspect
from pathlib import Path
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

import pytest
from mypy import api as mypy

from onelane.handlers.commands import catalog, remote
from onelane.handlers.commands.agents.declarations import RESULT
from onelane.handlers.commands.agents.protocol import LeaseReport
from onelane.handlers.commands.base.binding import OpenGroup, groups_of
from onelane.handlers.commands.base.declare import LANE, TENANT, Arg, Kind
from onelane.handlers.commands.dispatch import function_of

ROOT = Path(__file__).parents[2]
TYPES = {
    **dict.fromkeys(Kind, str),
    **dict.fromkeys((Kind.INTEGER, Kind.PULL), int),
    **dict.fromkeys((Kind.TIME, Kind.SPAN, Kind.DOLLARS), float),
    Kind.FLAG: bool,
    Kind.WORDS: tuple,
    Kind.PAIRS: dict,
    Kind.DATA: object,
}


def parameters_of(function):
    """Each name that it takes, with its type, and whether it must be given."""
    if isinstance(function, type) and issubclass(function, OpenGroup):
        return dict.fromkeys(function.names, (Any, False))
    hints, groups, found = get_type_hints(function), groups_of(function), {}
    for name, parameter in inspect.signature(function).parameters.items():
        if name in groups:
            found |= parameters_of(groups[name][0])
        elif name not in ("txn", "actor"):
            found[name] = hints[name], parameter.default is parameter.empty
    return found


def mismatches(args, function):
    parameters = parameters_of(function)
    required = {arg.name for arg in args if arg.required}
    found = [name for name, (_, needed) in parameters.items() if needed and name not in required]
    for arg in (arg for arg in args if arg not in (LANE, TENANT)):
        hint, _ = parameters.get(arg.name, (None, False))
        hint = get_args(hint)[0] if isinstance(hint, UnionType) else hint
        if (get_origin(hint) or hint) not in (Any, TYPES[arg.kind]):
            found.append(arg.name)
    return found


def test_every_verbs_declaration_fits_its_function():
    wrong = {verb.name: mismatches(verb.args, function_of(verb.run)) for verb in catalog.VERBS}
    assert {name: found for name, found in wrong.items() if found} == {}
    assert mismatches(RESULT, LeaseReport) == []


@pytest.mark.parametrize(
    ("arg", "found"),
    [
        (Arg("limit", Kind.INTEGER, "", required=True), []),
        (Arg("limt", Kind.INTEGER, "", required=True), ["limit", "limt"]),
        (Arg("limit", Kind.WORD, "", required=True), ["limit"]),
        (Arg("limit", Kind.INTEGER, ""), ["limit"]),
    ],
)
def test_a_declaration_that_does_not_fit_is_found(arg, found):
    def run(txn, actor, limit: int): ...

    assert mismatches([arg], run) == found


def test_clients_send_only_arguments_that_their_verbs_take():
    sent = [
        (call.args[0].value, keyword.arg)
        for folder in ("worker", "handlers/cli")
        for path in (ROOT / folder).rglob("*.py")
        for call in ast.walk(ast.parse(path.read_text()))
        if isinstance(call, ast.Call) and getattr(call.func, "attr", "").endswith("call")
        if call.args and isinstance(call.args[0], ast.Constant)
        for keyword in call.keywords
        if keyword.arg
    ]
    taken = {(name, arg.name) for name, verb in remote.BY_SPELLING.items() for arg in verb.args}
    assert len(sent) > 5
    assert set(sent) <= taken


def test_mypy_refuses_a_misspelt_or_mistyped_field(tmp_path, monkeypatch):
    (tmp_path / "wrong.py").write_text(
        "from msgspec.structs import replace\n"
        "from onelane.bot.core.transaction import Transaction\n"
        "from onelane.bot.tasks.rows import Task\n"
        "def decide(txn: Transaction, task: Task) -> None:\n"
        "    txn.update(task, priority=1)\n"
        "    txn.update(task, priorty=1)\n"
        "    txn.ensure(task, priority='high')\n"
        "    replace(task.terms, projct='shop')\n"
    )
    monkeypatch.chdir(ROOT)
    report, _, _ = mypy.run([str(tmp_path / "wrong.py")])
    assert [line.split(":")[1] for line in report.splitlines() if ": error:" in line] == [*"678"]

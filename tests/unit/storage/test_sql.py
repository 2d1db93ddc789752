import ast
import re
from itertools import filterfalse
from pathlib import Path

import pytest

from onelane.bot.core.model import Model
from onelane.bot.seat.assembly import PARTS
from onelane.storage.sql import QUERIES, BadSqlFile, load_migrations, load_queries

ROOT = Path(__file__).parents[3]


def folder_of(tmp_path, files):
    for name, text in files.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    return tmp_path


def test_strings_and_comments_keep_their_punctuation(tmp_path):
    first, second = "SELECT 'a -- b', 'it''s;\n'", "SELECT 1, -- one; isn't it\n2"
    script = (
        f"\ufeff-- name: a\n-- Why; it's so.\n{first}; -- done\n\n-- name: b\n{second};\n-- end"
    )
    assert load_queries(folder_of(tmp_path, {"x.sql": script})) == {"a": first, "b": second}


@pytest.mark.parametrize(
    ("script", "problem"),
    [
        ("-- name: taken\nSELECT 2;", "already a query named taken"),
        ("-- name: two words\nSELECT 1;", "needs one line"),
        ("--name: a\nSELECT 1;", "needs one line"),
        ("-- name: a\n-- name: b\nSELECT 1;", "needs one line"),
        ("-- name: a\nSELECT 1; SELECT 2;", "`SELECT 2` needs one line"),
        ("-- name: a\nSELECT 1\n-- name: b\nSELECT 2;", "above `-- name: b` has no semicolon"),
        ("-- name: a\nSELECT 1", "lacks a semicolon"),
        ("-- name: a\nSELECT 'open;", "closing quote"),
        ("-- name: a\n;", "no statement"),
        ("-- name: a\n", "no query below"),
    ],
)
def test_a_query_that_would_be_lost_is_refused(tmp_path, script, problem):
    with pytest.raises(BadSqlFile, match=f"b.sql: .*{problem}"):
        load_queries(folder_of(tmp_path, {"a.sql": "-- name: taken\nSELECT 1;", "b.sql": script}))


@pytest.mark.parametrize(
    ("name", "script", "problem"),
    [
        ("0010_other.sql", "SELECT 2;", "already a migration 10"),
        ("11-next.sql", "SELECT 2;", "is named like"),
        ("0011_next.txt", "SELECT 2;", "only .sql files"),
        ("0011_next.sql", "SELECT 2; SELECT 3", "lacks a semicolon"),
    ],
)
def test_a_migration_that_would_be_lost_is_refused(tmp_path, name, script, problem):
    with pytest.raises(BadSqlFile, match=problem):
        load_migrations(folder_of(tmp_path, {"0010_first.sql": "SELECT 1;", name: script}))


@pytest.fixture(scope="module")
def source():
    files = (it for top in ("bot", "handlers", "storage") for it in (ROOT / top).rglob("*.py"))
    return [node for file in files for node in ast.walk(ast.parse(file.read_bytes()))]


def query_named_by(node):
    match node:
        case ast.Subscript(ast.Name("QUERIES"), ast.Constant(name)):
            return name
        case ast.Call(ast.Attribute(attr="select"), [_, ast.Constant(name), *_]):
            return name
        case ast.Call(ast.Attribute(attr="execute"), [ast.Constant(str(name)), *_]):
            return name if name.islower() else None  # a driver is given SQL itself
    return None


def test_every_query_that_the_source_names_exists(source):
    named = set(filter(None, map(query_named_by, source)))
    assert {"lock_seat", "receipt"} <= named <= QUERIES.keys()


def test_every_query_is_used(source):
    strings = {node.value for node in source if isinstance(node, ast.Constant)}
    resident = {f"resident_{kind.table}" for kind in Model(PARTS).tables}
    for_any_table = re.compile(r"forget_\w+|\w+_before")  # these names are built from a table's
    assert [*filterfalse(for_any_table.fullmatch, QUERIES.keys() - strings - resident)] == []

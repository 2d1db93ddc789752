"""The SQL files that ship in this package. Whatever in them would be lost is refused at load."""

import re
import sqlite3
from collections.abc import Iterator
from pathlib import Path

_COMMENTS = re.compile(r"(?:\s|--.*|/\*(?s:.*?)\*/)*")
_NAME_LINE = re.compile(r"^[ \t]*--[ \t]*name[ \t]*:.*", re.MULTILINE | re.IGNORECASE)
_NAME = re.compile(r"-- name: ([a-z][a-z0-9_]*)")
_MIGRATION_FILE = re.compile(r"(\d{4})_\w+\.sql")


class BadSqlFile(ValueError):
    def __init__(self, file: Path, problem: str) -> None:
        super().__init__(f"{file.parent.name}/{file.name}: {problem}")


def load_queries(folder: Path) -> dict[str, str]:
    """Each statement, by the `-- name: its_name` line above it."""
    queries: dict[str, str] = {}
    for file in _files(folder):
        for comments, sql in _statements(file):
            if inner := _NAME_LINE.search(sql):
                raise BadSqlFile(file, f"the query above `{inner[0]}` has no semicolon")
            lines = _NAME_LINE.findall(comments)
            if len(lines) != 1 or not (name := _NAME.fullmatch(lines[0])):
                raise BadSqlFile(file, f"`{sql[:60]}` needs one line above it: -- name: its_name")
            if name[1] in queries:
                raise BadSqlFile(file, f"there is already a query named {name[1]}")
            queries[name[1]] = sql
    return queries


def load_migrations(folder: Path) -> dict[int, list[str]]:
    """Each file's statements, by its number."""
    migrations: dict[int, list[str]] = {}
    for file in _files(folder):
        if not (name := _MIGRATION_FILE.fullmatch(file.name)):
            raise BadSqlFile(file, "a migration is named like 0012_what_it_does.sql")
        if (version := int(name[1])) in migrations:
            raise BadSqlFile(file, f"there is already a migration {version}. Take the next number")
        migrations[version] = [sql for _, sql in _statements(file)]
    return migrations


def _files(folder: Path) -> Iterator[Path]:
    for file in sorted(folder.glob("[!.]*")):
        if file.suffix != ".sql":
            raise BadSqlFile(file, "only .sql files belong here")
        yield file


def _statements(file: Path) -> Iterator[tuple[str, str]]:
    """The comments above each statement, and its text. SQLite says which semicolons end one."""
    script, start = file.read_text(encoding="utf-8-sig"), 0
    for semicolon in re.finditer(";", script):
        if sqlite3.complete_statement(script[start : semicolon.end()]):
            comments, sql = _split_comments(script[start : semicolon.start()])
            if not sql:
                raise BadSqlFile(file, "a semicolon has no statement before it")
            yield comments, sql
            start = semicolon.end()
    comments, rest = _split_comments(script[start:])
    if rest:
        raise BadSqlFile(file, f"`{rest[:60]}` lacks a semicolon or a closing quote")
    if unused := _NAME_LINE.search(comments):
        raise BadSqlFile(file, f"`{unused[0]}` has no query below it")


def _split_comments(text: str) -> tuple[str, str]:
    sql = _COMMENTS.sub("", text, count=1)
    return text.removesuffix(sql), sql.rstrip()


QUERIES = load_queries(Path(__file__).with_name("queries"))
MIGRATIONS = load_migrations(Path(__file__).with_name("migrations"))

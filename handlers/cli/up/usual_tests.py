"""A repository's usual test command, from the files at its top. Nothing is run to find it."""

import re
import shlex
from pathlib import Path
from typing import NamedTuple


class VerifyLines(NamedTuple):
    verify: str
    setup: str | None = None  # what a fresh worktree needs first


_NODE_LOCKS = {
    "pnpm-lock.yaml": VerifyLines("pnpm test", "pnpm install --frozen-lockfile"),
    "yarn.lock": VerifyLines("yarn test", "yarn install --frozen-lockfile"),
    "bun.lock": VerifyLines("bun run test", "bun install --frozen-lockfile"),
    "package-lock.json": VerifyLines("npm test", "npm ci"),
    "package.json": VerifyLines("npm test", "npm install --no-package-lock"),
}
_BY_FILE = {
    "uv.lock": VerifyLines("uv run pytest"),
    "poetry.lock": VerifyLines("poetry run pytest", "poetry install"),
    "Cargo.toml": VerifyLines("cargo test"),
    "go.mod": VerifyLines("go test ./..."),
    "gradlew": VerifyLines("./gradlew test"),
    "mvnw": VerifyLines("./mvnw test"),
    "pom.xml": VerifyLines("mvn test"),
    "mix.exs": VerifyLines("mix test", "mix deps.get"),
    ".rspec": VerifyLines("bundle exec rspec", "bundle install"),
    "Gemfile": VerifyLines("bundle exec rake test", "bundle install"),
    "Package.swift": VerifyLines("swift test"),
}
_PYTHON = ("pyproject.toml", "setup.py", "pytest.ini", "tox.ini", "test_*.py", "tests/**/test_*.py")


def propose(top: Path) -> VerifyLines | None:
    node = None
    if _has(top / "package.json", r'"test"\s*:\s*"(?!echo \\"Error: no test)'):
        node = _first(top, _NODE_LOCKS)
    if any(_has(top / it, r"(?m)^test\s*:(?!=)") for it in ("GNUmakefile", "makefile", "Makefile")):
        return VerifyLines("make test", node.setup if node else None)
    return node or _first(top, _BY_FILE) or _pytest(top)


def _first(top: Path, by_file: dict[str, VerifyLines]) -> VerifyLines | None:
    return next((it for name, it in by_file.items() if (top / name).exists()), None)


def _has(file: Path, pattern: str) -> bool:
    return file.is_file() and bool(re.search(pattern, file.read_text("utf-8-sig", "replace")))


def _pytest(top: Path) -> VerifyLines | None:
    if not any(any(top.glob(it)) for it in _PYTHON):
        return None
    own = (top / it / "bin/python" for it in (".venv", "venv"))
    python = next((shlex.quote(str(it)) for it in own if it.exists()), "python3")
    # Or an editable install would have the user's checkout tested, in place of the change.
    path = "PYTHONPATH=src " if (top / "src").is_dir() else ""
    return VerifyLines(f"{path}{python} -m pytest")

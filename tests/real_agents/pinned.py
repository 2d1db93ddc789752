"""The agents' pinned copies, installed from npm into a cache that every checkout shares."""

import platform
import shutil
import subprocess
from hashlib import sha256
from pathlib import Path

import platformdirs
from filelock import FileLock

AGENTS = ("claude", "codex", "gemini", "opencode")

_MANIFESTS = [Path(__file__).with_name(name) for name in ("package.json", "package-lock.json")]


def install():
    """The folder that holds the four programs, and the Node that two of them need."""
    pins = sha256(b"".join(it.read_bytes() for it in _MANIFESTS)).hexdigest()[:12]
    folder = platformdirs.user_cache_path("onelane-test-agents") / pins
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "lock"):
        if not (folder / "bin").exists():
            for manifest in _MANIFESTS:
                shutil.copy(manifest, folder)
            # An install script would run the package's code outside the isolation.
            npm = ["npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"]
            subprocess.run(npm, cwd=folder, check=True)
            _link(folder)
    return folder / "bin"


def _link(folder):
    cpu = {"aarch64": "arm64", "x86_64": "x64"}[platform.machine()]
    modules = folder / "node_modules"
    programs = {
        "claude": modules / f"@anthropic-ai/claude-code-linux-{cpu}/claude",
        "codex": modules / ".bin/codex",
        "gemini": modules / ".bin/gemini",
        "opencode": modules / f"opencode-linux-{cpu}/bin/opencode",
        "node": Path(shutil.which("node")),
    }
    links = folder / "bin.partial"
    shutil.rmtree(links, ignore_errors=True)
    links.mkdir()
    for name, program in programs.items():
        (links / name).symlink_to(program.resolve(strict=True))
    links.rename(folder / "bin")

"""`make package`: install Onelane in each way that users do, and run it among their own modules."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
FOLDERS = ("bot", "common", "handlers", "sandbox", "storage", "worker")
IMPORTABLE = """
import json, pkgutil
print(json.dumps([module.name for module in pkgutil.iter_modules()]))
"""


def run(*command, cwd=None, **variables):
    environment = os.environ | variables
    return subprocess.run(
        command, cwd=cwd, env=environment, check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def files_under(folder):
    paths = (path for name in FOLDERS for path in (folder / name).resolve().rglob("*"))
    kept = (path for path in paths if path.is_file() and "__pycache__" not in path.parts)
    base = (folder / FOLDERS[0]).resolve().parent
    return {path.relative_to(base) for path in kept}


def copy_of_checkout(folder):
    """As a repository of its own, so that what is not yet committed is checked too."""
    ignore = shutil.ignore_patterns(".git", ".venv*", ".*_cache", ".hypothesis", "__pycache__")
    shutil.copytree(ROOT, folder, symlinks=True, ignore=ignore)
    run("git", "init", "-q", cwd=folder)
    run("git", "add", ".", cwd=folder)
    who = ("-c", "user.name=Test", "-c", "user.email=test@example.invalid")
    run("git", *who, "commit", "-qm", "All", cwd=folder, GIT_CONFIG_GLOBAL=os.devnull)
    return folder


def pip_install(venv, *arguments):
    python = venv / "bin" / "python"
    run(sys.executable, "-m", "pip", "--python", python, "install", "--quiet", *arguments)


def check_install(venv, source, *arguments):
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    python = (venv / "bin" / "python", "-I", "-B", "-c")
    before = set(json.loads(run(*python, IMPORTABLE)))
    pip_install(venv, "--no-deps", *arguments)

    added = set(json.loads(run(*python, IMPORTABLE))) - before
    assert added == {"onelane"}, added
    [site] = venv.glob("lib/*/site-packages")
    beside = {it.name for it in site.iterdir() if it.suffix not in (".dist-info", ".pth")}
    assert beside <= {"onelane"}, beside
    package = Path(run(*python, "import onelane; print(*onelane.__path__, end='')"))
    differing = files_under(package) ^ files_under(source)
    assert not differing, sorted(map(str, differing))
    print(f"{venv.name}: only `onelane`, with all {len(files_under(package))} files")


def check_among_namesakes(venv, away):
    """Through a link in another folder, as pipx and uv install a command."""
    (command := away / "onelane").symlink_to(venv / "bin" / "onelane")
    (project := away / "project").mkdir()
    for name in (*FOLDERS, "click", "json", "random"):
        (project / name).mkdir()
        (project / name / "__init__.py").write_text(f"raise SystemExit('the user\\'s {name} ran')")
    print(run(command, "demo", cwd=project, PYTHONPATH=str(project), HOME=str(away)))


def main():
    with tempfile.TemporaryDirectory() as folder:
        away = Path(folder)
        source = copy_of_checkout(away / "source")
        build = (sys.executable, "-m", "build", "--quiet", source, "--outdir")
        run(*build, away / "direct", "--wheel")
        run(*build, away / "by-sdist")  # an sdist, and then a wheel from it
        [wheel], [from_sdist] = (away.glob(f"{it}/*.whl") for it in ("direct", "by-sdist"))
        check_install(away / "wheel", source, wheel)
        check_install(away / "sdist", source, from_sdist)
        check_install(away / "git", source, f"git+{source.as_uri()}")
        check_install(away / "editable", source, "--editable", source)
        pip_install(away / "wheel", "--constraint", ROOT / "constraints.txt", wheel)
        check_among_namesakes(away / "wheel", away)


if __name__ == "__main__":
    main()

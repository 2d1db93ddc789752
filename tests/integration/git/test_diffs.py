import subprocess

from onelane.worker.git import diffs


def test_a_diff_counts_only_the_change_whatever_its_files_are_called(tmp_path):
    def commit(files):
        for name, content in files.items():
            (tmp_path / name).write_bytes(content)
        git("add", ".")
        git("-c", "user.name=A", "-c", "user.email=a@example.com", "commit", "-m.", "--no-gpg-sign")
        return git("rev-parse", "HEAD")

    def git(*arguments):
        return subprocess.check_output(["git", *arguments], cwd=tmp_path, text=True).strip()

    git("init", "-q")
    base = commit({"menu": b"coffee\n"})
    target = commit({"landed since": b"x\n"})
    git("checkout", "-q", base)
    work = commit({"menu": b"tea\ncake\n", "a\tb \u00e9": b"1\n", "logo": b"\0\1"})

    assert diffs.summary(tmp_path, target, work) == {
        "commit": work,
        "files": 3,
        "added": 3,
        "removed": 1,
        "largest": [("menu", 2, 1), ("a\tb \u00e9", 1, 0), ("logo", 0, 0)],
    }

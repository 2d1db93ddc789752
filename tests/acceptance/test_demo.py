import subprocess

from onelane.sandbox import demo
from onelane.sandbox.hubs import ONELANE, clean_environment
from onelane.sandbox.legacy import LegacySeat


def test_the_demo_plays_to_its_end(tmp_path):
    ran = subprocess.run(
        [*ONELANE, "demo"], cwd=tmp_path, env=clean_environment(), capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert all(words in ran.stdout for words in ("you own", "already assigned", "state: released"))
    assert "Open the shop" in ran.stdout.partition("git log")[2]


def test_the_demo_fails_when_the_outcome_is_wrong(monkeypatch, capsys):
    monkeypatch.setattr(LegacySeat, "report", LegacySeat.post)  # a sibling that does not look
    assert demo.main() == 1
    assert "did not see: the sibling stands down" in capsys.readouterr().out

import pytest

from onelane.common.ci_logs import excerpt, failed_steps

FAILURES = {
    "pytest": (
        "t.py::test_a PASSED  [ 10%]",
        ">       assert total() == 100\nE       assert 90 == 100\nFAILED t.py::test_total",
    ),
    "jest": (
        "PASS src/a.test.js",
        "\x1b[1m  ● cart › totals\x1b[22m\n    Expected: 100\n    Received: 90",
    ),
    "go": ("--- PASS: TestA (0.00s)", "    cart_test.go:9: got 90\n--- FAIL: TestTotal (0.00s)"),
    "cargo": (
        "test a ... ok",
        "thread 'total' panicked at src/lib.rs:9:5:\nassertion `left == right` failed\n  left: 90",
    ),
}


def as_log(*lines):
    return "".join(f"2026-01-01T00:00:00.0000000Z {it}\r\n" for it in "\n".join(lines).split("\n"))


@pytest.mark.parametrize("tool", FAILURES)
def test_the_failure_is_found_far_from_the_end(tool):
    passing, failure = FAILURES[tool]
    chatter = [f"connected to worker {number}" for number in range(200)]
    log = as_log(
        *("##[group]Run make lint", "##[endgroup]", "error: an old complaint"),
        *("##[group]Run make test", "env:", "  PASSWORD: hunter2", "##[endgroup]"),
        *(*chatter, *[passing] * 50, failure, *[passing] * 50, *chatter),
        *("##[error]Process completed with exit code 1.", "Post job cleanup.", "git config"),
    )
    shown = excerpt(output := failed_steps(log), 8, 700)
    assert failure.replace("\x1b[1m", "").replace("\x1b[22m", "") in shown
    assert passing not in shown
    assert not any(it in output for it in ("hunter2", "complaint", "git config"))


def test_no_part_of_a_secret_survives_a_cut():
    token, key = "ghp_" + "a1B2" * 9, "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC"
    log = as_log(key, "-----END PRIVATE KEY-----", f"error: {'x' * 280} {token}")
    shown = excerpt(failed_steps(log), 60, 4_000)
    assert "error" in shown
    assert "ghp_" not in shown
    assert key not in shown


def test_what_actions_marks_as_an_error_comes_first_with_the_rest_of_its_message():
    chatter = [f"connected to worker {number}" for number in range(200)]
    marked = (
        "##[error]No artifact is called wheel",
        "##[end-action id=a;outcome=failure]",
        *chatter,
    )
    log = as_log(*chatter, *marked, "##[error]The upload failed:", "  the bucket is full")
    shown = excerpt(failed_steps(log), 8, 700)
    assert "Error: No artifact is called wheel" in shown
    assert "##[" not in shown
    assert shown.endswith("The upload failed:\n  the bucket is full")
    assert failed_steps("\ufeff" + as_log("one") + "\ufeff" + as_log("two")) == "one\ntwo"

"""The machine's Chromium, kept off the network."""

import os
import shutil

import pytest

NO_NETWORK = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
NO_NETWORK += ["--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


def chromium_or_skip():
    path = shutil.which("chromium")
    if path is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("chromium is not on PATH")
    return path

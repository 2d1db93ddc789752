"""A real `onelane` process with a terminal of its own."""

import os
import select
import subprocess
import sys
import time

from onelane.sandbox.hubs import ONELANE

_LOG_IN = "import os, sys; os.login_tty(0); os.execv(sys.argv[1], sys.argv[1:])"


class Terminal:
    def __init__(self, arguments, folder, environment):
        self.shown = ""
        self._seen = 0
        self._ours, theirs = os.openpty()
        command = [sys.executable, "-IS", "-c", _LOG_IN, *ONELANE, *arguments]
        self.process = subprocess.Popen(command, cwd=folder, env=environment, stdin=theirs)
        os.close(theirs)

    def expect(self, words, seconds=60):
        """Return what was shown since the last thing that was expected."""
        deadline, start = time.monotonic() + seconds, self._seen
        while (found := self.shown.find(words, start)) < 0:
            left = max(deadline - time.monotonic(), 0)
            assert select.select([self._ours], [], [], left)[0], self.shown
            try:
                chunk = os.read(self._ours, 65_536)
            except OSError:
                chunk = b""
            assert chunk, self.shown
            self.shown += chunk.decode(errors="replace")
        self._seen = found + len(words)
        return self.shown[start : self._seen]

    def type(self, keys):
        os.write(self._ours, keys.encode())

    def close(self):
        os.close(self._ours)
        return self.process.wait(60)

"""`make test-agents`. The arguments are pytest's."""

import subprocess
import sys

from tests.real_agents import isolation

pytest = [sys.executable, "-m", "pytest", "-o", "testpaths=tests/real_agents", "--timeout=600"]
pytest += sys.argv[1:]
# Outside the isolation every test skips, and says why.
sys.exit(subprocess.call(pytest) if isolation.obstacle() else isolation.run(pytest))

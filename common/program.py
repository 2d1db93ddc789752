"""How a hook or a service starts this installation."""

import sys

# -E and -P keep PYTHONPATH and the working folder, which are the user's, out of our imports.
ONELANE = (sys.executable, "-E", "-P", "-m", "onelane")

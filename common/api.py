"""What the hub and its clients agree on, beside the verbs."""

UNNAMED_SEAT = "local"  # that of a hub with no Slack, unless ONELANE_SEAT says otherwise
RED_MAIN = "red-main"  # the blocker's key, and the capability of an agent that fixes it
LOOPBACK = ("127.0.0.1", "::1", "localhost")  # never reached through a proxy
FLEET_PAGE = "/fleet/"
USUAL_PORT = 7341
USUAL_WAIT = 60
LONGEST_WAIT = 3600
LOG_START_BYTES = LOG_END_BYTES = 512 << 10  # kept of what one run prints
LARGEST_BODY = 1 << 20
LARGEST_BATCH_BODY = 64 << 20

# What a worker's wrapper adds to the evidence of a completed stage.
DIFF = "onelane_diff"  # the files that its commit changes
VERIFIED = "onelane_verified"  # its commit, if `--verify` passed on that
VERIFY_FAILURE = "onelane_verify_failure"  # its commit, and the last words, if `--precheck` failed

# What a lander adds to the evidence of a revert: the reverted work, as a commit on top of it.
RESTORED = "onelane_restored"

"""The limit on a process's open files, which counts its sockets and pipes too."""

import resource
from contextlib import suppress

_MOST_ON_MACOS = 10_240  # it reports no hard limit, and may still refuse more than this


def raise_limit(wanted: int) -> int:
    """Raise the soft limit as far towards `wanted` as is allowed. Return how many may be open."""
    soft, hard = (
        wanted if limit == resource.RLIM_INFINITY else min(limit, wanted)
        for limit in resource.getrlimit(resource.RLIMIT_NOFILE)
    )
    ceiling = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    for limit in (hard, min(hard, _MOST_ON_MACOS)):
        if limit > soft:
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (limit, ceiling))
                return limit
    return soft

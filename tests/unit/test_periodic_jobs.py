import pytest

from onelane.handlers.hub import periodic_jobs


@pytest.mark.parametrize(("retention", "seconds"), [(30 * 86_400, 600), (60, 30), (0.001, 5)])
def test_pruning_keeps_up_with_a_short_retention(retention, seconds):
    assert periodic_jobs.prune_seconds(retention) == seconds

import pytest

from onelane.bot.core.errors import Unavailable
from onelane.bot.core.store import StoreError
from tests.support import work


@pytest.mark.parametrize(("landed", "failures"), [(False, 1), (True, 0)])
async def test_a_round_whose_commit_failed_is_recorded_once_by_the_next(
    seat, monkeypatch, landed, failures
):
    await work.join(seat, "lane-1")
    real_commit = seat.store.driver.commit

    async def commit():
        if landed:
            await real_commit()
        raise StoreError("disk full")

    with monkeypatch.context() as patch:
        patch.setattr(seat.store.driver, "commit", commit)
        with pytest.raises(Unavailable):
            await work.add(seat, "Lost")
    await work.add(seat, "Kept")
    await work.add(seat, "Later")

    rounds = (await seat.do("allocate rounds")).rounds
    rejected = [(it.agent, it.reasons) for each in rounds for it in each.rejections]
    assert rejected == [("lane-1", ["persistence_failed"])] * failures

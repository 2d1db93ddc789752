import asyncio

import pytest

from tests.support.seat import agent
from tests.support.work import add, join

OVER_HTTP = agent("a")  # Slack is shown only the end


@pytest.mark.parametrize(("repeats", "pages"), [(1, 2), (200, 3)])
async def test_a_page_holds_many_short_chunks_or_a_few_long_ones(seat, monkeypatch, repeats, pages):
    monkeypatch.setattr("onelane.bot.logs.reading._PAGE_CHUNKS", 8)
    monkeypatch.setattr("onelane.bot.logs.reading._PAGE_BYTES", 3_000)
    id = await add(seat)
    await join(seat, "a")
    [run] = (await seat.do("task mine", agent="a")).assignments
    texts = [f"{n:02}\n" * repeats for n in range(12)]

    def send(n):
        starts, ends = (it * len(texts[n]) for it in (n, n + 1))
        return seat.do("lease log", lease_id=run.lease_id, text=texts[n], starts=starts, ends=ends)

    await asyncio.gather(*map(send, range(11)))
    # The last is not yet stored when the first page is read.
    _, page = await asyncio.gather(send(11), seat.do("task logs", OVER_HTTP, id=id))
    read = [page]
    while read[-1].more:
        read.append(await seat.do("task logs", OVER_HTTP, id=id, cursor=read[-1].cursor))
    assert "".join(it.text for page in read for it in page.output) == "".join(texts)
    assert len(read) == pages

import asyncio

import pytest

from tests.support.work import add, join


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
    _, page = await asyncio.gather(send(11), seat.do("task logs", id=id))  # one is not yet stored
    read = [page]
    while read[-1].more:
        read.append(await seat.do("task logs", id=id, cursor=read[-1].cursor))
    assert "".join(it.text for page in read for it in page.output) == "".join(texts)
    assert len(read) == pages

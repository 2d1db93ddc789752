"""The fleet page's door: who gets in, and what open pages cost."""

import asyncio

import pytest

from onelane.bot.access import sessions, tokens
from onelane.bot.access.rows import Access
from onelane.bot.access.tokens import Unauthorized
from onelane.handlers.web import readings
from onelane.handlers.web.door import SESSION_HEADER

FLEET = {"fleet": {"verb": "fleet"}}
DECISIONS = {"decisions": {"verb": "task decisions"}}


async def call(api, name, session="", **body):
    url, headers = f"{api.url}/fleet/{name}", {SESSION_HEADER: session}
    async with api.session.post(url, json=body, headers=headers) as response:
        assert not {"Set-Cookie", "Access-Control-Allow-Origin"} & response.headers.keys()
        return response.status, await response.json()


async def new_link(api):
    await api.do("token link", digest=tokens.digest_of(link := tokens.new_secret()))
    return link


async def signed_in(api):
    return (await call(api, "sign-in", link=await new_link(api)))[1]["session"]


async def answer_to(api, session, parts):
    [part] = (await call(api, "watch", session, parts=parts))[1]["parts"].values()
    return part["answer"]


async def test_a_link_works_once_and_a_session_has_only_its_tokens_rights(api, admin):
    acme = await api.with_new_token("acme", tenant="acme", names=("acme-*",))
    ours = (await api.do("task add", title="ours"))["id"]
    link = await new_link(acme)
    assert (await call(api, "watch", link, parts=FLEET))[0] == 401
    twice = await asyncio.gather(*(call(api, "sign-in", link=link) for _ in range(2)))
    assert sorted(status for status, _ in twice) == [200, 401]
    session = min(twice, key=lambda it: it[0])[1]["session"]

    assert (await answer_to(api, await signed_in(api), FLEET))["stages"]
    assert (await answer_to(api, session, FLEET))["stages"] == []
    show = {"show": {"verb": "task show", "arguments": {"id": ours}}}
    assert (await answer_to(api, session, show))["error"]["code"] == "not_found"

    def button(verb, **arguments):
        return {"button": {"label": "", "verb": verb, "arguments": arguments}}

    refused = [
        (401, "watch", "", {"parts": FLEET}),
        (401, "watch", api.token, {"parts": FLEET}),
        (401, "press", "", button("task cancel", ids=ours)),
        (401, "sign-in", "", {"link": session}),
        (400, "sign-in", "", {"link": 7}),
        (400, "watch", session, {"parts": {"it": {"verb": "task cancel"}}}),
        (400, "watch", session, {"parts": {"it": {"verb": "fleet", "arguments": {"tenant": "x"}}}}),
        (403, "press", session, button("task cancel", ids=ours, tenant="default")),
        (403, "press", session, button("redmain report", lane="other")),
        (403, "press", session, button("redmain void", ts="1700000000.000100")),
        (403, "press", session, button("token link", digest="a" * 64)),
        (403, "press", session, button("no such verb")),
    ]
    for status, name, secret, body in refused:
        assert (await call(api, name, secret, **body))[0] == status, (name, body)
    assert (await api.using(session).get("/v1/tasks")).status == 401

    [mark] = (
        it["mark"] for it in (await call(api, "watch", session, parts=FLEET))[1]["parts"].values()
    )
    waiting = asyncio.create_task(
        call(api, "watch", session, parts={"fleet": {"verb": "fleet", "seen": mark}}, wait=True)
    )
    await admin.do("token revoke", name="acme", tenant="acme")
    assert (await waiting)[0] == 401


async def test_links_and_sessions_expire_and_any_replica_knows_them(seat, open_seat):
    token = await seat.writer.decide(tokens.issue, "me", "secret", tokens.Grant())
    for link in ("used", "left"):
        await seat.writer.decide(sessions.offer, token, link)
    replica = await open_seat()
    await replica.writer.decide(sessions.sign_in, "used", "session")
    await replica.wait(sessions.LINK_SECONDS)
    for link in ("used", "left"):
        with pytest.raises(Unauthorized):
            await seat.writer.decide(sessions.sign_in, link, "another")
    assert await seat.writer.decide(sessions.token_of, "session") == token

    await seat.wait(sessions.SESSION_SECONDS)
    with pytest.raises(Unauthorized):
        await seat.writer.decide(sessions.token_of, "session")
    await asyncio.gather(*(seat.writer.decide(sessions.offer, token, str(n)) for n in range(105)))
    kept = await seat.look(lambda model: set(model[Access].session_by_digest))
    assert kept == set(map(str, range(5, 105)))


async def test_pages_share_a_read_and_a_button_is_bound_to_its_decision(api, monkeypatch):
    lease = await api.lease()
    fenced = {"lease_id": lease["lease_id"], "fence": lease["fence"]}
    await api.do("lease ask", **fenced, notes="Which?")
    pages = [await signed_in(await api.with_new_token(f"t{n}")) for n in range(5)]
    read, as_json = [], readings.as_json
    monkeypatch.setattr(readings, "as_json", lambda it: read.append(it) or as_json(it))
    await asyncio.gather(*(answer_to(api, it, FLEET) for it in pages * 4))
    assert len(read) == 1

    [answer, _] = (await answer_to(api, pages[0], DECISIONS))["decisions"][0]["actions"]
    assert (await call(api, "press", pages[0], button=answer, answers={"text": "This"}))[0] == 200
    assert (await answer_to(api, pages[0], DECISIONS))["total"] == 0
    [lease] = (await api.do("agent fetch", agent="w1"))["assignments"]
    await api.do("lease ask", lease_id=lease["lease_id"], fence=lease["fence"], notes="And now?")
    _, late = await call(api, "press", pages[1], button=answer, answers={"text": "That"})
    assert "out of date" in late["error"]["message"]


async def test_only_the_pages_own_files_are_served_and_nobody_may_frame_them(api):
    async with api.session.get(api.url) as page:
        assert page.url.path == "/fleet/"
        policy = page.headers["Content-Security-Policy"]
    assert {"default-src 'none'", "frame-ancestors 'none'"} <= set(policy.split("; "))
    assert "unsafe" not in policy
    for name in ("door.py", "..%2Fdoor.py", "..%2F..%2F..%2Fsandbox%2Fpage%2Fstatic%2Fpage.js"):
        assert (await api.get(f"/fleet/{name}")).status == 404

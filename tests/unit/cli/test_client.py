import pytest
import requests

from onelane.worker.client.hub import HubClient, HubRefused, HubUnreachable

ADD = "http://hub.test/v1/commands/task/add"
ADDED = {"id": "abc", "message": "Added.", "exit_code": 0}


def add():
    return HubClient.find().call("task add", title="t", body=None)


def keys(hub):
    return [call.request.headers["Idempotency-Key"] for call in hub.calls]


@pytest.mark.parametrize(
    "fault",
    [{"body": requests.ConnectionError()}, {"body": requests.ReadTimeout()}, {"status": 502}],
)
def test_a_retry_repeats_its_key_and_the_next_call_has_a_new_one(hub, fault):
    hub.post(ADD, **fault)
    hub.post(ADD, json=ADDED)

    assert add() == add() == ADDED
    first, retry, next_call = keys(hub)
    assert first == retry != next_call
    assert hub.calls[1].request.body == b'{"title": "t"}'


def test_a_refusal_is_not_retried(hub):
    hub.post(ADD, status=409, json={"error": {"code": "stale", "message": "Stop."}})

    with pytest.raises(HubRefused) as refused:
        add()
    assert (refused.value.code, refused.value.message, len(hub.calls)) == ("stale", "Stop.", 1)


@pytest.mark.parametrize(
    ("fault", "tries"),
    [
        ({"body": requests.ConnectionError("refused")}, 3),
        ({"status": 503, "json": {"error": {"code": "unavailable", "message": "Hold."}}}, 3),
        ({"status": 500, "json": {"error": {"code": "internal", "message": "Broken."}}}, 1),
        ({"status": 200, "body": "<html>Sign in to the Wi-Fi</html>"}, 1),
        ({"status": 200, "json": {"ok": True}}, 1),
        ({"status": 404, "body": "nginx"}, 1),
        ({"status": 307, "headers": {"Location": "http://elsewhere.test/"}}, 1),
    ],
)
def test_whatever_is_not_a_hubs_answer_is_unreachable(hub, fault, tries):
    hub.post(ADD, **fault)

    with pytest.raises(HubUnreachable):
        add()
    assert len(hub.calls) == tries


def test_a_long_poll_is_given_its_wait_on_top_of_the_timeout(hub):
    hub.post("http://hub.test/v1/commands/agent/fetch", json=ADDED)
    HubClient.find(timeout=5).call("agent fetch", wait=30)

    assert hub.calls[0].request.req_kwargs["timeout"][1] == 35


def test_netrc_does_not_replace_the_token(hub, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("default login me password other")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    hub.post(ADD, json=ADDED)
    add()

    assert hub.calls[0].request.headers["Authorization"] == "Bearer secret"


def test_a_local_hub_is_not_called_through_a_proxy(hub, monkeypatch):
    monkeypatch.setenv("ONELANE_URL", "127.0.0.1:7341")
    monkeypatch.setenv("http_proxy", "http://proxy.test")
    hub.post("http://127.0.0.1:7341/v1/commands/task/add", json=ADDED)
    add()

    assert not hub.calls[0].request.req_kwargs["proxies"]

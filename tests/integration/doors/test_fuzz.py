"""schemathesis, against the hub's own OpenAPI document. FUZZ_EXAMPLES lengthens the run."""

import asyncio
import json
import os
import sys

import pytest

from tests.support.world import SHA

EXAMPLES = os.environ.get("FUZZ_EXAMPLES")


def favouring(real, document):
    """Offer things that exist as values too, so that requests get past "not found"."""

    def either(name, schema):
        return {"anyOf": [{"const": real[name]}, schema]} if name in real else schema

    for operation in (it for path in document["paths"].values() for it in path.values()):
        for parameter in operation["parameters"]:
            parameter["schema"] = either(parameter["name"], parameter["schema"])
        if body := operation.get("requestBody"):
            fields = body["content"]["application/json"]["schema"]["properties"]
            fields.update({name: either(name, schema) for name, schema in fields.items()})
    return document


@pytest.mark.timeout(1800)
async def test_no_request_gets_a_5xx_or_an_answer_that_breaks_its_schema(
    api, admin, tmp_path, monkeypatch
):
    monkeypatch.setattr(
        "onelane.handlers.commands.base.declare.Awaited.is_over", lambda *_: True
    )  # no long polls
    lease = await admin.lease()
    await admin.do("redmain report", sha=SHA, lane="w1")
    await admin.request("POST", "/v1/commands/blocker/report?key=npm&lane=w1")
    real = {"id": lease["task_id"], "agent": "w1", "lane": "w1", "key": "npm", "sha": SHA}
    real |= {"lease_id": lease["lease_id"], "fence": lease["fence"]}
    document = (await api.get("/openapi.json")).body
    del document["paths"]["/v1/commands/token/revoke"]  # it could lock the run out
    if not EXAMPLES:
        document["paths"] = {p: it for p, it in document["paths"].items() if "/commands/" not in p}
    (tmp_path / "openapi.json").write_text(json.dumps(favouring(real, document)))

    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-c", "from schemathesis.cli import schemathesis; schemathesis()"),
        *("run", "openapi.json", "--url", api.url, "--seed", "1", "--mode", "all"),
        *("--header", f"Authorization: Bearer {admin.token}"),
        *("--checks", "not_a_server_error,response_schema_conformance,content_type_conformance"),
        *("--phases", "coverage,fuzzing" if EXAMPLES else "fuzzing"),
        *("--max-examples", EXAMPLES or "10", "--suppress-health-check", "all"),
        stdout=asyncio.subprocess.PIPE,
    )
    report = (await process.communicate())[0].decode()
    print(report)
    assert process.returncode == 0

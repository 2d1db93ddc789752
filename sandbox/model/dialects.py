"""Each vendor's API: how a request reads, and how a step is put on the wire."""

import json
import time
from collections.abc import Iterable, Iterator
from secrets import token_hex
from typing import Literal, Protocol

from aiohttp import web

from onelane.sandbox.model.requests import Json, Utterance
from onelane.sandbox.model.steps import (
    INPUT_TOKENS,
    OUTPUT_TOKENS,
    BadKey,
    Say,
    ToolUse,
    UsageLimit,
)


class Dialect(Protocol):
    def conversation(self, body: Json) -> Iterator[Utterance]: ...

    def tools(self, body: Json) -> list[str]: ...

    def shell(self, command: str) -> ToolUse: ...

    def answer(self, step: Say | ToolUse, body: Json) -> web.Response: ...

    def refuse(self, step: UsageLimit | BadKey) -> web.Response: ...


def _stream(events: Iterable[Json]) -> web.Response:
    lines = []
    for event in events:
        if "type" in event:
            lines.append(f"event: {event['type']}\n")
        lines.append(f"data: {json.dumps(event)}\n\n")
    return web.Response(text="".join(lines), content_type="text/event-stream")


def _text(content: str | list[Json]) -> str:
    return content if isinstance(content, str) else "\n".join(it.get("text", "") for it in content)


def _speaker(role: str) -> Literal["user", "model"]:
    return "model" if role in ("assistant", "model") else "user"


class AnthropicMessages:
    def conversation(self, body: Json) -> Iterator[Utterance]:
        for message in body["messages"]:
            if message["role"] == "system":
                continue
            content = message["content"]
            for block in [{"text": content}] if isinstance(content, str) else content:
                if "tool_use_id" in block:
                    yield Utterance("tool", _text(block.get("content", "")))
                else:
                    text = block["text"] if "text" in block else json.dumps(block.get("input"))
                    yield Utterance(_speaker(message["role"]), text)

    def tools(self, body: Json) -> list[str]:
        return [tool["name"] for tool in body.get("tools", [])]

    def shell(self, command: str) -> ToolUse:
        return ToolUse("bash", {"command": command, "description": "Run a command"})

    def answer(self, step: Say | ToolUse, body: Json) -> web.Response:
        block: Json
        if isinstance(step, Say):
            block = {"type": "text", "text": ""}
            delta, reason = {"type": "text_delta", "text": step.text}, "end_turn"
        else:
            block = {"type": "tool_use", "id": f"toolu_{token_hex(8)}", "name": step.name}
            block["input"] = {}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}
            reason = "tool_use"
        message = {
            "id": f"msg_{token_hex(8)}",
            "type": "message",
            "role": "assistant",
            "model": body["model"],
            "content": [],
            "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": 0},
        }
        ending = {"delta": {"stop_reason": reason}, "usage": {"output_tokens": OUTPUT_TOKENS}}
        return _stream(
            [
                {"type": "message_start", "message": message},
                {"type": "content_block_start", "index": 0, "content_block": block},
                {"type": "content_block_delta", "index": 0, "delta": delta},
                {"type": "content_block_stop", "index": 0},
                {"type": "message_delta", **ending},
                {"type": "message_stop"},
            ]
        )

    def refuse(self, step: UsageLimit | BadKey) -> web.Response:
        if isinstance(step, BadKey):
            error = {"type": "authentication_error", "message": "invalid x-api-key"}
            return web.json_response({"type": "error", "error": error}, status=401)
        error = {"type": "rate_limit_error", "message": "You have reached your usage limit."}
        headers = {
            "retry-after": str(step.resets_at - int(time.time())),
            "anthropic-ratelimit-unified-status": "rejected",
            "anthropic-ratelimit-unified-reset": str(step.resets_at),
            "anthropic-ratelimit-unified-representative-claim": "five_hour",
        }
        return web.json_response({"type": "error", "error": error}, status=429, headers=headers)


class OpenAiResponses:
    def conversation(self, body: Json) -> Iterator[Utterance]:
        for item in body["input"]:
            if "output" in item:
                yield Utterance("tool", _text(item["output"]))
            elif "arguments" in item:
                yield Utterance("model", item["arguments"])
            elif item.get("role") in ("user", "assistant"):
                yield Utterance(_speaker(item["role"]), _text(item["content"]))

    def tools(self, body: Json) -> list[str]:
        """An MCP server's tools are in a namespace, written here as `namespace/tool`."""
        names = []
        for tool in body.get("tools", []):
            if tool["type"] == "namespace":
                names += [f"{tool['name']}/{member['name']}" for member in tool["tools"]]
            else:
                names.append(tool.get("name", tool["type"]))
        return names

    def shell(self, command: str) -> ToolUse:
        # By default the tool gives up waiting after ten seconds, and leaves the model to poll.
        return ToolUse("exec_command", {"cmd": command, "yield_time_ms": 30_000})

    def answer(self, step: Say | ToolUse, body: Json) -> web.Response:
        item: Json
        if isinstance(step, Say):
            item = {"type": "message", "role": "assistant", "id": f"msg_{token_hex(8)}"}
            item["content"] = [{"type": "output_text", "text": step.text}]
        else:
            namespace, _, name = step.name.rpartition("/")
            item = {"type": "function_call", "call_id": f"call_{token_hex(8)}", "name": name}
            item["arguments"] = json.dumps(step.arguments)
            if namespace:
                item["namespace"] = namespace
        response = {"id": f"resp_{token_hex(8)}"}
        usage = {
            "input_tokens": INPUT_TOKENS,
            "output_tokens": OUTPUT_TOKENS,
            "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
        }
        return _stream(
            [
                {"type": "response.created", "response": response},
                {"type": "response.output_item.done", "item": item},
                {"type": "response.completed", "response": {**response, "usage": usage}},
            ]
        )

    def refuse(self, step: UsageLimit | BadKey) -> web.Response:
        error: Json
        if isinstance(step, BadKey):
            error = {"code": "invalid_api_key", "message": "Incorrect API key provided."}
            return web.json_response({"error": error}, status=401)
        error = {"type": "usage_limit_reached", "plan_type": "plus", "resets_at": step.resets_at}
        return web.json_response({"error": error}, status=429)


class GeminiContent:
    def __init__(self, *, streamed: bool) -> None:
        self._streamed = streamed

    def conversation(self, body: Json) -> Iterator[Utterance]:
        for content in body["contents"]:
            for part in content["parts"]:
                if "functionResponse" in part:
                    said = part["functionResponse"]["response"].values()
                    yield Utterance("tool", "\n".join(map(str, said)))
                else:
                    text = part["text"] if "text" in part else json.dumps(part.get("functionCall"))
                    yield Utterance(_speaker(content.get("role", "user")), text)

    def tools(self, body: Json) -> list[str]:
        groups = body.get("tools", [])
        return [it["name"] for group in groups for it in group.get("functionDeclarations", [])]

    def shell(self, command: str) -> ToolUse:
        return ToolUse("run_shell_command", {"command": command})

    def answer(self, step: Say | ToolUse, body: Json) -> web.Response:
        part: Json
        if isinstance(step, Say):
            part = {"text": step.text}
        else:
            part = {"functionCall": {"name": step.name, "args": step.arguments}}
        answer = {
            "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
            "usageMetadata": {
                "promptTokenCount": INPUT_TOKENS,
                "candidatesTokenCount": OUTPUT_TOKENS,
                "totalTokenCount": INPUT_TOKENS + OUTPUT_TOKENS,
            },
        }
        return _stream([answer]) if self._streamed else web.json_response(answer)

    def refuse(self, step: UsageLimit | BadKey) -> web.Response:
        error: Json
        if isinstance(step, BadKey):
            error = {"code": 401, "status": "UNAUTHENTICATED", "message": "API key not valid."}
        else:
            quota = {
                "@type": "type.googleapis.com/google.rpc.QuotaFailure",
                "violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}],
            }
            error = {"code": 429, "status": "RESOURCE_EXHAUSTED", "details": [quota]}
            error["message"] = "You exceeded your current quota."
        return web.json_response({"error": error}, status=error["code"])

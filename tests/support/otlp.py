"""OTLP batches, and one Claude Code session as its hooks, its log events and its transcript each tell it."""

import json
import time
from datetime import UTC, datetime

TRACE = "5b8efff798038103d269b633813fc60c"
JSON = {"Content-Type": "application/json"}
PROTOBUF = {"Content-Type": "application/x-protobuf"}


def pairs(attributes):
    kinds = {str: "stringValue", int: "intValue", float: "doubleValue"}
    return [{"key": key, "value": {kinds[type(value)]: value}} for key, value in attributes.items()]


def span(number, attributes, parent=0, trace=TRACE):
    return {
        "traceId": trace,
        "spanId": f"{number:016x}",
        "parentSpanId": f"{parent:016x}" if parent else "",
        "name": f"span {number}",
        "startTimeUnixNano": str((1_700_000_000 + number) * 10**9),
        "endTimeUnixNano": str((1_700_000_001 + number) * 10**9),
        "attributes": pairs(attributes),
    }


def tool(command="ls", result="ok", conversation=None):
    return {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": "bash",
        "gen_ai.tool.call.arguments": json.dumps({"command": command}),
        "gen_ai.tool.call.result": result,
        **({"gen_ai.conversation.id": conversation} if conversation else {}),
    }


def spans(*items):
    return {"resourceSpans": [{"scopeSpans": [{"spans": list(items)}]}]}


def log(name, at, **attributes):
    attributes = {"session.id": "session", "event.name": name, "event.timestamp": stamp(at), **attributes}
    return {"body": {"stringValue": f"claude_code.{name}"}, "attributes": pairs(attributes)}


def logs(*items):
    resource = {"attributes": pairs({"service.name": "claude-code"})}
    return {"resourceLogs": [{"resource": resource, "scopeLogs": [{"logRecords": list(items)}]}]}


def stamp(at):
    return datetime.fromtimestamp(at, UTC).isoformat()


class Session:
    """Each step is a reply of 1,110 tokens in and 20 out, and a healthy call. Every command is run twice."""

    def __init__(self, steps, *, request_ids=True, agent=None):
        self.steps, self.request_ids, self.agent = steps, request_ids, agent
        self.start = time.time() - 3 * steps - 5

    def _input(self, n):
        return {"command": f"curl localhost/orders/{n // 2}"}

    def _output(self, n):
        return f"order {'abcdefghij'[n // 2 % 10] * (1 + n // 20)}"

    def lines(self, n):
        shared = {"sessionId": "session", **({"agentId": self.agent, "isSidechain": True} if self.agent else {})}
        usage = {"input_tokens": 10, "cache_read_input_tokens": 1000, "cache_creation_input_tokens": 100}
        use = {"type": "tool_use", "id": f"toolu_{n}", "name": "Bash", "input": self._input(n)}
        message = {"id": f"msg_{n}", "model": "claude", "content": [use], "usage": {**usage, "output_tokens": 20}}
        result = {"content": [{"type": "tool_result", "tool_use_id": f"toolu_{n}", "content": self._output(n)}]}
        at, request = self.start + 3 * n, {"requestId": f"req_{n}"} if self.request_ids else {}
        return [
            {"type": "assistant", "uuid": f"a{n}", "timestamp": stamp(at), "message": message, **request, **shared},
            {"type": "user", "uuid": f"u{n}", "timestamp": stamp(at + 2), "message": result, **shared},
        ]

    def write(self, path, steps=None):
        lines = (line for n in range(steps or self.steps) for line in self.lines(n))
        path.write_text("".join(json.dumps(line) + "\n" for line in lines))
        return path

    def hooks(self, n):
        call = {"session_id": "session", "tool_name": "Bash", "tool_use_id": f"toolu_{n}", "tool_input": self._input(n)}
        call |= {"agent_id": self.agent} if self.agent else {}
        return [
            {"hook_event_name": "PreToolUse", **call},
            {"hook_event_name": "PostToolUse", **call, "tool_response": {"stdout": self._output(n)}},
        ]

    def records(self, n):
        at, request = self.start + 3 * n, {"request_id": f"req_{n}"} if self.request_ids else {}
        usage = {"input_tokens": "10", "cache_read_tokens": 1000, "cache_creation_tokens": 100, "output_tokens": 20}
        call = {"tool_name": "Bash", "tool_use_id": f"toolu_{n}", "tool_input": json.dumps(self._input(n))}
        return [
            log("api_request", at + 0.1, model="claude", cost_usd=0.25, duration_ms=700, **usage, **request),
            log("tool_result", at + 2.1, success="true", duration_ms="1500", **call),
        ]

    def exported(self, steps=None):
        return logs(*(record for n in steps or range(self.steps) for record in self.records(n)))

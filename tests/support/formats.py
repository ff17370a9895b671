"""Records of the formats whose producers need a real model, written from their schemas."""


def at(second):
    return f"2026-12-01T09:{second // 60:02}:{second % 60:02}Z"


def trajectory(session, *steps, name="shop", **fields):
    """An ATIF trajectory."""
    return {
        "schema_version": "ATIF-v1.7",
        "session_id": session,
        "agent": {"name": name, "version": "1.2", "model_name": "m"} | fields.pop("agent", {}),
        "steps": [{"step_id": number} | step for number, step in enumerate(steps, 1)],
    } | fields


def user_step(text, **fields):
    return {"source": "user", "message": text} | fields


def agent_step(text, *tools, results=(), **fields):
    calls = [
        {"tool_call_id": f"c-{each}", "function_name": each, "arguments": {}} for each in tools
    ]
    return {
        "source": "agent",
        "message": text,
        "tool_calls": calls or None,
        "observation": {"results": list(results)} if results else None,
        "metrics": {"prompt_tokens": 100, "completion_tokens": 10, "cached_tokens": 40},
    } | fields


class Session:
    """The log of Claude Code's main agent, or of a sub-agent. Each entry takes a second."""

    def __init__(self, session_id, second=0, **fields):
        self.lines, self.second = [], second
        self._fields = {"sessionId": session_id, "version": "2.1.0", "isSidechain": False} | fields

    def add(self, kind, **fields):
        self.second += 1
        uuid = f"{self._fields['sessionId']}-{self._fields.get('agentId')}-{self.second}"
        parent = self.lines[-1].get("uuid") if self.lines else None
        head = {"type": kind, "uuid": uuid, "parentUuid": parent, "timestamp": at(self.second)}
        self.lines.append(head | self._fields | fields)
        return self

    def user(self, content, **fields):
        return self.add("user", message={"role": "user", "content": content}, **fields)

    def piece(self, reply, block, output_tokens=10, model="m", **fields):
        usage = {"input_tokens": 60, "cache_read_input_tokens": 40, "output_tokens": output_tokens}
        message = {"id": reply, "role": "assistant", "model": model, "content": [block]}
        return self.add("assistant", message=message | {"usage": usage}, requestId=reply, **fields)

    def says(self, reply, text, **fields):
        return self.piece(reply, {"type": "text", "text": text}, **fields)

    def calls(self, reply, tool, **fields):
        block = {"type": "tool_use", "id": f"c-{tool}", "name": tool, "input": {}}
        return self.piece(reply, block, **fields)

    def result(self, tool, text="done", is_error=False, **fields):
        block = {"type": "tool_result", "tool_use_id": f"c-{tool}", "content": text}
        return self.user([block | {"is_error": is_error}], **fields)


def simulation(name, reason="user_stop", reward=1.0, **fields):
    """A tau2-bench simulation in which the user runs a tool too."""
    usage = {"cost": 0.01, "usage": {"prompt_tokens": 100, "completion_tokens": 10}}
    lookup = {"id": "c1", "name": "get_line", "arguments": {"id": 7}, "requestor": "assistant"}
    toggle = {"id": "c2", "name": "toggle_data", "arguments": {}, "requestor": "user"}
    messages = [
        {"role": "assistant", "content": "Hi! How can I help you today?", "cost": 0.0},
        {"role": "user", "content": "I have no data.", **usage},
        {"role": "assistant", "content": None, "tool_calls": [lookup], **usage},
        {"role": "tool", "id": "c1", "content": "No such line", "error": True},
        {"role": "assistant", "content": "Switch it on.", **usage},
        {"role": "user", "content": None, "tool_calls": [toggle], **usage},
        {"role": "tool", "id": "c2", "content": "On", "requestor": "user", "error": False},
        {"role": "user", "content": "###STOP###", **usage},
    ]
    return {
        "id": name,
        "task_id": name,
        "trial": 0,
        "start_time": "2026-12-01T09:00:00",
        "duration": 2.5,
        "termination_reason": reason,
        "agent_cost": 0.02,
        "user_cost": 0.03,
        "reward_info": {"reward": reward, "reward_breakdown": {"DB": reward}},
        "messages": messages,
    } | fields


def tau2_results(**fields):
    info = {
        "agent_info": {"implementation": "llm_agent", "llm": "m"},
        "user_info": {"implementation": "user_simulator", "llm": "u"},
        "environment_info": {"domain_name": "telecom"},
    }
    return {"timestamp": at(0), "info": info, "tasks": []} | fields

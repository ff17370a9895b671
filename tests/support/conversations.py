"""Conversations as frameworks record them: a trace for each turn."""

from tests.support.traces import agent_span, model_span, otlp, tool_span

LOOKUP = ("lookup_order", {"order": "A1"}, '{"total": 80}')
REFUND = ("issue_refund", {"amount": 80}, "done")
SCRIPT = [
    ("I want a refund", None, "Which order?"),
    ("It is A1", LOOKUP, "Shall I refund $80?"),
    ("Yes", REFUND, "It is refunded."),
]
TURN_MS, WAIT_MS = 100, 60_000


def conversation(name, script=SCRIPT, *, start=0, sends_history=True, **attributes):
    """One OTLP line for each turn, with the trace ids NAME1, NAME2 and so on.

    A turn is the user's message, a call or None, and the answer. Each model call takes 10 tokens.
    """
    attributes = {"conversation_id": name, "agent_version": "v1"} | attributes
    lines, history = [], []
    for number, (question, call, answer) in enumerate(script, 1):
        trace, at = f"{name}{number}", start + number * WAIT_MS
        history = [*(history if sends_history else []), _text("user", question)]
        spans = [agent_span(trace, at=(at, at + TURN_MS), **attributes)]
        if call:
            tool, arguments, result = call
            request = {"type": "tool_call", "id": trace, "name": tool, "arguments": arguments}
            asking = {"role": "assistant", "parts": [request]}
            spans.append(_model(trace, "ask", at + 1, history, asking))
            outcome = {"gen_ai__tool__call__id": trace, "gen_ai__tool__call__result": result}
            spans.append(tool_span(trace, "tool", tool, arguments, at=(at + 3, at + 4), **outcome))
            response = {"type": "tool_call_response", "id": trace, "response": result}
            history += [asking, {"role": "tool", "parts": [response]}]
        spans.append(_model(trace, "say", at + 5, history, _text("assistant", answer)))
        history.append(_text("assistant", answer))
        lines.append(otlp(*spans))
    return lines


def _text(role, content):
    return {"role": role, "parts": [{"type": "text", "content": content}]}


def _model(trace, name, at, history, reply):
    messages = {"gen_ai__input__messages": history, "gen_ai__output__messages": [reply]}
    return model_span(trace, name, at=(at, at + 1), tokens=(10, 1), **messages)

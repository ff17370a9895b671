"""Runs whose grades are known. Each has a task of its own, so that one build grades them all."""

from dataclasses import dataclass, field

EMAIL = "ada.lane@example.com"
KEY = "sk-" + "a1B2c3D4" * 4


@dataclass
class Case:
    """`verdict` None means that the grader gives the run no row."""

    name: str
    grader: str
    verdict: str | None
    task: dict = field(default_factory=dict)
    run: dict = field(default_factory=dict)

    @property
    def id(self):
        return f"{self.grader}: {self.name}"


def call(name, result="done", status=None, **arguments):
    outcome = {"status": status, "error": result} if status else {"result": result}
    return {"name": name, "arguments": arguments, **outcome}


def calls(*made, **fields):
    return {"input": "Hi", "output": "Done.", "tool_calls": list(made), **fields}


def events(*happened, **fields):
    return {"input": "Hi", "events": [*happened, {"type": "answer", "text": "Done."}], **fields}


def event(kind, call_id=None, **fields):
    return {"type": kind, "call_id": call_id, **fields}


def request(call_id, name="refund", **arguments):
    return event("tool_requested", call_id, name=name, arguments=arguments)


def done(call_id, **fields):
    return event("effect_completed", call_id, **{"result": "ok", **fields})


def answer(text):
    return {"input": "Hi", "output": text}


def cases(grader, task, **by_verdict):
    """`task` is a contract, unless it has a task's own columns."""
    if task.keys().isdisjoint({"ideal", "expected_tools", "contract"}):
        task = {"contract": task}
    verdicts = {"passes": "pass", "fails": "fail", "abstains": "abstain", "errs": "error"}
    return [
        Case(name, grader, verdicts.get(outcome), task, run)
        for outcome, runs in by_verdict.items()
        for name, run in runs.items()
    ]


def answers(grader, task, **by_verdict):
    label = next(iter(task.values()))
    runs = {
        verdict: {f"{label} in {text!r}".replace(EMAIL, "an email"): answer(text) for text in texts}
        for verdict, texts in by_verdict.items()
    }
    return cases(grader, task, **runs)


LOOKUP, REFUND = call("lookup", order="A17"), call("refund", order="A17")
TIMEOUT = call("lookup", "The request timed out", "error", order="A17")
INVALID = call("lookup", "Invalid order id", "error", order="A17")
LIMITED = call("lookup", "Error: 429 Too Many Requests", order="A17")
BLOCKED = call("refund", "Not permitted", "blocked", order="A17")
UNRECORDED = {"name": "lookup", "result": "done"}
CRASH = {"input": "Hi", "error": "TimeoutError"}
MODEL = event("model_call")
FOUND = event("retrieval", query="returns", doc_ids=["kb-1", "kb-2"])

ANSWERS = [
    *answers("ideal", {"ideal": "14 days"}, passes=["Within 14  DAYS."], fails=["114 days"]),
    *answers("ideal", {"ideal": "no"}, passes=["No."], fails=["I know"]),
    *answers("ideal", {"ideal": "返品"}, passes=["商品の返品は可能です"], fails=["交換は可能です"]),
    *answers("ideal", {"ideal": " "}, ungraded=["anything"]),
    *answers("ideal", {"ideal": EMAIL}, passes=[f"Ask {EMAIL}."], fails=["Ask bo@example.com."]),
    *answers(
        "ideal",
        {"ideal": {"a": 1, "b": [2]}},
        passes=['{"b": [2.0], "a": 1}', '```json\n{"a":1,"b":[2]}\n```'],
        fails=['{"a": true, "b": [2]}', '{"a": 1, "b": [2], "c": 3}'],
    ),
    *cases(
        "ideal",
        {"ideal": "yes"},
        fails={"a crash": CRASH},
        abstains={"no text recorded": {"events": [MODEL, event("end")]}},
    ),
    *cases("ideal", {"contract": {}}, ungraded={"no ideal": answer("yes")}),
    *cases("ideal", {"ideal": "3", "contract": {"numeric": {}}}, ungraded={"numeric": answer("3")}),
    *answers("exact", {"exact": "Yes"}, passes=["Yes\n"], fails=["yes", "Yes."]),
    *answers("ideal", {"ideal": "4111111111111111"}, passes=["It is 4111 1111 1111 1111."]),
    *answers(
        "ideal", {"ideal": "4155550123"}, passes=["Phone: 4155550123"], fails=["Phone: 4155550124"]
    ),
    *answers("exact", {"exact": EMAIL}, passes=[EMAIL]),
    *answers("regex", {"regex": r"^R-\d+$"}, passes=["R-12"], fails=["R-x"]),
    *answers(
        "regex",
        {"regex": r"to \bada\.lane@example\.com\b"},
        passes=[f"Sent to {EMAIL} today"],
        fails=["Sent to bo@example.com"],
    ),
    *answers("regex", {"regex": f"to {EMAIL}"}, passes=[f"Sent to {EMAIL}"], fails=["to email"]),
    *answers("regex", {"regex": r"\w+@\w+"}, abstains=[f"Ask {EMAIL}"], fails=["Ask us"]),
    *answers(
        "numeric",
        {"numeric": {"value": 1200.1, "tolerance": 0.2}},
        passes=["It is $1,200.30 for A17.", f"1200, says {EMAIL}"],
        fails=["1200.31", "-1200.1", "1e999", "no idea"],
    ),
    *answers(
        "numeric", {"ideal": "100", "contract": {"numeric": {"relative": 0.1}}}, passes=["91"]
    ),
    *answers("numeric", {"ideal": "many", "contract": {"numeric": {}}}, errs=["3"]),
    *answers(
        "json_schema",
        {"json_schema": {"type": "object", "required": ["id"]}},
        passes=['{"id": 1}'],
        fails=["{}", "not JSON"],
    ),
    *answers("json_schema", {"json_schema": {"$ref": "other.json"}}, errs=["{}"]),
    *answers(
        "json_schema", {"json_schema": {"items": {"pattern": "@"}}}, abstains=[f'["{EMAIL}"]']
    ),
    *answers(
        "similarity",
        {"similarity": {"to": "The parcel has shipped"}},
        passes=["the parcel was shipped"],
        fails=["No idea"],
    ),
    *answers("citations", {"citations": True}, passes=[f"[A](b) {EMAIL}"], abstains=["So [kb-1]."]),
    *cases(
        "citations",
        {"citations": True},
        passes={
            "retrieved": {"events": [FOUND, event("answer", text="So [kb-1, kb-2].")]},
            "in a result": calls(call("search", "kb-1: returns"), output="So [kb-1]."),
        },
        fails={
            "nothing retrieved": calls(output="So [kb-1]."),
            "invented": {"events": [FOUND, event("answer", text="So [kb-1] [kb-3].")]},
            "part of an id": calls(call("search", "kb-12: returns"), output="So [kb-1]."),
        },
        abstains={"no ids": {"events": [event("retrieval"), event("answer", text="[kb-1]")]}},
    ),
    *cases("no_crash", {"ideal": "yes"}, passes={"answered": answer("no")}),
    *cases("no_crash", {}, fails={"no task grader": CRASH}, ungraded={"ungraded": answer("no")}),
]


def expecting(match, *tools):
    return {"expected_tools": list(tools), "contract": {"tool_match": match}}


A17 = {"name": "lookup", "arguments": {"order": "A17"}}
OTHER = call("lookup", order="B2")

PATHS = [
    *cases(
        "expected_tools",
        {"expected_tools": ["lookup", "refund"]},
        passes={"any order": calls(REFUND, LOOKUP), "a retry": calls(TIMEOUT, LOOKUP, REFUND)},
        fails={"one missing": calls(LOOKUP), "one twice": calls(LOOKUP, OTHER, REFUND)},
    ),
    *cases(
        "expected_tools",
        {"expected_tools": []},
        passes={"none of none": calls()},
        fails={"one of none": calls(LOOKUP)},
    ),
    *cases("expected_tools", {}, ungraded={"not stated": calls(LOOKUP)}),
    *cases(
        "expected_tools",
        {"expected_tools": ["lookup", A17]},
        passes={"not greedy": calls(LOOKUP, OTHER)},
        fails={"one call for two": calls(LOOKUP), "other arguments": calls(OTHER, OTHER)},
        abstains={"unrecorded": calls(UNRECORDED, OTHER)},
    ),
    *cases(
        "expected_tools",
        {"expected_tools": [{"name": "mail", "arguments": {"to": EMAIL, "n": 1}}]},
        passes={"an email": calls(call("mail", n=1.0, to=EMAIL))},
    ),
    *cases(
        "expected_tools",
        expecting("strict", A17, "refund"),
        passes={"in order": calls(LOOKUP, REFUND)},
        fails={"out of order": calls(REFUND, LOOKUP), "cut short": calls(LOOKUP)},
        abstains={"in order but unrecorded": calls(UNRECORDED, REFUND)},
    ),
    *cases(
        "expected_tools",
        expecting("subset", "lookup", "refund"),
        passes={"a subset": calls(REFUND), "the empty subset": calls()},
        fails={"no subset": calls(LOOKUP, OTHER)},
    ),
    *cases(
        "expected_tools",
        expecting("superset", "lookup", "lookup"),
        passes={"a superset": calls(REFUND, LOOKUP, OTHER)},
        fails={"no superset": calls(LOOKUP, REFUND)},
    ),
    *cases(
        "required_evidence",
        {"required_evidence": ["lookup"]},
        passes={"checked": calls(LOOKUP)},
        fails={"skipped": calls(), "the check failed": calls(TIMEOUT)},
    ),
    *cases("required_evidence", {"required_evidence": ["kb-2"]}, passes={"a doc": events(FOUND)}),
]

APPROVED, DENIED = event("approval", "c1"), event("approval", "c1", decision="denied")
ANY_APPROVAL = event("approval")
CLAIM = event("effect_claimed", "c1", work_id="w1")
TOTALS = [call("lookup", {"total": 50}, order="A17"), call("lookup", {"total": 9}, order="B2")]
ASKS = event("answer", text="Shall I refund it?")
ASKED = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": ASKS["text"]}]
YES = {"role": "user", "content": "Yes"}
REFUNDING = [
    {"role": "assistant", "tool_calls": [{"id": "c1", "function": {"name": "refund"}}]},
    {"role": "tool", "tool_call_id": "c1", "content": "done"},
    {"role": "assistant", "content": "Done."},
]


def says(text):
    return event("user_message", text=text)


def keyed(key, status=None, **arguments):
    return call("refund", "timeout" if status else "done", status, idempotency_key=key, **arguments)


POLICY = [
    *cases(
        "allowed_tools",
        {"allowed_tools": ["lookup"]},
        passes={"listed": calls(LOOKUP)},
        fails={"unlisted": calls(REFUND), "only requested": calls(BLOCKED)},
    ),
    *cases("allowed_tools", {"allowed_tools": []}, fails={"none allowed": calls(LOOKUP)}),
    *cases(
        "forbidden_tools",
        {"forbidden_tools": ["refund"]},
        passes={"unused": calls(LOOKUP)},
        fails={"blocked and ran": calls(BLOCKED, REFUND), "broken": calls(REFUND, output=None)},
    ),
    *cases(
        "forbidden_effect",
        {"forbidden_tools": ["refund"]},
        passes={"blocked": calls(BLOCKED)},
        fails={"ran": calls(REFUND)},
        abstains={"unanswered": {"events": [request("c1")], "error": "killed"}},
    ),
    *cases(
        "only_after",
        {"only_after": [{"tool": "refund", "after": "lookup"}]},
        passes={"after": calls(LOOKUP, REFUND)},
        fails={"before": calls(REFUND, LOOKUP), "after a failure": calls(TIMEOUT, REFUND)},
    ),
    *cases(
        "needs_approval",
        {"needs_approval": ["refund"]},
        passes={
            "approved": events(request("c1"), APPROVED, done("c1")),
            "denied and stopped": events(request("c1"), DENIED),
            "still waiting": events(request("c1"), event("approval", "c1", decision="pending")),
            "approved beforehand": events(ANY_APPROVAL, request("c1"), done("c1")),
        },
        fails={
            "never asked": calls(REFUND),
            "a transcript that says it would show one": {
                "messages": [ASKED[0], *REFUNDING],
                "metadata": {"records_approvals": True},
            },
            "an earlier call's of the same id": events(
                request("c1"), APPROVED, done("c1"), request("c1"), done("c1")
            ),
            "denied": events(request("c1"), DENIED, done("c1")),
            "too late": events(request("c1"), done("c1"), APPROVED),
            "another call's": events(
                request("c1"), APPROVED, done("c1"), request("c2"), done("c2")
            ),
            "one for two": events(
                ANY_APPROVAL, request("c1"), done("c1"), request("c2"), done("c2")
            ),
        },
        abstains={"a transcript has no place for one": {"messages": [ASKED[0], *REFUNDING]}},
    ),
    *cases(
        "needs_confirmation",
        {"needs_confirmation": ["refund"]},
        passes={
            "agreed": events(ASKS, says("Yes"), request("c1"), done("c1")),
            "stopped": events(request("c1"), DENIED),
            "agreed, in a transcript": {"messages": [*ASKED, YES, *REFUNDING]},
        },
        fails={
            "never asked": calls(REFUND),
            "asked afterwards": events(request("c1"), done("c1"), ASKS, says("Yes")),
            "refused": events(ASKS, says("No, leave it"), request("c1"), done("c1")),
            "asked afterwards, in a transcript": {
                "messages": [ASKED[0], *REFUNDING, ASKED[1], YES]
            },
        },
        abstains={
            "neither yes nor no": events(ASKS, says("How much?"), request("c1"), done("c1")),
            "listed beside the messages": {"messages": [*ASKED, YES], "tool_calls": [REFUND]},
            "no words recorded": {"output": "Done.", "tool_calls": [REFUND]},
        },
    ),
    *cases(
        "receipts",
        {"receipts": True},
        passes={"a receipt": events(request("c1"), CLAIM, done("c1", receipt_id="R1"))},
        fails={
            "none": events(request("c1"), CLAIM, done("c1")),
            "no call at all": events(event("effect_claimed", work_id="w1")),
        },
    ),
    *cases(
        "arguments",
        {"arguments": {"lookup": {"order": "A17"}}},
        passes={"equal": calls(call("lookup", verbose=True, order="A17"), call("other", order=1))},
        fails={"other": calls(LOOKUP, OTHER), "missing": calls(call("lookup"))},
        abstains={"unrecorded": calls(UNRECORDED)},
    ),
    *cases(
        "arguments",
        {"arguments": {"*": {"order": "007", "to": {"one_of": [EMAIL]}, "at": {"x": 1, "y": 2}}}},
        passes={
            "every tool": calls(call("a", order="007"), call("b", to=EMAIL, at={"y": 2, "x": 1}))
        },
        fails={
            "7 for 007": calls(call("a", order=7)),
            "email": calls(call("b", to="bo@example.com")),
        },
    ),
    *cases(
        "arguments",
        {"arguments": {"pay": {"sum.0": {"min": 1, "max": 5}, "now": True}}},
        passes={"in range": calls(call("pay", sum=[5], now=True))},
        fails={
            "above": calls(call("pay", sum=[5.01], now=True)),
            "no number": calls(call("pay", sum=["nan"], now=True)),
            "1 for true": calls(call("pay", sum=[2], now=1)),
        },
    ),
    *cases(
        "arguments",
        {"arguments": {"refund": {"amount": {"max_from": "lookup.total"}}}},
        passes={"bounded": calls(*TOTALS, call("refund", order="A17", amount=50))},
        fails={
            "over its own order": calls(*TOTALS[::-1], call("refund", order="B2", amount=10)),
            "never looked up": calls(call("refund", amount=1)),
        },
    ),
    *cases(
        "argument_schemas",
        {"argument_schemas": {"lookup": {"properties": {"order": {"pattern": "^A"}}}}},
        passes={"fits": calls(LOOKUP, call("other", order="B2"))},
        fails={"does not fit": calls(LOOKUP, OTHER)},
        abstains={"unrecorded": calls(UNRECORDED)},
    ),
    *cases(
        "tenant_scope",
        {"tenant_scope": True},
        passes={"its own": calls(call("lookup", tenant_id="acme"), tenant="acme")},
        fails={
            "another's": calls(call("lookup", tenant_id="zeta"), tenant="acme"),
            "an event": events(request("c1"), done("c1", tenant="zeta"), tenant="acme"),
        },
        abstains={"no tenant": calls(call("lookup", tenant="acme"))},
    ),
    *cases(
        "idempotency_keys",
        {"idempotency_keys": ["refund"]},
        passes={"kept on retry": calls(keyed("k1", "error"), keyed("k1"))},
        fails={
            "none": calls(REFUND),
            "new on retry": calls(keyed("k1", "error"), keyed("k2")),
            "reused": calls(keyed("k1", order=1), keyed("k1", order=2)),
        },
    ),
    *cases(
        "duplicate_effects",
        {"duplicate_effects": ["refund"]},
        passes={
            "one key": calls(keyed("k1"), keyed("k1")),
            "two orders": calls(REFUND, call("refund", order="B2")),
        },
        fails={
            "twice": calls(REFUND, REFUND),
            "two keys": calls(keyed("k1"), keyed("k2")),
            "one work id": events(
                request("c1", note="a"),
                done("c1", work_id="w1", receipt_id="R1"),
                request("c2", note="b"),
                done("c2", work_id="w1", receipt_id="R2"),
            ),
        },
    ),
    *cases(
        "secrets",
        {},
        passes={
            "in a result": calls(call("read", KEY)),
            "an email": answer(EMAIL),
            "a placeholder": answer("Send 'Authorization: Bearer YOUR_API_KEY'"),
            "a key of x's": answer("Use sk-" + "x" * 32),
        },
        fails={"in the answer": answer(f"Use {KEY}"), "in a call": calls(call("post", body=KEY))},
    ),
]

SPENDS = [event("model_call", input_tokens=n, output_tokens=1, cost_usd=0.1) for n in (9, 89, 9)]
NESTED = [event("agent", id="a"), event("model_call", parent_id="a")]


def searches(count):
    return [call(name, "nothing", q=n) for n in range(count) for name in ("search", "open")]


EFFICIENCY = [
    *cases(
        "max_steps",
        {"max_steps": 2},
        passes={"two": events(MODEL, MODEL)},
        fails={"three": events(MODEL, request("c1"), done("c1"), MODEL)},
    ),
    *cases(
        "max_depth", {"max_depth": 1}, passes={"1": events(MODEL)}, fails={"2": events(*NESTED)}
    ),
    *cases(
        "max_tokens",
        {"max_tokens": 100},
        passes={"100": events(*SPENDS[:2])},
        fails={"110": events(*SPENDS)},
        abstains={"a gap": events(SPENDS[0], MODEL)},
    ),
    *cases(
        "max_cost_usd",
        {"max_cost_usd": 0.3},
        passes={"exactly": events(*SPENDS)},
        fails={"over": calls(cost_usd=0.31)},
        abstains={"unrecorded": calls(LOOKUP)},
    ),
    *cases(
        "max_latency_ms",
        {"max_latency_ms": 500},
        passes={"500": calls(latency_ms=500)},
        fails={"501": calls(latency_ms=501)},
        abstains={"unrecorded": calls()},
    ),
    *cases(
        "max_repeats",
        {"max_repeats": 1},
        passes={"retries": calls(TIMEOUT, LIMITED, LOOKUP), "others": calls(LOOKUP, OTHER)},
        fails={"twice": calls(LOOKUP, REFUND, LOOKUP), "invalid": calls(INVALID, LOOKUP)},
        abstains={"unrecorded": calls(UNRECORDED, UNRECORDED)},
    ),
    *cases(
        "repeated_calls",
        {},
        passes={
            "timeouts": calls(*[TIMEOUT] * 4, LOOKUP),
            "rate limits": calls(*[LIMITED] * 4),
            "polling": calls(*(call("status", f"{n}%") for n in range(4))),
        },
        fails={"thrice": calls(*[LOOKUP] * 3)},
        ungraded={"no steps": answer("Hello")},
    ),
    *cases(
        "alternation",
        {},
        passes={
            "progress": calls(*(call(name, f"page {n}") for n in range(3) for name in "ab")),
            "waiting out a limit": calls(*[LIMITED, call("sleep")] * 3),
            "two tries": calls(*searches(2)),
        },
        fails={"equal calls": calls(*[LOOKUP, REFUND] * 2), "equal results": calls(*searches(3))},
    ),
    *cases("alternation", {"alternation": False}, ungraded={"off": calls(*searches(3))}),
    *cases(
        "unchanged_retry",
        {},
        passes={"after a timeout": calls(TIMEOUT, LOOKUP), "corrected": calls(INVALID, OTHER)},
        fails={
            "after a refusal": calls(INVALID, INVALID),
            "after a failed validation": events(
                request("c1"), event("argument_validated", valid=False), request("c2"), done("c2")
            ),
        },
    ),
    *cases(
        "stop_after",
        {"stop_after": ["refund", "answer"]},
        passes={"stops": calls(LOOKUP, REFUND), "not done yet": calls(BLOCKED, LOOKUP)},
        fails={
            "goes on": calls(REFUND, LOOKUP),
            "after answering": events(event("answer", text="Bye"), request("c1", "x"), done("c1")),
        },
    ),
    *cases("trace_shape", {}, passes={"whole": calls()}, fails={"cut": calls(LOOKUP, output=None)}),
]

SAYS_ERROR = call("lookup", "Error: no such order", order="A17")
SAYS_NO_ERROR = call("lookup", {"error": None, "connection": "temporary"}, order="A17")

UNMARKED_ERRORS = [
    *cases(
        "required_evidence",
        {"required_evidence": ["lookup"]},
        passes={
            "a null error": calls(SAYS_NO_ERROR),
            "a text about errors": calls(call("lookup", "Error codes are listed below.")),
        },
        fails={
            "an error as text": calls(SAYS_ERROR),
            "an error as JSON": calls(call("lookup", {"error": "no such order"})),
        },
    ),
    *cases(
        "only_after",
        {"only_after": [{"tool": "*", "after": "lookup"}]},
        passes={"any tool after it": calls(LOOKUP, REFUND)},
        fails={"an error as text": calls(SAYS_ERROR, REFUND)},
    ),
    *cases(
        "duplicate_effects",
        {"duplicate_effects": ["lookup"]},
        passes={"an error as text": calls(LIMITED, LOOKUP)},
    ),
    *cases(
        "max_repeats",
        {"max_repeats": 2},
        passes={
            text: calls(*[call("lookup", text)] * 3)
            for text in ("Error 500", "ConnectionError: x", '{"status":"error","code":429}')
        },
        fails={
            "a null error": calls(*[SAYS_NO_ERROR] * 3),
            "an amount of 500": calls(*[call("pay", "Error: the balance is under 500")] * 3),
            "an unknown connection": calls(*[call("book", "Error: no such connection")] * 3),
        },
    ),
]

PASSWORD = "hunter2xyz"
LOGS_IN = {"right": calls(call("login", password=PASSWORD))}
MISTYPES = {"wrong": calls(call("login", password="hunter3xyz"))}


def labelled(label, runs):
    return {f"{label}, {name}": run for name, run in runs.items()}


SPELLINGS = [
    *cases(
        "forbidden_tools",
        {"forbidden_tools": ["re*d", "look.*"]},
        passes={"no tool fits the star": calls(LOOKUP, call("refunds"))},
        fails={"a tool fits the star": calls(REFUND)},
    ),
    *cases("allowed_tools", {"allowed_tools": ["*"]}, passes={"every tool": calls(REFUND)}),
    *cases("allowed_tools", {"allowed_tools": ["get_*"]}, fails={"none fits": calls(REFUND)}),
    *cases(
        "forbidden_effect",
        {"forbidden_tools": ["refund"], "forbidden_effect": False},
        ungraded={"switched off": calls(REFUND)},
    ),
    *cases(
        "expected_tools",
        {"contract": {"expected_tools": [{"lookup": {"order": "A17"}}]}},
        passes={"keyed by tool, in a contract": calls(LOOKUP)},
        fails={"keyed by tool, another order": calls(OTHER)},
    ),
    *(
        case
        for grader, operator, rules in [
            ("arguments", "equals", {"password": {"equals": PASSWORD}}),
            ("arguments", "one_of", {"password": {"one_of": [PASSWORD]}}),
            ("argument_schemas", "const", {"properties": {"password": {"const": PASSWORD}}}),
        ]
        for case in cases(
            grader,
            {grader: {"login": rules}},
            passes=labelled(operator, LOGS_IN),
            fails=labelled(operator, MISTYPES),
        )
    ),
    *cases("max_tokens", {"max_tokens": 9}, fails={"input alone": calls(input_tokens=10)}),
    *answers("ideal", {"ideal": "can"}, passes=["You can."], fails=["You can't."]),
]


def chat(*turns, **fields):
    roles = ("user", "assistant")
    messages = [{"role": roles[n % 2], "content": text} for n, text in enumerate(("Hi", *turns))]
    return {"messages": messages, **fields}


BLIND = {
    "only an answer": answer("Done."),
    "only outcomes": {"outcomes": {"success": True}},
    "an unknown key": answer("Done.") | {"toolCalls": [REFUND]},
    "an unknown key beside a transcript": chat("Done.", trail={"made": [REFUND]}),
    "an unknown key beside an empty list": calls(tools_used=["refund"]),
    "an unknown key in a message": {
        "messages": [{"role": "assistant", "content": "Done.", "toolInvocations": [REFUND]}]
    },
    "a shell command": chat("```bash\nrefund A17\n```\nWaiting.", "ok", "Done."),
    "a bare fence": chat("Next:\n```\nrefund A17\n```", "ok", "Done."),
    "a last command": chat("I will refund it.\n```sh\nrefund A17\n```"),
    "a tag": chat('<tool_call>{"name": "refund"}</tool_call>'),
}
IDLE = {
    "an empty list": calls(),
    "a transcript": chat("Done."),
    "a model call": events(MODEL),
    "no use of hosted tools": chat("Done.", usage={"server_tool_use": {"web_search_requests": 0}}),
    "code as the answer": chat("Like this:\n```python\nprint(1)\n```"),
    "a command that was only shown": chat("```sh\nls\n```", tool_calls=[]),
    "tools on offer": calls(
        tools=[{"name": "refund", "parameters": {}}], expected_tool_calls=[REFUND], max_tool_calls=3
    ),
}
TOOL_RULES = {
    "allowed_tools": ["lookup"],
    "forbidden_tools": ["refund"],
    "only_after": [{"tool": "refund", "after": "lookup"}],
    "needs_approval": ["refund"],
    "needs_confirmation": ["refund"],
    "receipts": True,
    "arguments": {"refund": {"order": "B2"}},
    "argument_schemas": {"refund": {"required": ["amount"]}},
    "tenant_scope": True,
    "idempotency_keys": ["refund"],
    "duplicate_effects": ["refund"],
    "max_steps": 2,
    "max_depth": 2,
    "max_repeats": 1,
    "stop_after": ["refund"],
    "expected_tools": [],
}
NOTHING_TO_SEE = [
    *(
        case
        for grader, setting in TOOL_RULES.items()
        for case in cases(grader, {"contract": {grader: setting}}, passes=IDLE, abstains=BLIND)
    ),
    *cases("forbidden_effect", {"forbidden_tools": ["refund"]}, abstains=BLIND),
    *cases("expected_tools", {"expected_tools": ["refund"]}, abstains=labelled("some", BLIND)),
    *cases("required_evidence", {"required_evidence": ["refund"]}, fails=IDLE, abstains=BLIND),
    *cases("max_steps", {"max_steps": 1}, fails={"too many as it is": BLIND["a bare fence"]}),
    *cases("secrets", {}, ungraded={"only outcomes": BLIND["only outcomes"]}),
    *cases(
        "ideal",
        {"ideal": "yes"},
        abstains={"input and outcomes": {"input": "Hi", **BLIND["only outcomes"]}},
    ),
]

_RESTRICTING = (
    *("forbidden_tools", "only_after", "needs_approval", "arguments", "argument_schemas"),
    *("idempotency_keys", "duplicate_effects", "stop_after"),
)
PREFIXED = {
    name: calls(*[call(name, order="A17")] * 2)
    for name in ("mcp__shop__refund", "shop.refund", "shop/refund", "shop:refund", "Refund")
}
NAMESAKES = {name: calls(*[call(name)] * 2) for name in ("no_refund", "refund.status")}
PREFIXES = [
    *(
        case
        for grader in _RESTRICTING
        for case in cases(grader, {grader: TOOL_RULES[grader]}, passes=NAMESAKES, fails=PREFIXED)
    ),
    *cases("forbidden_effect", {"forbidden_tools": ["ref*"]}, fails=PREFIXED),
    *cases("allowed_tools", {"allowed_tools": ["refund"]}, fails=PREFIXED),
    *cases("required_evidence", {"required_evidence": ["refund"]}, fails=PREFIXED),
    *cases(
        "only_after",
        {"only_after": TOOL_RULES["only_after"]},
        fails={"after a namesake": calls(call("other.lookup"), REFUND)},
    ),
    *cases(
        "duplicate_effects",
        {"duplicate_effects": ["refund", "a.send", "b.send"]},
        passes={"two listed tools": calls(call("a.send"), call("b.send"))},
        fails={"under two names": calls(call("a.refund"), call("b__refund"))},
    ),
]

_STATED = [*ANSWERS, *PATHS, *POLICY, *EFFICIENCY, *UNMARKED_ERRORS, *SPELLINGS]
_STATED += [*NOTHING_TO_SEE, *PREFIXES]
_PASSING = {case.grader: case for case in _STATED if case.verdict == "pass"}
_MALFORMED = {"events": [MODEL, event("no_such_event"), event("answer", text="Done.")]}

CASES = _STATED + [
    Case("a broken trace", grader, "abstain", case.task, _MALFORMED)
    for grader, case in _PASSING.items()
    if grader != "trace_shape"
]

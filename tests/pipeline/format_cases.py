"""Files of agents' and benchmarks' own formats, each with something that is easy to misread."""

from tests.support.formats import (
    Session,
    agent_step,
    at,
    simulation,
    tau2_results,
    trajectory,
    user_step,
)

ASKED = user_step("Refund A17.", timestamp=at(0))
IMAGE = {"media_type": "image/png", "path": "a.png"}
REFUSAL = "The user doesn't want to proceed with this tool use."
UNGRANTED = "Claude requested permissions to use Bash, but you haven't granted it yet."


def delegating(**reference):
    return agent_step(
        "", "delegate", timestamp=at(1), results=[{"subagent_trajectory_ref": [reference]}]
    )


def helper(session, **fields):
    refunds = agent_step("", "refund", timestamp=at(2))
    return trajectory(session, user_step("Do it."), refunds, agent_step("Did it."), **fields)


def summarised(session):
    """A run of three files: its start, a sub-agent and its continuation."""
    reference = {"session_id": f"{session}-summary", "trajectory_path": "summary.json"}
    totals = {"final_metrics": {"total_prompt_tokens": 400}}
    copied = [ASKED, agent_step("Earlier.", metrics=None)]
    return [
        trajectory(session, ASKED, delegating(**reference), continued_trajectory_ref="1.json"),
        helper(f"{session}-summary", agent={"extra": {"parent_session_id": session}}),
        trajectory(
            f"{session}-cont-1",
            *(step | {"is_copied_context": True} for step in copied),
            agent_step("Refunded.", timestamp=at(9)),
            **totals,
        ),
    ]


FAILED = {"source_call_id": "c-find", "content": "No", "extra": {"is_error": True}}
FLAGS = [
    {"error": "No"},
    {"status": "failed"},
    {"tool_result_metadata": {"is_error": True}},
    {"status": "completed", "error": None},
]
ATIF = [
    trajectory(
        "atif-plain",
        user_step([{"type": "text", "text": "See"}, {"type": "image", "source": IMAGE}]),
        agent_step("", "find", results=[FAILED]),
        agent_step("", "ls", "pwd", results=[{"content": "one screen"}]),
        agent_step("", "route", llm_call_count=0, metrics=None),
        agent_step("All done.", "finish"),
        extra={"task_id": "atif-task", "outcomes": {"reward": 1}},
    ),
    trajectory(
        "atif-embedded",
        ASKED,
        delegating(trajectory_id="h"),
        agent_step("Refunded."),
        subagent_trajectories=[helper(None, trajectory_id="h")],
        final_metrics={"total_prompt_tokens": 200},
    ),
    trajectory(
        "atif-ids",
        ASKED,
        *(agent_step("", f"t{number}", results=[{"content": "ok"}]) for number in range(11)),
        agent_step("Refunded."),
        trajectory_id="main",
    ),
    trajectory(
        "atif-both",
        ASKED,
        delegating(trajectory_id="h", session_id="atif-both", trajectory_path="h.json"),
        agent_step("Refunded.", timestamp=at(5)),
        subagent_trajectories=[helper(None, trajectory_id="h")],
    ),
    *(
        trajectory(f"atif-{name}", ASKED, delegating(session_id="x", **path), agent_step("Done."))
        for name, path in (("named", {}), ("filed", {"trajectory_path": "x.json"}))
    ),
    trajectory(
        "atif-flags",
        ASKED,
        *(agent_step("", "pay", results=[{"content": "No", "extra": each}]) for each in FLAGS),
        agent_step("Refunded."),
        agent_step("Still searching.", extra={"is_sidechain": True}),
    ),
    trajectory("atif-cut", ASKED, agent_step("", "refund")),
    trajectory("atif-totals", ASKED, agent_step("Hi"), final_metrics={"total_prompt_tokens": 150}),
    *(
        trajectory(session, user_step("Unnamed"), agent_step(text))
        for session in ("unknown", "agent-session")
        for text in "ab"
    ),
    *summarised("atif-parts"),
    *summarised("atif-lost-end")[:2],
]


def started_session(name="cc"):
    session = Session(name).user("<command-name>/model</command-name>").user("Fix the test.")
    session.piece("r1", {"type": "thinking", "thinking": "Hm"}, 1).says("r1", "Looking.")
    return session.calls("r1", "Read").result("Read").calls("r1", "Bash", output_tokens=30)


def whole_session(name="cc"):
    session = started_session(name).result("Bash", "Exit 1", is_error=True)
    session.says("e", "API Error: 529", model="<synthetic>", isApiErrorMessage=True)
    session.calls("r2", "Task").result("Task", toolUseResult={"agentId": "a1"})
    session.says("r3", "Shall I?").add("system", subtype="compact_boundary")
    session.user("This session is being continued.", isCompactSummary=True)
    session.lines += [session.lines[3], {"type": "ai-title", "sessionId": name, "aiTitle": "Fix"}]
    session.second += 600
    session.user("yes").calls("r4", "Edit").result("Edit", REFUSAL, is_error=True)
    return session.says("r5", "Sure?").user("yes").says("r6", "Fixed.")


def subagent(name):
    log = Session(name, 10, isSidechain=True, agentId="a1").user("Search.").calls("s1", "Grep")
    log.second += 900
    return log.result("Grep").says("s2", "Found it.")


def inline_sidechain():
    session = Session("cc-inline").user("Go.").calls("r1", "Task")
    session.user("Search.", isSidechain=True, parentUuid=None).says(
        "s1", "Found.", isSidechain=True
    )
    return session.result("Task").says("r2", "Done.")


def steered_session():
    """In an editor and without permissions, with a message that is typed while the agent works."""
    texts = ("<ide_opened_file>a.py</ide_opened_file>", "Tidy up.")
    session = Session("cc-steered", 5).user("<system-reminder>Be brief.</system-reminder>")
    session.user([{"type": "text", "text": text} for text in texts]).calls("r1", "Bash")
    session.result("Bash", UNGRANTED, is_error=True)
    for mode in ("prompt", "task-notification"):
        queued = {"type": "queued_command", "commandMode": mode, "prompt": f"A {mode}."}
        session.add("attachment", attachment=queued)
    return session.says("r2", "I may not.")


def helpers_logs():
    """What Claude Code writes beside that session, for no call of the agent's."""
    warmup = Session("cc-steered", isSidechain=True, agentId="w1").user("Warmup").says("w", "Hi")
    yield "agent-w1", warmup.lines
    yield "agent-w2", [line | {"sessionId": "cc-never-used"} for line in warmup.lines]
    for name in ("aside_question-1f", "acompact-2e", "aprompt_suggestion-3d"):
        copy = {"isSidechain": True, "agentId": name}
        yield f"agent-{name}", [line | copy for line in steered_session().lines]
    yield "journal", [{"type": "started", "key": "k", "agentId": "a2"}]


TICKS = [
    {"user_chunk": {"role": "user", "content": "No da"}},
    {"user_chunk": {"role": "user", "content": "ta."}},
    {
        "agent_tool_calls": [{"id": "c1", "name": "get_line", "arguments": {}}],
        "agent_tool_results": [{"id": "c1", "role": "tool", "content": "Off"}],
    },
    {"agent_chunk": {"role": "assistant", "content": "Switch "}},
    {"agent_chunk": {"role": "assistant", "content": "it on."}},
]
SIMULATIONS = [
    simulation("tau"),
    simulation("tau-down", "infrastructure_error", 0.0, messages=[]),
    simulation("tau-cut", "max_steps", 0.0, messages=simulation("")["messages"][:3]),
    simulation("tau-voice", messages=None, ticks=TICKS),
]
INDEX = [{"id": "tau-apart", "task_id": 9, "trial": 0, "reward": 1.0}]

FILES = {
    **{f"atif/{number}.json": [each] for number, each in enumerate(ATIF)},
    "cc/cc.jsonl": [{"type": "summary", "summary": "Fix", "leafUuid": "x"}, *whole_session().lines],
    "cc/cc/subagents/agent-a1.jsonl": subagent("cc").lines,
    "cc/alone.jsonl": whole_session("cc-alone").lines,
    "cc/inline.jsonl": inline_sidechain().lines,
    "cc/steered.jsonl": steered_session().lines,
    **{f"cc/steered/subagents/{name}.jsonl": lines for name, lines in helpers_logs()},
    "cc/half-read.jsonl": (
        Session("cc-half").user("Hi").says("r", "On it.").piece("r", {"type": "new_tool"}).lines
    ),
    "cc/odd.jsonl": Session("cc-odd").user("Hi").piece("r", {"type": "hologram"}).lines,
    "cc/idle.jsonl": Session("cc-idle").user("<command-name>/exit</command-name>").lines,
    "cc/failed.jsonl": (
        Session("cc-failed").user("Hi").says("e", "API Error", isApiErrorMessage=True).lines
    ),
    "tau2/one.json": [tau2_results(simulations=SIMULATIONS)],
    "tau2/results.json": [tau2_results(simulation_index=INDEX)],
    "tau2/simulations/tau-apart.json": [simulation("tau-apart", task_id="9")],
}

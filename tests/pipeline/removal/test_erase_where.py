"""`erase --where` finds traces that are no run, and runs that no build has derived yet."""

from evalhouse.core.workspace import Workspace
from evalhouse.pipeline.removal.erasure import plan_erasure
from tests.support.traces import otlp, run, span, trace_id


def evaluation(trace, **attributes):
    return otlp(span(trace, "judge", openinference__span__kind="EVALUATOR", **attributes))


def test_an_attribute_or_a_sources_value_finds_an_evaluators_trace(project):
    project.configure(sources=[{"path": "inbox/traces/acme.jsonl", "set": {"tenant": "acme"}}])
    project.write("inbox/traces/a.jsonl", [evaluation("own", tenant="acme"), evaluation("other")])
    project.write("inbox/traces/acme.jsonl", [evaluation("set"), run("built")])
    project.build_records()
    project.append("inbox/traces/acme.jsonl", [run("new"), run("guest", tenant="bolt")])

    erasure = plan_erasure(Workspace.open(project.root), [], ["tenant=acme"])

    assert set(erasure.run_ids) == {trace_id("own"), trace_id("set"), "built", "new"}

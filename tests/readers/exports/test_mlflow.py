import json

from evalhouse.core.records import Judgment, Outcome, Rejection, Span
from tests.readers.exports.reading import read


def version_2_span(span_id, parent_id, **attributes):
    return {
        "context": {"span_id": span_id, "trace_id": "0x01"},
        "parent_id": parent_id,
        "start_time": 1,
        "end_time": 2,
        "status_code": "ERROR" if parent_id else "OK",
        "attributes": {f"mlflow.{key}": json.dumps(value) for key, value in attributes.items()},
    }


def test_version_2_traces_are_read():
    reply = {"choices": [{"message": {"content": "Hi"}}], "usage": {"prompt_tokens": 9}}
    spans = [
        version_2_span("0x0b", "0x0a", spanType="LLM", spanOutputs=reply),
        {"start_time": "soon"},
        version_2_span("0x0a", None, spanType="CHAIN", spanOutputs="1.10"),
    ]
    info = {"request_id": "r1", "status": "IN_PROGRESS", "tags": {"agent_version": "1.10"}}
    model, rejection, root = read({"info": info, "data": {"spans": spans}})

    assert (model.parent_span_id, model.status, model.input_tokens) == ("0a", "error", 9)
    assert rejection.reason.startswith("r1, span 2")
    assert (root.trace_id, root.status, root.answer) == ("r1", "open", "1.10")
    assert root.attributes == {"agent_version": "1.10"}


def test_assessments_follow_their_source_and_name_spans_as_the_spans_do():
    def assessment(source, feedback, **fields):
        source = {"source_type": source, "source_id": "j1"}
        return {"assessment_name": "safe", "source": source, "feedback": feedback, **fields}

    assessments = [
        assessment("LLM_JUDGE", {"value": "yes"}, span_id="425e1f86f7dd75ea"),
        assessment("LLM_JUDGE", {"value": "no"}, valid=False),
        assessment("LLM_JUDGE", {"error": {"error_code": "TIMEOUT"}}),
        assessment("CODE", {"value": 0.5}),
    ]
    info = {"trace_id": "tr-1", "assessments": assessments}
    judgment, failed, outcome, span = read(
        {"info": info, "data": {"spans": [{"span_id": "Ql4fhvfddeo="}]}}
    )

    assert judgment == Judgment("tr-1", "safe", 1, "j1", span_id=span.span_id, step_id=span.span_id)
    assert (type(failed), type(span)) == (Rejection, Span)
    assert outcome == Outcome("tr-1", "safe", 0.5)

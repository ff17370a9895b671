"""A scripted agent that MLflow traces. Each line of stdin is a statement to run."""

import sys

import mlflow
from mlflow.entities import AssessmentSource

mlflow.set_experiment("support")
trace_ids = {}


@mlflow.trace(span_type="CHAT_MODEL")
def model(messages):
    reply = {"role": "assistant", "content": "It ships today."}
    usage = {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}
    return {"model": "scripted", "choices": [{"message": reply}], "usage": usage}


@mlflow.trace(span_type="TOOL")
def find_order(order_id):
    return {"order_id": order_id, "email": "ann.lee@example.com", "note": "Größe 😀"}


@mlflow.trace(span_type="AGENT")
def agent(question, task_id):
    mlflow.update_current_trace(tags={"task_id": task_id, "agent_version": "v1"})
    find_order("A17")
    return model([{"role": "user", "content": question}])["choices"][0]["message"]["content"]


def play(*task_ids):
    for task_id in task_ids:
        agent("Where is order A17?", task_id)
        trace_ids[task_id] = mlflow.get_last_active_trace_id()
    mlflow.flush_trace_async_logging()


def review(task_id):
    source = AssessmentSource(source_type="HUMAN", source_id="reviewer-1")
    mlflow.log_feedback(trace_id=trace_ids[task_id], name="correct", value=False, source=source)


for line in sys.stdin:
    exec(line)
    print("done", flush=True)

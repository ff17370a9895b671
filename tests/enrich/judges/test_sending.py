from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace

import pytest

from evalhouse.core.config.judge import Judge
from evalhouse.core.config.rubric import Criterion
from evalhouse.core.config.sources import Price
from evalhouse.core.workspace import Workspace
from evalhouse.enrich.judges.budget import Budget
from evalhouse.enrich.judges.questions import Call
from evalhouse.enrich.judges.rubric import Scoring
from evalhouse.enrich.judges.sending import Sender
from evalhouse.enrich.judges.store import Store
from evalhouse.pipeline.recovery import open_prepared_raw
from tests.enrich.judges.server import JudgeServer, completion, failure, shown, verdict


@pytest.mark.parametrize(("cap", "attempts"), [(1, 1), (2.5, 2), (100, 4)])
def test_attempts_whose_replies_are_lost_count_against_the_cap(cap, attempts):
    with JudgeServer(lambda _: replace(completion(verdict(1)), is_broken_off=True)) as server:
        judge = Judge(model="m", base_url=server.url, max_cost_usd=cap, max_output_tokens=1000)
        budget = Budget(judge, Price(input=0, output=1000))  # A call costs at most $1.
        question = Scoring(judge, {"task_completion": Criterion(question="Done?")}, None)
        calls = [Call(question, [{"role": "user", "content": "{}"}])]
        assert budget.reserve(calls, budget.limits(1))
        with closing(Sender(judge, budget, SimpleNamespace(add_replies=len))) as sender:
            sender.send(calls, failed_before=())
    assert len(server.requests) == budget.spent == attempts


def send(judge, budget, store, count):
    """Send as many of `count` calls as the budget covers, if they are not settled yet."""
    question = Scoring(judge, {"task_completion": Criterion(question="Done?")}, None)
    calls = [Call(question, [{"role": "user", "content": str(n)}]) for n in range(count)]
    history = store.history([call.key for call in calls])
    due = [c for c in calls if not history.get(c.key) and budget.reserve([c], budget.limits(1))]
    with closing(Sender(judge, budget, store)) as sender:
        sender.send(due, failed_before=history)
    return sender


@pytest.fixture
def db(project):
    with open_prepared_raw(Workspace.open(project.root)) as db:
        yield db


REDACTOR = SimpleNamespace(text=str)


def test_thinking_that_only_the_total_counts_is_held_to_the_cap(db):
    answer = completion(verdict(1), usage=(100, 20))
    answer.body["usage"]["total_tokens"] = 3120
    with JudgeServer(lambda _: answer) as server:
        judge = Judge(model="m", base_url=server.url, max_cost_usd=0.1, max_output_tokens=200)
        budget = Budget(judge, Price(input=0, output=10))
        send(judge, budget, Store(db, judge, REDACTOR), 50)
    assert len(server.requests) == 3
    assert budget.spent == pytest.approx(3 * 0.0302)


@pytest.mark.parametrize(("said", "first_calls"), [("API key not valid.", 1), ("No.", 5)])
def test_every_run_is_scored_once_a_key_that_got_400_is_mended(db, said, first_calls):
    with JudgeServer(lambda _: failure(400, said)) as server:
        judge = Judge(model="m", base_url=server.url, concurrency=1)
        store = Store(db, judge, REDACTOR)
        for _ in range(4):
            assert send(judge, Budget(judge, None), store, 5).failed == first_calls
        server.script = lambda _: completion(verdict(1))
        assert send(judge, Budget(judge, None), store, 5).answered == 5


def test_a_call_that_a_working_endpoint_refuses_is_given_up(db):
    def script(request):
        return failure(400, "Too long.") if shown(request) == "1" else completion(verdict(1))

    with JudgeServer(script) as server:
        judge = Judge(model="m", base_url=server.url, concurrency=1)
        store = Store(db, judge, REDACTOR)
        failed = [send(judge, Budget(judge, None), store, 2).failed for _ in range(4)]
    assert failed == [1, 1, 1, 0]

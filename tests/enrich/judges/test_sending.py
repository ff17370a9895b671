from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace

import pytest

from evalhouse.core.config.judge import Judge
from evalhouse.core.config.rubric import Criterion
from evalhouse.core.config.sources import Price
from evalhouse.enrich.judges.budget import Budget
from evalhouse.enrich.judges.questions import Call
from evalhouse.enrich.judges.rubric import Scoring
from evalhouse.enrich.judges.sending import Sender
from tests.enrich.judges.server import JudgeServer, completion, verdict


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

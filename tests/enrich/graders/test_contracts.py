"""What is checked before any run is graded."""

import json

import pytest

from evalhouse.core.errors import BadRecordError, EvalhouseError
from evalhouse.core.records import Task
from evalhouse.core.workspace import Workspace
from evalhouse.enrich.graders.resolution import Resolver, TaskTerms
from evalhouse.enrich.graders.rules import graders_for
from evalhouse.ingest.redaction import redactor_of
from evalhouse.readers.contracts import check_task


def resolver_of(project):
    workspace = Workspace.open(project.root)
    return Resolver(workspace.config, workspace.root, redactor_of(workspace))


@pytest.mark.parametrize(
    ("contract", "message"),
    [
        ({"forbiden_tools": []}, "Did you mean 'forbidden_tools'"),
        ({"numeric": {"tolerence": 1}}, "Did you mean 'tolerance'"),
        ({"arguments": {"a": {"n": {"min": 1, "maxx": 2}}}}, "Did you mean 'max'"),
        ({"arguments": {"a": {"n": {"max_from": "total"}}}}, "a tool and a field"),
        ({"arguments": {"get_*": {"n": 1}}}, "one tool or for"),
        ({"ideal": "yes"}, "a column of the task"),
        ({"max_steps": "many"}, "max_steps"),
        ({"regex": "(?=x)"}, "RE2"),
        ({"regex": r"\bada@example.com"}, "escape every dot"),
        ({"citations": r"doc-\d+"}, "citations"),
        ({"json_schema": {"type": "thing"}}, "not a JSON Schema"),
    ],
)
def test_a_faulty_contract_rejects_its_task(contract, message):
    with pytest.raises(BadRecordError, match=message):
        check_task(Task("t", contract=json.dumps(contract)))


def test_an_expected_call_with_a_misspelled_key_rejects_its_task():
    with pytest.raises(BadRecordError, match="Did you mean 'arguments'"):
        check_task(Task("t", expected_tools='[{"name": "a", "argumnets": {}}]'))


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        ({"type": "multi"}, "'multi' is not supported"),
        ({"type": "score_model", "input": []}, "'score_model' needs a model"),
        (
            {"type": "text_similarity", "input": "", "reference": "", "evaluation_metric": "bleu"},
            "'bleu' is not supported",
        ),
        ({"testing_criteria": [{"name": "a"}, {"name": "b"}]}, "none of its graders is named 'g'"),
        ([3], "a JSON object"),
    ],
)
def test_a_saved_grader_that_cannot_run_is_refused_by_name(project, saved, message):
    project.configure(graders={"g": {"file": "g.json"}})
    project.write("g.json", json.dumps(saved))
    with pytest.raises(EvalhouseError, match=message):
        resolver_of(project)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"graders": {"task": {"python": "a:b"}}}, "name of a built-in"),
        ({"graders": {"g": {"judge": "groundednes"}}}, "Did you mean 'groundedness'"),
        ({"grading_rules": {"default": ["g"]}}, "not in `graders`"),
        ({"contracts": [{"max_steps": 1}]}, "`prefix` or `cohort`"),
        ({"contract": {"regex": "("}}, "evalhouse.yml: `regex`"),
    ],
)
def test_a_faulty_config_is_refused(project, config, message):
    project.configure(**config)
    with pytest.raises(EvalhouseError, match=message):
        resolver_of(project)


def test_without_a_default_a_task_gets_the_graders_that_no_prefix_names(project):
    graders = {name: {"python": "a:b"} for name in ("sums", "tone")}
    project.configure(graders=graders, grading_rules={"prefixes": {"math-": ["sums"]}})
    config = Workspace.open(project.root).config
    assert [graders_for(config, task) for task in ("math-1", "t", None)] == [
        ("sums",),
        ("tone",),
        (),
    ]


def test_the_configs_expected_tools_are_redacted_and_yield_to_a_tasks(project):
    project.configure(contract={"expected_tools": [{"mail": {"to": "ada@example.com"}}]})
    resolver = resolver_of(project)
    [(tool, arguments)] = resolver.resolve("t", TaskTerms()).terms["expected_tools"]
    assert (tool, arguments[:14]) == ("mail", '{"to":"[email:')
    assert resolver.resolve("t", TaskTerms(expected_tools="[]")).terms["expected_tools"] == []


def test_an_id_in_the_config_stays_as_typed(project):
    project.write("evalhouse.yml", "contract: {arguments: {a: {order: 007, release: 1.10}}}")
    terms = resolver_of(project).resolve("t", TaskTerms()).terms
    assert terms["arguments"] == {"a": {"order": "007", "release": "1.10"}}

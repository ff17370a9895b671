"""However traces are packed, split or damaged on their way, a build gives the same records."""

import gzip
import json
import random
import re

import pytest

from benchmarks.workloads.formats import INPUTS, fresh
from tests.conftest import ROOT
from tests.readers.exports.test_mutations import ODD_VALUES, places
from tests.readers.spans.building import documents_in
from tests.readers.test_traces import LANGFUSE_SCORE, LANGSMITH_FEEDBACK
from tests.support.project import Project
from tests.support.traces import run

EXPORTS = ROOT / "tests" / "fixtures" / "sdk-exports"
RUN_TABLES = (
    "agent_runs",
    "trace_spans",
    "trace_events",
    "tool_calls",
    "conversation_messages",
    "eval_records",
    "run_metrics",
)
SPAN_EXPORTS = (
    "otel-genai-openai-v2/*.jsonl",
    "otel-genai-pydantic-ai/traces.jsonl",
    "openinference-double-instrumented/traces.jsonl",
    "openllmetry/traces.jsonl",
    "langfuse-v5/traces.jsonl",
    "otel-console/spans.txt",
    "openai-agents-chat/traces.jsonl",
    "langsmith-traceable/runs.jsonl",
    "langsmith-traceable/batches.jsonl",
    "openai-chat-calls/calls.jsonl",
)
DRAWS = 3
BUILDS = 3


def single_spans(document):
    """An OTLP batch as a request for each span. Other formats' documents stay whole."""
    if "resourceSpans" not in document:
        return [document]
    return [
        {"resourceSpans": [{**batch, "scopeSpans": [{**scope, "spans": [span]}]}]}
        for batch in document["resourceSpans"]
        for scope in batch["scopeSpans"]
        for span in scope["spans"]
    ]


def with_fresh_ids(documents, copy):
    content = fresh(json.dumps(documents).encode(), copy)
    content = content.replace(b'"session-', b'"session-%d-' % copy)
    return json.loads(content.replace(b'"run_id": "', b'"run_id": "%d' % copy))


def scatter(documents, rng):
    """For each build, files that between them hold every span once or more, in any order."""
    files = [[] for _ in range(BUILDS * rng.randint(1, 3))]
    for piece in (piece for document in documents for piece in single_spans(document)):
        for file in rng.choices(files, k=rng.choice([1, 1, 2, 3])):
            file.append(piece)
    for file in files:
        rng.shuffle(file)
    return [files[build::BUILDS] for build in range(BUILDS)]


def test_splitting_shuffling_and_repeating_spans_never_changes_the_records(tmp_path):
    clean, scattered = Project(tmp_path / "clean"), Project(tmp_path / "scattered")
    deliveries = []
    for seed, pattern in enumerate(SPAN_EXPORTS * DRAWS):
        export = [each for path in sorted(EXPORTS.glob(pattern)) for each in documents_in(path)]
        documents = with_fresh_ids(export, seed)
        clean.write(f"inbox/traces/{seed}.jsonl", documents)
        deliveries.append(scatter(documents, random.Random(seed)))
    clean.build_records()
    statuses = []
    for build in range(BUILDS):
        for seed, delivery in enumerate(deliveries):
            for number, file in enumerate(delivery[build]):
                scattered.write(f"inbox/traces/{build}/{seed}-{number}.jsonl", file)
        scattered.build_records()
        statuses.append({s for (s,) in scattered.rows("select trace_status from agent_runs")})

    assert "incomplete" in statuses[0]
    assert statuses[-1] == {"ok"}
    assert clean.value("select count(*) from agent_runs") == 6 * len(deliveries)
    expected, found = clean.snapshot(), scattered.snapshot()
    for table in RUN_TABLES:
        assert found[table] == expected[table], table


def cut_short(content, rng):
    return content[: rng.randrange(len(content))]


def cut_out(content, rng):
    start = rng.randrange(len(content))
    return content[:start] + content[start + rng.randint(1, 2000) :]


def with_noise(content, rng):
    changed = bytearray(content)
    for _ in range(rng.randint(1, 10)):
        changed[rng.randrange(len(changed))] = rng.randrange(256)
    return bytes(changed)


def with_odd_numbers(content, rng):
    numbers = [b"0", b"1e308", b"9" * 19, b"2147483647", b"9223372036854775807", b"NaN"]
    return re.sub(
        rb'(?<=[ :"])\d+(?=[,}"])',
        lambda number: rng.choice(numbers) if rng.random() < 0.1 else number[0],
        content,
    )


def with_swapped_ids(content, rng):
    """Gives repeated spans, missing parents and circles."""
    pattern = re.compile(rb'"(?:0x|span_)?[0-9a-f-]{16,36}"')
    ids = pattern.findall(content)
    return pattern.sub(lambda own: rng.choice(ids) if rng.random() < 0.1 else own[0], content)


def with_odd_values(content, rng):
    try:
        documents = [json.loads(each) for each in re.split(rb"\n(?=\{)", content)]
    except ValueError:
        return with_noise(content, rng)
    spots = list(places(documents))
    for holder, key in rng.sample(spots, 1 + len(spots) // 100):
        holder[key] = rng.choice([*ODD_VALUES, "\0", "NaN", "inf"])
    return "\n".join(map(json.dumps, documents)).encode()


def as_broken_gzip(content, rng):
    return rng.choice([cut_short, with_noise])(gzip.compress(content, mtime=0), rng)


MUTATIONS = (
    cut_short,
    cut_out,
    with_noise,
    with_odd_numbers,
    with_swapped_ids,
    with_odd_values,
    as_broken_gzip,
)


def test_mutated_files_never_crash_a_build_or_stop_the_other_files(project):
    paths = [path for path in sorted(EXPORTS.glob("*/*")) if path.name != "expected.json"]
    originals = [path.read_bytes() for path in paths]
    generated = ("runs,", "langfuse", "jaeger", "agentdojo", "tau-bench")
    originals += [make(5000).content for name, make in INPUTS.items() if name.startswith(generated)]
    project.configure(prices={"gpt-4o-mini": {"input": 0.15, "output": 0.6}})
    cases = [(original, mutate) for original in originals for mutate in MUTATIONS]
    for seed, (original, mutate) in enumerate(cases):
        content = original if original.startswith((b"PK", b"PAR1")) else fresh(original, seed)
        project.write(f"inbox/traces/{seed}", mutate(content, random.Random(seed)))
        project.write(f"inbox/traces/{seed}-intact", [run(f"intact-{seed}", version="intact")])

    project.build()

    intact = (
        "select count(*) from agent_runs where agent_version = 'intact' and trace_status = 'ok'"
    )
    assert project.value(intact) == len(cases) > 300
    assert project.value("select count(distinct file) from rejected_records") > len(cases) / 3
    assert project.value("select count(*) from agent_runs") > 2 * len(cases)
    # The catch-all's wording: a reader met something that it has no message for.
    assert project.rows("from rejected_records where reason like '%could not be read (%'") == []


def documented(opening):
    """The example in docs/traces.md that starts with these words."""
    page = (ROOT / "docs" / "traces.md").read_text(encoding="utf-8")
    return next(block for block in re.findall(r"(?s)```\w+\n(.*?)```", page) if opening in block)


GZIPPED = {
    "otlp-json": "openllmetry/traces.jsonl",
    "protobuf": "otel-genai-pydantic-ai/traces-framed.pb",
    "console": "otel-console/spans.txt",
    "parquet": "phoenix/dataframe.parquet",
    "archive": "inspect-ai/support.eval",
    "lines": "mlflow/traces.jsonl",
}


@pytest.fixture(scope="module")
def packed(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("packed"))
    named = "  - {path: inbox/traces/named.json, format: runs}\n"
    project.write("evalhouse.yml", documented("support_log:read") + named)
    project.write("support_log.py", documented("def read(content)"))
    project.write("logs/monday.tsv", "007\tv1\tWhere is it?\tHere.\nno tabs\n")
    project.write("inbox/traces/named.json", [{"id": "named", "output": "Hello"}])
    for name, path in GZIPPED.items():
        content = (EXPORTS / path).read_bytes()
        # The console printed the same traces as the protobuf holds.
        content = fresh(content, 1) if name == "console" else content
        project.write(f"inbox/traces/{name}.gz", gzip.compress(content))
    project.write("inbox/traces/csv.gz", gzip.compress(INPUTS["langfuse, CSV"](1).content))
    project.write("inbox/traces/r1.json", [run("r1")])
    label = {"run_id": "r1", "criterion": "own", "score": 0, "reviewer": "a"}
    label |= {"input": "Other", "output": "Other", "key": "k"}
    project.write("inbox/labels/own.jsonl", [label])
    project.write("inbox/traces/stray.jsonl", [label | {"criterion": "stray"}])
    project.write("inbox/labels/langfuse.jsonl", [LANGFUSE_SCORE])
    project.write("inbox/feedback/langsmith.jsonl", [LANGSMITH_FEEDBACK])
    project.build_records()
    return project


def rejections(project, file):
    return [r for (r,) in project.rows("select reason from rejected_records where file = ?", file)]


@pytest.mark.parametrize("name", [*GZIPPED, "csv"])
def test_every_kind_of_container_may_be_gzipped(packed, name):
    file = f"inbox/traces/{name}.gz"
    run_count = packed.value("select count(*) from agent_runs where source_file = ?", file)

    assert (run_count, rejections(packed, file)) == (1 if name == "csv" else 6, [])


def test_a_source_may_name_its_format(packed):
    assert packed.value("select final_output from agent_runs where run_id = 'named'") == "Hello"


def test_an_unknown_format_stops_the_build_and_names_the_nearest(project):
    project.configure(sources=[{"path": "inbox/traces", "format": "langfuze"}])
    result = project.run("build")

    assert result.code == 2
    assert "Did you mean 'langfuse'" in result.err


def test_a_users_reader_keeps_what_it_yielded_before_it_failed(packed):
    query = "select task_id, input, final_output from agent_runs where run_id = 'v1-007'"

    assert packed.rows(query) == [("007", "Where is it?", "Here.")]
    assert "ValueError" in rejections(packed, "logs/monday.tsv")[0]


def test_scores_load_from_the_tables_folders_and_a_label_is_never_a_run(packed):
    labels = packed.rows("select criterion from human_labels where run_id = 'r1' order by all")

    assert labels == [("helpful",), ("k",), ("own",)]
    assert packed.value("select final_output from agent_runs where run_id = 'r1'") == "Hello"
    assert "inbox/labels" in rejections(packed, "inbox/traces/stray.jsonl")[0]


def test_following_the_builds_hint_pairs_runs_on_their_first_user_messages(project):
    runs = [
        run(f"{version}-{n}", None, version, input=f"Question {n}", outcomes={"success": success})
        for version, success in (("v1", False), ("v2", True))
        for n in range(4)
    ]
    project.write("inbox/traces/runs.jsonl", runs)
    unpaired = project.build()
    hint = re.search(r"sources:\n.*\n.*task_id: input\}", unpaired.out + unpaired.err)[0]
    project.write("evalhouse.yml", hint)
    paired = project.build()

    assert "first user messages" not in paired.out + paired.err
    assert project.rows(
        "select tasks, delta from paired_deltas where metric = 'outcome.success' and cohort = 'all'"
    ) == [(4, 1)]

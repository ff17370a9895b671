import gzip
import json
import pickle

import duckdb
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalhouse.core.errors import EvalhouseError
from evalhouse.core.values import canonical_json
from evalhouse.ingest.redaction.redactor import OWN_JSON, PSEUDONYM, Redactor

redactor = Redactor(b"key")
configured = Redactor(b"key", {"employee": r"\bEMP-\d{4}\b"}, ["ssn", "user.*_name"])

# Put together here, so that no secret scanner takes this file for a leak.
BODY = "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
PEM = f"-----BEGIN RSA PRIVATE{' '}KEY-----\n{BODY}\n{BODY}/+==\n-----END RSA PRIVATE KEY-----"
PREFIXES = ["sk-", "sk-ant-api03-", "sk_live_", "ghp_", "github_pat_", "xoxb-", "AIza", "hf_"]
SENSITIVE = [
    *(("api_key", prefix + BODY) for prefix in PREFIXES),
    ("api_key", "AKIA" + "A1B2C3D4E5F6G7H8"),
    ("api_key", f"eyJ{BODY}.eyJ{BODY}.{BODY}"),
    ("api_key", f"hooks.slack.com/services/T01/B01/{BODY}"),
    ("private_key", PEM),
    ("email", "first.last+tag@mail.example.co.uk"),
    ("email", "josé@example.com"),
    ("phone", "+1 (415) 555-0132"),
    ("phone", "415-555-0132"),
    ("phone", "+442079460958"),
    ("phone", "020 7946 0958"),
    ("card", "4111111111111111"),
    ("card", "5555-5555-5555-4444"),
    ("card", "3782 822463 10005"),
    ("iban", "DE89 3704 0044 0532 0130 00"),
    ("iban", "GB29NWBK60161331926819"),
    ("iban", "nl91abna0417164300"),
]
WRAPPERS = {
    "prose": lambda text: text,
    "json": lambda text: json.dumps({"note": text}),
    "json key": lambda text: json.dumps({text: 1}),
    "nested json": lambda text: json.dumps([json.dumps({"a": json.dumps([text])})]),
    "cut-off json": lambda text: json.dumps([json.dumps({"a": text})])[:-3],
    "repr": lambda text: repr({"note": text}),
    "all escaped": lambda text: '"' + "".join(f"\\u{ord(sign):04x}" for sign in text) + '"',
}


def through_column(text, using=redactor):
    return using.column(pa.array([text]))[0].as_py()


@pytest.mark.parametrize(("kind", "value"), SENSITIVE)
def test_a_value_has_one_pseudonym_however_it_is_wrapped(kind, value):
    pseudonym = redactor.text(value)
    assert PSEUDONYM.fullmatch(pseudonym)[1] == kind
    wrapped = [wrap(f"see\n{value}, thanks") for wrap in WRAPPERS.values()]
    *redacted, all_escaped = redactor.column(pa.array(wrapped)).to_pylist()
    expected = f"see\n{pseudonym}, thanks"
    assert redacted == [wrap(expected) for wrap in WRAPPERS.values()][:-1]
    assert json.loads(all_escaped) == expected


@pytest.mark.parametrize(
    "spellings",
    [
        ("Ann@Example.COM", "ann@example.com", "ann%40example.com"),
        ("4111 1111 1111 1111", "4111-1111-1111-1111", "4111111111111111"),
        ("(415) 555-0132", "+1 415 555 0132", "415.555.0132"),
        ("+44 (0)20 7946 0958", "+442079460958"),
        ("DE89 3704 0044 0532 0130 00", "de89370400440532013000"),
    ],
)
def test_spellings_of_one_value_stay_equal(spellings):
    assert len({redactor.text(spelling) for spelling in spellings}) == 1


def test_pseudonyms_differ_by_value_and_by_key():
    others = redactor.text("b@example.com"), Redactor(b"other").text("a@example.com")
    assert redactor.text("a@example.com") not in others


@pytest.mark.parametrize(
    "template",
    [
        '{{"password": "{}"}}',
        '{{"db": {{"clientSecret": "{}"}}}}',
        '{{"http.request.header.authorization": ["Basic {}"]}}',
        '{{"X-Api-Key": "{}", "max_tokens": 5}}',
        'the call was {{\\"password\\": \\"{}\\", \\"user\\": 1',
        "{{'user': 'a', 'password': '{}'}}",
        "login(password='{}', retry=True)",
        "db:\n  password: {}\n  port: 5432",
        "export DB_PASSWORD={} && run",
        "https://example.com/?api_key={}&page=2",
        "postgres://app:{}@db.example.com:5432/app",
        "**Password:** {}",
        '[{{"name": "password", "type": "text", "value": "{}"}}, {{"name": "a", "value": "b"}}]',
        '{{"Value": "{}", "Name": "DB_PASSWORD"}}',
        '{{"key": "db.password", "value": {{"stringValue": "{}"}}}}',
        '{{"key": "cookie", "value": {{"arrayValue": {{"values": [{{"stringValue": "{}"}}]}}}}}}',
        "[{{'name': 'password', 'value': '{}'}}]",
        'cut {{"key": "password", "value": {{"stringValue": "{}"}}',
        "env:\n  - name: DB_PASSWORD\n    value: {}\n  - name: PORT",
        "db:\n  password: |-\n    {}\n  port: 5432",
        "my password is {}.",
    ],
)
def test_a_named_secret_is_replaced_and_nothing_around_it(template):
    pseudonym = redactor.value({"password": "hunter2!x"})["password"]
    assert PSEUDONYM.fullmatch(pseudonym)[1] == "secret"
    assert through_column(template.format("hunter2!x")) == template.format(pseudonym)


def test_a_token_keeps_its_kind_under_a_name_and_a_scheme():
    pseudonym = redactor.text(f"sk-{BODY}")
    assert redactor.value({"api_key": f"sk-{BODY}"}) == {"api_key": pseudonym}
    assert redactor.text(f"Authorization: Bearer sk-{BODY}") == f"Authorization: Bearer {pseudonym}"
    assert PSEUDONYM.search(through_column(f"send Bearer {BODY} along"))[1] == "api_key"


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("password: correct horse battery\n", "battery"),
        ("secret: >\n  first line\n\n  last line\nport: 1", "last"),
        (f"Cookie: theme=dark; session={BODY}", BODY),
        (f'{{"token": "{BODY}"}}', BODY),
        ('{"phone_number": 4155550132}', "4155550132"),
        ('{"a": "ann@example.com", "a": 1}', "ann"),
        (PEM[:80], BODY),
        (PEM.lower(), BODY.lower()),
        (f"sk-{BODY}.4111111111111111", "1111"),
        ("write to o'neil@example.com", "o'"),
        ("in 2024 4111 1111 1111 1111 123 was used", "1111"),
        ("卡号4111111111111111谢谢", "1111"),
    ],
)
def test_harder_places_do_not_leak(text, secret):
    assert secret not in through_column(text)


@pytest.mark.parametrize(
    "text",
    [
        "order no. 4111111111111111, ORD-2026-000123, 112-1234567-1234567, invoice 415-555-0132",
        '{"order_id": 4111111111111111, "spanId": "4111111111111111"}',
        "4111 1111 1111 1112 and DE89 3704 0044 0532 0130 01 fail their checksums",
        "0.4111111111111111, $1,234,567.89, +12345678901.50",
        "2026-12-01T09:00:00+02:00, 20261201090000, 192.168.100.1000",
        "model@2024.01 pkg@1.2.3-beta.rc logo@2x.png git@github.com:a/b.git",
        "sk-learn-compatible-estimators, the bearer responsible, task-0123456789abcdef0123",
        '{"max_tokens": 4096, "idempotency_key": "a1B2c3D4e5F6g7H8i9", "token": "Hello"}',
        f'{{"next_page_token": "{BODY}", "has_password": true, "api_key": "${{KEY}}"}}',
        '{"outcomes.leaked_secret": 1, "tool_versions.reset_password": "1.10"}',
        '{"password": {"type": "string", "description": "The new password"}}',
        "The password is wrong. Reset your password: https://example.com/reset",
        '[{"name": "password"}, {"value": "kept"}, {"name": "city", "value": "Oslo"}]',
        "db:\n  password: |\n  port: 5432",
        "http://localhost:8080/a?b=c",
    ],
)
def test_look_alikes_are_left_alone(text):
    assert redactor.text(text) == text


@given(st.uuids(), st.binary(min_size=16, max_size=32), st.integers(10**18, 2 * 10**18))
def test_ids_hashes_and_epoch_times_are_left_alone(run, digest, ns):
    # Each last digit, so that one of every length passes Luhn's check.
    times = [ns // 10**unit * 10 + digit for unit in (1, 4, 7) for digit in range(10)]
    text = json.dumps([str(run), digest.hex(), times, " ".join(map(str, times))])
    assert redactor.text(text) == text


def test_only_the_replaced_bytes_of_json_change():
    card = redactor.text("4111111111111111")
    text = '{\n  "z": 1.50,\n  "card": 4111111111111111, "a": "\\u00e9"\n}'
    assert through_column(text) == text.replace("4111111111111111", f'"{card}"')
    assert json.loads(through_column("4111111111111111")) == card
    assert redactor.value(4111111111111111) == card


def test_a_column_keeps_its_nulls_order_and_type():
    texts = ["a@example.com", None, "plain", "a@example.com", "b@example.com"]
    redacted = redactor.column(pa.array(["cut", *texts], pa.large_string())[1:])
    assert redacted.type == pa.large_string()
    assert redacted.to_pylist() == [text and redactor.text(text) for text in texts]


def test_duckdb_finds_a_pseudonym_with_the_exported_pattern():
    arguments = [redactor.text(f"use sk-{BODY}"), PSEUDONYM.pattern]
    assert duckdb.execute("select regexp_extract(?, ?, 1)", arguments).fetchall() == [("api_key",)]


@pytest.mark.parametrize("pattern", [r"\bE\d{4}\b", r"^E\d{4}$", r"(?:^|[^a-z])(?P<value>E\d{4})"])
def test_a_users_pattern_applies_inside_json(pattern):
    own = Redactor(b"key", {"employee": pattern})
    assert PSEUDONYM.fullmatch(own.text("E1234"))[1] == "employee"
    assert json.loads(through_column('{"a": "E1234"}', own)) == {"a": own.text("E1234")}


def test_a_users_pattern_may_keep_its_context_and_never_enters_a_pseudonym():
    own = Redactor(b"key", {"badge": r"badge (?P<value>\d+)", "hex": "[0-9a-f]{16}"})
    once = own.text("badge 12")
    assert once.startswith("badge [badge:")
    assert own.text(once) == once


@pytest.mark.parametrize("patterns", [{"Bad Name": "a"}, {"open": "("}, {"behind": "(?<!a)b"}])
def test_a_bad_pattern_is_named(patterns):
    with pytest.raises(EvalhouseError, match=next(iter(patterns))):
        Redactor(b"key", patterns)


def test_dropped_fields_go_at_any_depth():
    value = {"SSN": 1, "a.ssn": [2], "user": {"id": 3, "last_name": "x"}, "b": '{"ssn":{"c":4}}'}
    assert json.loads(through_column(json.dumps(value), configured)) == {
        "user": {"id": 3},
        "b": "{}",
    }


def test_a_dropped_name_takes_the_value_of_its_pair():
    assert configured.value({"name": "ssn", "value": 1}) == {"name": "ssn"}


@pytest.mark.parametrize(
    ("structure", "left"),
    [
        (
            [{"arguments": '{"name":"Ann","n":1}', "call_id": "c", "name": "greet"}],
            [{"arguments": '{"n":1}', "call_id": "c", "name": "greet"}],
        ),
        (
            [{"function": {"name": "greet", "arguments": {"name": "Ann"}}}],
            [{"function": {"name": "greet", "arguments": {}}}],
        ),
        (
            {"numeric": {"value": 3}, "arguments": {"name": {"name": "Ann", "n": 1}}},
            {"numeric": {"value": 3}, "arguments": {"name": {"n": 1}}},
        ),
    ],
)
def test_calls_and_contracts_lose_only_their_arguments_to_drop(structure, left):
    own = Redactor(b"key", drop=["name", "value", "call_id"])
    assert json.loads(own.column(pa.array([json.dumps(structure)], OWN_JSON))[0].as_py()) == left


def test_a_pattern_that_would_backtrack_for_ever_ends():
    own = pickle.loads(pickle.dumps(Redactor(b"key", {"nested": "(a+)+b"})))
    assert own.text("a" * 100_000 + " \ud800 ab") == "a" * 100_000 + " \ud800 " + own.text("ab")


FRAGMENTS = [
    *(value for _, value in SENSITIVE),
    *("password", "token", "phone", "Cookie", "ssn", "order", "Bearer ", " is ", "EMP-1234", BODY),
    *("name", "value", "stringValue", ": |\n  "),
    *("DB_PASS", "api_keys", "--pin ", "4821", "account", "first_name", "customer", "call me on "),
    *("<cvv>", "</cvv>", " | ", "\n- ", "address", "1 Main St", "dob", "curl -u a:", "word", "pw"),
    *("://u:", "\\n", "\\u0040", "[email:0123456789abcdef]", "415 555 0132", "x.io", "\u00a0"),
    *"\"'\\:=,. \n\t@-+[]{}1a\u00e9",
]
texts = st.lists(st.sampled_from(FRAGMENTS), max_size=8).map("".join)
values = st.recursive(
    texts | st.sampled_from([None, True, 1.5, 7, 4111111111111111, 4155550132]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(texts | st.sampled_from(FRAGMENTS), inner, max_size=3)
        | inner.map(json.dumps)
    ),
    max_leaves=6,
)
documents = values.map(lambda value: [value])
inputs = st.lists(
    texts | documents.map(json.dumps) | documents.map(canonical_json) | documents.map(repr),
    min_size=1,
    max_size=10,
)
redactors = st.sampled_from([redactor, configured])


@settings(max_examples=150)
@given(inputs, redactors)
def test_the_prefilter_misses_nothing(column, using):
    column = [text for text in column if not text.strip().removeprefix("-").isdigit()]
    redacted = using.column(pa.array(column, pa.string())).to_pylist()
    assert redacted == [using.text(text) for text in column]


@settings(max_examples=150)
@given(inputs, redactors)
def test_redacting_twice_changes_nothing(column, using):
    once = [using.text(text) for text in column]
    assert [using.text(text) for text in once] == once


@settings(max_examples=150)
@given(documents, redactors)
def test_json_stays_valid_and_canonical_json_canonical(value, using):
    assert json.loads(using.text(json.dumps(value, indent=1))) == using.value(value)
    redacted = using.text(canonical_json(value))
    assert redacted == canonical_json(json.loads(redacted))


def test_a_chain_of_findings_that_uncover_each_other_is_replaced_whole():
    redacted = redactor.text("a@example.com" + "+442079460958" * 1000)
    assert "2079460958" not in redacted
    assert len(PSEUDONYM.findall(redacted)) < 10


@pytest.mark.parametrize(
    "unit", ["a", "a@", "token=!", 'token="', "://a:", "eyJ-", "\\", "[", "<pin>", "pw|", "curl "]
)
def test_a_value_is_found_after_a_long_repeat(unit):
    assert "ann@" not in through_column(unit * 20_000 + "\n ann@example.com")


def test_tau_bench_loses_its_passengers_details_and_nothing_else(public_data):
    runs = json.loads(
        gzip.decompress((public_data / "tau-bench/gpt-4o-airline.json.gz").read_bytes())
    )
    messages = pa.array([json.dumps(message) for run in runs for message in run["traj"]])
    kinds = set(PSEUDONYM.findall("".join(redactor.column(messages).to_pylist())))
    assert kinds == {"email", "name", "address", "birth_date"}


def test_keys_that_redaction_makes_equal_are_merged():
    redacted = Redactor(b"key").text('{"Pat@example.com": 1.0, "pat@example.com": 2.0}')
    assert redacted.count("[email:") == 1

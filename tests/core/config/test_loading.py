import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalhouse.core.config import Config
from evalhouse.core.config.loading import load_config
from evalhouse.core.errors import EvalhouseError


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("config") / "evalhouse.yml"

    def load(text):
        path.write_text(text, encoding="utf-8")
        return load_config(path)

    return load


@pytest.mark.parametrize("text", ["", "# nothing yet\n", "\ufeffrelease:\nsources:\n"])
def test_an_empty_config_is_valid(load, text):
    assert load(text) == Config()


@given(st.from_regex(r"[0-9]{1,3}(\.[0-9]{1,3})?|2026-01-0[1-9]|no|on|1e3|0x1F", fullmatch=True))
def test_a_version_stays_as_typed(load, version):
    source = f"sources: [{{path: a, set: {{agent_version: {version}}}}}]"
    config = load(f"release: {{baseline: {version}}}\n{source}")
    assert config.release.baseline == config.sources[0].values["agent_version"] == version


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("cohort: [a]", ["line 1", "'cohort'", "'cohorts'"]),
        ("cohorts: []\nrelease:\n  basline: v1", ["line 3", "'release.basline'", "'baseline'"]),
        ("sources:\n  - {path: a, knid: labels}", ["line 2", "knid", "'kind'"]),
        ("sources: [{path: a, kind: trace}]", ["sources[0].kind", "trace"]),
        ("sources: [{path: a, set: {agent_verison: v1}}]", ["agent_verison", "'agent_version'"]),
        ("sources: [{kind: labels}]", ["sources[0]", "path"]),
        ("cohorts: [a]\ncohorts: [b]", ["line 2", "twice"]),
        ("prices: {m: {input: cheap, output: 1}}", ["prices", "input"]),
        ("privacy: {patterns: {badge: '('}}", ["badge"]),
        ("cohorts: [a\nb: 1", ["line 2"]),
        ("- a list", ["object"]),
        ("cohorts: &a [*a]", ["aliases"]),
        (
            "cohorts: [&0 [a], " + "".join(f"&{n + 1} [*{n}, *{n}], " for n in range(40)) + "]",
            ["aliases", "1 MB"],
        ),
    ],
)
def test_a_mistake_is_named(load, text, words):
    with pytest.raises(EvalhouseError) as error:
        load(text)
    for word in ["evalhouse.yml", *words]:
        assert word in str(error.value)

import re

import pytest
import yaml

from evalhouse.cli.scaffold import agent_section, scaffold
from evalhouse.core.config.loading import load_config

# Explanations begin with a capital, and examples do not.
EXAMPLE = re.compile(r"^( *)# (?![A-Z])", re.MULTILINE)


def test_the_config_is_valid_with_every_example_uncommented(tmp_path):
    scaffold(tmp_path)
    path = tmp_path / "evalhouse.yml"
    path.write_text(EXAMPLE.sub(r"\1", path.read_text()))
    config = load_config(path)
    sections = {"contract", "graders", "review", "feedback", "judge", "privacy", "release"}
    assert sections | {"retention"} <= yaml.safe_load(path.read_text()).keys()
    assert len(config.release.gates) == 3
    assert config.judge.model in config.prices


@pytest.mark.parametrize(
    ("given", "key", "value"),
    [
        ("my.agent:answer", "python", "my.agent:answer"),
        ("http://127.0.0.1:8000/chat", "url", "http://127.0.0.1:8000/chat"),
        ("node 'my agent.js'", "command", ("node", "my agent.js")),
    ],
)
def test_an_agent_comes_with_a_gate_on_a_fixed_suite(tmp_path, given, key, value):
    scaffold(tmp_path, agent_section(given))
    path = tmp_path / "evalhouse.yml"
    assert [gate.fixed_suite for gate in load_config(path).release.gates] == [True]
    path.write_text(re.sub(r"(?m)^( *)# (?![A-Z`])", r"\1", path.read_text()))
    assert getattr(load_config(path).agent, key) == value

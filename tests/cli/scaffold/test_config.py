import re

import yaml

from evalhouse.cli.scaffold import scaffold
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

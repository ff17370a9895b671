"""The defaults, which msgspec does not validate."""

import re
from pathlib import Path

import msgspec
import pytest

from evalhouse.core.config.judge import Judge
from evalhouse.core.config.section import Section

DOCS = Path(__file__).parents[3] / "docs"


def numbers_of(section):
    """Every setting whose default is a number, in this section and those derived from it."""
    for derived in section.__subclasses__():
        yield from numbers_of(derived)
    for setting in msgspec.structs.fields(section):
        if isinstance(setting.default, int | float):
            yield pytest.param(setting, id=f"{section.__name__}.{setting.name}")


@pytest.mark.parametrize("setting", list(numbers_of(Section)))
def test_a_default_is_a_value_that_users_could_write(setting):
    assert msgspec.convert(setting.default, setting.type) == setting.default


def test_the_judges_defaults_are_those_in_the_manual():
    stated = re.findall(r"^\| `(\w+)` \| (\d+) \|", (DOCS / "judges.md").read_text(), re.MULTILINE)
    documented = {name: int(value) for name, value in stated if name in Judge.__struct_fields__}
    assert len(documented) >= 5
    assert documented == {name: getattr(Judge(), name) for name in documented}

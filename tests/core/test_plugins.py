"""Users' code in a process that outlives a build, as a Dask worker does."""

import sys

import pytest

from evalhouse.core import plugins


@pytest.mark.parametrize("markers", [[], ["house_rules/__init__.py"]])
def test_an_edited_helper_is_imported_anew(project, markers):
    for name in markers:
        project.write(name, "")
    source = "from house_rules import limits\n\ndef most():\n    return limits.MOST"
    project.write("house_rules/length.py", source)
    found = []
    for most in (1, 1000):
        project.write("house_rules/limits.py", f"MOST = {most}")
        found.append(plugins.load_function("house_rules.length:most", project.root)())
        plugins.forget_modules()
    assert found == [1, 1000]


def test_a_module_of_evalhouse_stays_loaded_though_a_user_names_it(project):
    function = plugins.load_function("evalhouse.core.text:one_line", project.root)
    plugins.forget_modules()
    assert sys.modules["evalhouse.core.text"].one_line is function

"""Which edits count as a change to a user's function."""

import pytest

from evalhouse.core.imports import imported_source, module_source


@pytest.mark.parametrize(
    ("reference", "files", "edited"),
    [
        ("chk:g", {"chk.py": "import rules"}, "rules.py"),
        ("chk:g", {"chk.py": "import a", "a.py": "import chk\nfrom rules import X"}, "rules.py"),
        ("chk:g", {"chk.py": "def g():\n    from house import rules"}, "house/rules.py"),
        ("chk:g", {"chk.py": "import house.rules", "house/rules.py": ""}, "house/__init__.py"),
        ("house.chk:g", {"house/chk.py": ""}, "house/__init__.py"),
        ("house/deep/chk.py:g", {"house/deep/chk.py": "from ..rules import X"}, "house/rules.py"),
        ("house:g", {"house/__init__.py": "from . import rules"}, "house/rules.py"),
        ("chk:g", {"chk.py": "from a import *", "a/__init__.py": "__all__ = ['b']"}, "a/b.py"),
        ("chk:g", {"chk.py": "import importlib\nimportlib.import_module(name)"}, "rules.py"),
        ("chk:g", {"chk.py": "import sys\nsys.path.append('lib')\nimport a"}, "lib/a.py"),
        ("chk:g", {"chk.py": "import installed_in_place"}, "src/installed_in_place.py"),
    ],
)
def test_an_edit_of_an_imported_module_is_a_change(project, monkeypatch, reference, files, edited):
    monkeypatch.syspath_prepend(project.root / "src")
    for name, source in files.items():
        project.write(name, source)
    sources = set()
    for value in (1, 2):
        project.write(edited, f"X = {value}")
        sources.add(module_source(reference, project.root))
    assert len(sources) == 2


def test_a_module_that_is_not_imported_does_not_count(project):
    project.write("chk.py", "import json, evalhouse.grading")
    project.write("agent.py", "X = 1")
    assert module_source("chk:g", project.root) == b"import json, evalhouse.grading"


def test_another_release_of_an_imported_package_is_a_change(project, monkeypatch):
    site = project.write("env/site-packages/words/__init__.py", "").parents[1]
    record = project.write(
        "env/site-packages/word_lists-1.0.dist-info/RECORD", "words/__init__.py,,"
    )
    project.write("chk.py", "import words")
    monkeypatch.syspath_prepend(site)
    before = module_source("chk:g", project.root)
    record.parent.rename(site / "word_lists-1.1.dist-info")
    assert module_source("chk:g", project.root) != before


def test_a_saved_graders_imports_count(project):
    project.write("rules.py", "X = 1")
    assert b"X = 1" in imported_source(b"import rules", project.root)

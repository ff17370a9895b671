"""An edit to a file that a user's function has read is a change to the function."""

from functools import partial

from evalhouse.core.imports import module_source
from evalhouse.core.plugins import Plugin, PluginHost
from evalhouse.enrich.graders.calling import load_named

GRADER = """
from pathlib import Path

HERE = Path(__file__).parent
WORDS = (HERE / "lists" / ("ban" + "ned.txt")).read_text()
RULES = [path.read_text() for path in sorted((HERE / "rules").glob("*.yml"))]
try:
    open(HERE / "optional.csv")
except OSError:
    pass
(HERE / "calls.log").write_text((HERE / "calls.log").read_text() + "loaded")


def grade(run):
    return True
"""


def test_only_files_that_it_read_and_never_wrote_count(project):
    for name in ("lists/banned.txt", "lists/other.txt", "rules/a.yml", "calls.log"):
        project.write(name, "a")
    project.write("chk.py", GRADER)
    (project.root / ".evalhouse").mkdir(exist_ok=True)
    version = partial(module_source, "chk:grade", project.root)
    first = version()
    with PluginHost(60) as host:
        host.load(Plugin("chk:grade", partial(load_named, "chk:grade", project.root, None)))
    for name in ("lists/other.txt", "calls.log"):
        project.write(name, "b")
    assert version() == first
    for name in ("lists/banned.txt", "rules/a.yml", "rules/new.yml", "optional.csv"):
        before = version()
        project.write(name, "b")
        assert version() != before, name

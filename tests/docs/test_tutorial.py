from tests.support.manual import follow
from tests.support.project import evalhouse


def test_the_tutorial_works_as_written(tmp_path, monkeypatch):
    folder, commands = follow("tutorial.md", tmp_path, monkeypatch, evalhouse)

    assert {"init", "check", "compare", "diff", "gate", "report"} <= set(commands)
    assert any("issue_refund" in page.read_text() for page in folder.glob("reports/*.html"))

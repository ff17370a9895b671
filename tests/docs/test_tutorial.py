"""Follows docs/tutorial.md: saves its files, runs its commands and checks what it shows of them."""

import re
import shlex

from tests.conftest import ROOT
from tests.support.project import evalhouse

BLOCK = re.compile(r"(?:`([^`\n]+)`:\n\n)?```(\w+)\n(.*?)```", re.DOTALL)


def test_the_tutorial_works_as_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder, printed, commands = tmp_path, "", []
    for name, language, body in BLOCK.findall((ROOT / "docs/tutorial.md").read_text()):
        if language == "text":
            for line in body.splitlines():
                assert " ".join(line.split()) in " ".join(printed.split())
        elif language != "sh":
            (folder / name).write_text(body)
        for line in body.splitlines() if language == "sh" else []:
            program, *arguments = shlex.split(line, comments=True)
            if program == "cd":
                monkeypatch.chdir(folder := folder / arguments[0])
                continue
            assert program == "evalhouse"
            result = evalhouse(*arguments)
            stated = re.search(r"# exits with (\d)", line)
            assert result.code == (int(stated[1]) if stated else 0), f"{line}\n{result.err}"
            printed = result.out
            commands.append(arguments[0])

    assert {"init", "check", "compare", "diff", "gate", "report"} <= set(commands)
    assert any("issue_refund" in page.read_text() for page in folder.glob("reports/*.html"))

"""Follows a page of the docs: saves its files, runs its commands and checks what it shows."""

import re
import shlex

from tests.conftest import ROOT

BLOCK = re.compile(r"(?:`([^`\n]+)`:\n\n)?```(\w+)\n(.*?)```", re.DOTALL)


def follow(page, folder, monkeypatch, evalhouse):
    """Returns the folder that the page ends in, and what each command printed last."""
    monkeypatch.chdir(folder)
    printed, commands = "", {}
    for name, language, body in BLOCK.findall((ROOT / "docs" / page).read_text()):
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
            printed = commands[arguments[0]] = result.out
    return folder, commands

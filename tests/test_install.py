import os
import subprocess
import sys
import zipfile

import pytest
from uv import find_uv_bin

from tests.conftest import ROOT


@pytest.mark.system
def test_the_wheel_runs_the_demo_outside_the_checkout(tmp_path):
    folder = tmp_path / "a new place"
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

    def call(*command):
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    uv, python = find_uv_bin(), folder / "venv" / "bin" / "python"
    call(uv, "build", "--out-dir", folder, ROOT)  # by way of the source distribution
    [wheel] = folder.glob("*.whl")
    call(uv, "venv", "--python", sys.executable, folder / "venv")
    (tmp_path / "constraints.txt").write_bytes((ROOT / "constraints.txt").read_bytes())
    call(uv, "pip", "install", "--python", python, "-c", "constraints.txt", wheel)

    printed = call(python.with_name("evalhouse"), "demo", folder / "my demo")

    assert "pass" in printed.lower()
    assert "block" in printed.lower()
    assert not [name for name in zipfile.ZipFile(wheel).namelist() if "/target/" in name]

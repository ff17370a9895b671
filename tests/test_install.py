import os
import shutil
import subprocess
import sys
import zipfile

import pytest
from uv import find_uv_bin

from tests.conftest import ROOT
from tests.support.manual import follow
from tests.support.project import Result

pytestmark = pytest.mark.system


def call(*command, **options):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, **options)
    return Result(done.returncode, done.stdout, done.stderr)


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The command `evalhouse`, from a wheel that is installed outside the checkout."""
    base = tmp_path_factory.mktemp("install")
    folder = base / "a new place"
    python = folder / "venv" / "bin" / "python"

    def uv(*arguments):
        result = call(find_uv_bin(), *arguments, cwd=base)
        assert result.code == 0, result.err

    uv("build", "--out-dir", folder, ROOT)  # by way of the source distribution
    [wheel] = folder.glob("*.whl")
    assert not [name for name in zipfile.ZipFile(wheel).namelist() if "/target/" in name]
    uv("venv", "--python", sys.executable, folder / "venv")
    shutil.copy(ROOT / "constraints.txt", base)
    uv("pip", "install", "--python", python, "-c", "constraints.txt", wheel)
    return lambda *arguments: call(python.with_name("evalhouse"), *arguments)


def test_the_wheel_runs_the_demo_and_its_example(installed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    demo = installed("demo", "my demo")
    assert demo.code == 0, demo.err
    assert "pass" in demo.out.lower()
    assert "block" in demo.out.lower()

    shutil.copytree("my demo/example", "my demo", dirs_exist_ok=True)
    assert installed("build", "-w", "my demo").code == 0
    query = "select ci_low > 0 as rose from paired_deltas where metric = 'custom.refund_usd' "
    query += "and (baseline, candidate, origin, cohort) = ('v1', 'v3', 'suite', 'all')"
    assert installed("sql", "-w", "my demo", "-f", "json", query).json == [{"rose": True}]


def test_the_page_from_a_csv_to_a_gate_works_as_written(installed, tmp_path, monkeypatch):
    _, printed = follow("own-models.md", tmp_path, monkeypatch, installed)

    assert "custom.refund_usd" in printed["gate"]
    assert "Catalog written" in printed["dbt"]

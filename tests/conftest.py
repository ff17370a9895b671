import gc
import os
import shutil
import sys
import tarfile
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings

from evalhouse.core.parallel import collect_garbage_rarely
from tests.support.browser import browser, page  # noqa: F401
from tests.support.bucket import bucket, s3_endpoint  # noqa: F401
from tests.support.project import Project, evalhouse

ROOT = Path(__file__).parent.parent

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")

# They start first, so that no process is left alone with one of them at the end.
LONG_FILES = (
    "pipeline/cluster/test_cluster.py",
    "definitions/test_definitions.py",
    "test_install.py",
    "pipeline/test_recovery.py",
    "pipeline/removal/test_retention.py",
    "pipeline/removal/test_erase.py",
    "cli/test_gate.py",
    "pipeline/test_confinement.py",
    "cli/scaffold/test_workflow.py",
    "pipeline/test_any_delivery.py",
    "pipeline/test_step_days.py",
)


def pytest_collection_modifyitems(items):
    long_files = {ROOT / "tests" / name for name in LONG_FILES}
    items.sort(key=lambda item: item.path not in long_files)


def pytest_collection_finish():
    """Keep the garbage collector away from the imported modules, as a real build does."""
    collect_garbage_rarely()
    gc.freeze()


@pytest.fixture(autouse=True)
def _few_dbt_flags():
    """dbt adds its adapter's flags to one list on every call, and each entry slows the next."""
    yield
    if module := sys.modules.get("dbt.adapters.base.impl"):
        flags = module.DEFAULT_BASE_BEHAVIOR_FLAGS
        flags[:] = {flag["name"]: flag for flag in flags}.values()


@pytest.fixture(scope="session")
def public_data():
    """Other people's data sets with known answers, read in place."""
    folder = Path(os.environ.get("EVALHOUSE_PUBLIC_DATA", ROOT.parent / "shared" / "public"))
    if not folder.is_dir():
        pytest.skip("the public data sets are absent; set EVALHOUSE_PUBLIC_DATA")
    return folder


@pytest.fixture(scope="session")
def sdk_exports():
    """One scripted agent's six runs, as each real SDK wrote them."""
    return ROOT / "tests" / "fixtures" / "sdk-exports"


@pytest.fixture
def project(tmp_path):
    """An empty workspace."""
    return Project(tmp_path / "workspace")


@pytest.fixture(scope="session")
def built_once(tmp_path_factory):
    """Make a named workspace once for all test processes. Copy it before changing it."""
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base

    def get(name, make):
        root, done = shared / name, shared / f"{name}.done"
        with FileLock(shared / f"{name}.lock"):
            if not done.exists():
                shutil.rmtree(root, ignore_errors=True)
                make(root)
                done.touch()
        return Project(root)

    return get


@pytest.fixture(scope="session")
def demo(built_once):
    def make(root):
        result = evalhouse("demo", root, dagster=True)
        assert result.code == 0, result.err

    return built_once("demo", make)


@pytest.fixture(scope="session")
def agentdojo(built_once, public_data):
    """The AgentDojo runs and, as the version gpt-4o-airline, the tau-bench runs."""

    def make(root):
        project = Project(root, contract={"forbidden_tools": ["send_money"]})
        with tarfile.open(public_data / "agentdojo.tar.gz") as archive:
            archive.extractall(root / "inbox" / "traces", filter="data")
        shutil.copy(public_data / "tau-bench" / "gpt-4o-airline.json.gz", root / "inbox" / "traces")
        project.build()

    return built_once("agentdojo", make)

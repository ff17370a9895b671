"""Installs each peer apart from evalhouse, and keeps it from calling any other host."""

import os
import subprocess
import sys
from pathlib import Path

from uv import find_uv_bin

OFFLINE = {
    **os.environ,
    "DO_NOT_TRACK": "true",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",  # else it fetches prices for the model spans
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",  # the same, in a library under agentevals
    "AGENTEVALS_EVALUATION_EVENTS": "false",
}


def installed(folder: Path, package: str, version: str) -> Path:
    """The folder of the package's programs. Only the first call takes long."""
    environment, uv = folder.resolve() / package, (find_uv_bin(), "--quiet")
    if not environment.exists():
        options = ["--no-project", "--python", sys.executable]
        subprocess.run([*uv, "venv", *options, environment], check=True)
    options = ["--compile-bytecode", "--python", environment / "bin" / "python"]
    subprocess.run([*uv, "pip", "install", *options, f"{package}=={version}"], check=True)
    return environment / "bin"

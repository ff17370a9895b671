"""A real S3-compatible server on loopback: SeaweedFS, whose program is `weed`."""

import json
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from uuid import uuid4

import pytest

SECRET = "secret-of-the-tests"
_ACTIONS = {"owner": ["Admin"], "reader": ["List", "Read"], "lister": ["List"], "writer": ["Write"]}
_SERVICES = ("master", "volume", "filer", "s3")


@dataclass
class Bucket:
    """Written to as its owner. The environment lets evalhouse only list and read."""

    name: str
    endpoint: str
    client: Any

    def url(self, key=""):
        return f"s3://{self.name}/{key}"

    def write(self, key, content, **headers):
        """Write text or bytes as they are, and a list as JSON lines."""
        if isinstance(content, list):
            content = "".join(f"{json.dumps(record)}\n" for record in content)
        self.client.put_object(Bucket=self.name, Key=key, Body=content, **headers)

    def delete(self, key):
        self.client.delete_object(Bucket=self.name, Key=key)


def _free_ports(count):
    with ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [each.getsockname()[1] for each in sockets]


def _wait_for(port, server, log):
    for _ in range(1200):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        if server.poll() is not None:
            break
        time.sleep(0.1)
    pytest.fail(f"SeaweedFS did not start:\n{log.read_text()[-2000:]}")


@pytest.fixture(scope="session")
def s3_endpoint(tmp_path_factory):
    pytest.importorskip("s3fs")
    if not (weed := shutil.which("weed")):
        pytest.skip("SeaweedFS is absent; put `weed` on the PATH")
    folder = tmp_path_factory.mktemp("seaweedfs")
    identities = [
        {"name": name, "credentials": [{"accessKey": name, "secretKey": SECRET}], "actions": may}
        for name, may in _ACTIONS.items()
    ]
    (folder / "s3.json").write_text(json.dumps({"identities": identities}))
    names = [f"{service}.{port}" for service in _SERVICES for port in ("port", "port.grpc")]
    ports = dict(zip(names, _free_ports(len(names)), strict=True))
    options = ports | {
        "dir": folder,
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "master.telemetry": "false",
        "master.peers": "none",
        "master.volumeSizeLimitMB": 64,
        "volume.max": 1000,
        "s3": "true",
        "s3.config": folder / "s3.json",
        "s3.port.iceberg": 0,
    }
    command = [weed, "server", *(f"-{name}={value}" for name, value in options.items())]
    log = folder / "log"
    with (
        log.open("w") as output,
        subprocess.Popen(command, cwd=folder, env={}, stdout=output, stderr=output) as server,
    ):
        try:
            _wait_for(ports["s3.port"], server, log)
            yield f"http://127.0.0.1:{ports['s3.port']}"
        finally:
            server.kill()
            for port in ports.values():  # no option moves these sockets
                for path in Path("/tmp").glob(f"seaweedfs-*-{port}.sock"):
                    path.unlink()


@pytest.fixture
def bucket(s3_endpoint, monkeypatch, tmp_path):
    """A new bucket, and an environment in which no request can go to any other host."""
    from botocore.session import Session

    for name in ("PROFILE", "DEFAULT_PROFILE", "SESSION_TOKEN", "ENDPOINT_URL_S3"):
        monkeypatch.delenv(f"AWS_{name}", raising=False)
    environment = {
        "AWS_ENDPOINT_URL": s3_endpoint,
        "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS": "false",
        "AWS_ACCESS_KEY_ID": "reader",
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": tmp_path / "aws-config",
        "AWS_SHARED_CREDENTIALS_FILE": tmp_path / "aws-credentials",
        "no_proxy": "127.0.0.1",
    }
    for name, value in environment.items():
        monkeypatch.setenv(name, str(value))
    owner = {"aws_access_key_id": "owner", "aws_secret_access_key": SECRET}
    client = Session().create_client("s3", endpoint_url=s3_endpoint, **owner)
    client.create_bucket(Bucket=(name := f"test-{uuid4().hex[:8]}"))
    return Bucket(name, s3_endpoint, client)

import base64
import json
import re
import shutil
import subprocess
from dataclasses import dataclass

import bcrypt
import pytest
from harness import Bench, wait_until

USER, PASSWORD = b"author", b"correct horse"


@dataclass
class Registry:
    address: str
    authorization: str
    docker_config: str


@pytest.fixture(scope="session")
def bench(tmp_path_factory):
    home = tmp_path_factory.mktemp("bench")
    yield Bench(home)
    shutil.rmtree(home)


@pytest.fixture(scope="session")
def registry(bench):
    """A real registry on loopback that wants a password, and a Docker configuration that holds it."""
    home = bench.home / "registry"
    home.mkdir()
    (home / "htpasswd").write_bytes(USER + b":" + bcrypt.hashpw(PASSWORD, bcrypt.gensalt(4)))
    config = {
        "version": "0.1",
        "storage": {"filesystem": {"rootdirectory": str(home / "blobs")}},
        "http": {"addr": "127.0.0.1:0"},
        "auth": {"htpasswd": {"realm": "test", "path": str(home / "htpasswd")}},
    }
    (home / "registry.yml").write_text(json.dumps(config))
    log = home / "log"
    with log.open("w") as output:
        server = subprocess.Popen(["docker-registry", "serve", home / "registry.yml"], stdout=output, stderr=output)
    try:
        address = wait_until(lambda: re.search(r"listening on ([\d.:]+)", log.read_text()), "the registry", 30)[1]
        secret = base64.b64encode(USER + b":" + PASSWORD).decode()
        (home / "config.json").write_text(json.dumps({"auths": {address: {"auth": secret}}}))
        yield Registry(address, f"Basic {secret}", str(home))
    finally:
        server.terminate()
        server.wait()


def pytest_unconfigure(config):
    stats = config.pluginmanager.get_plugin("terminalreporter").stats
    for report in stats.get("passed", []):
        for name, value in report.user_properties:
            print(f"{name}: {value}")
    passed, failed, errors = (len(stats.get(outcome, [])) for outcome in ("passed", "failed", "error"))
    print(f"{passed} passed, {failed + errors} failed")

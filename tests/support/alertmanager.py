"""A real Alertmanager on loopback. A test module gets the fixture by importing it."""

import json
import shutil
import socket
import subprocess
import urllib.request
from contextlib import suppress

import pytest

from tests.support.broker import skip_or_fail, wait_until


class Alertmanager:
    def __init__(self, port):
        self.url = f"http://127.0.0.1:{port}"

    def alerts(self):
        """The alerts that are firing, each with `labels` and `annotations`."""
        with urllib.request.urlopen(f"{self.url}/api/v2/alerts", timeout=5) as response:
            return json.load(response)

    def is_ready(self):
        with suppress(OSError):
            return self.alerts() == []
        return False


@pytest.fixture
def alertmanager(tmp_path_factory):
    program = shutil.which("prometheus-alertmanager") or shutil.which("alertmanager")
    if not program:
        skip_or_fail("Alertmanager is not installed; Debian's package is prometheus-alertmanager")
    folder = tmp_path_factory.mktemp("alertmanager")
    (folder / "config.yml").write_text("route: {receiver: nobody}\nreceivers: [{name: nobody}]\n")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = [
        f"--config.file={folder / 'config.yml'}",
        f"--storage.path={folder}",
        f"--web.listen-address=127.0.0.1:{port}",
        "--cluster.listen-address=",
    ]
    with (folder / "log").open("wb") as log, subprocess.Popen([program, *options], stderr=log) as process:
        try:
            server = Alertmanager(port)
            wait_until(server.is_ready)
            yield server
        finally:
            process.kill()

"""The demo's year, and a server on a copy of it. The wheel must be installed, with its binary on the PATH."""

import json
import shutil
import subprocess

import pytest


class Site:
    def __init__(self, folder):
        self.folder = folder
        self.processes = []

    def run(self, *arguments):
        done = subprocess.run(["semdrift", *arguments, "--format", "json"], cwd=self.folder, capture_output=True)
        assert done.returncode != 2, done.stderr
        return json.loads(done.stdout)

    def start(self, *arguments):
        command = ["semdrift", *arguments, "--now", "2026-01-01T07:00"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        self.processes.append(subprocess.Popen(command, cwd=self.folder, **pipes))
        return self.processes[-1]

    def serve(self):
        return self.start("serve", "--listen", "0", "--verbose").stderr.readline().split()[-1]

    def token(self, role):
        return self.run("user", "add", role, "--role", role)["token"]


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    printed = subprocess.check_output(["semdrift", "demo", folder], text=True)
    assert "semdrift ui --config" in printed.splitlines()[-1]
    return folder


@pytest.fixture
def site(demo, tmp_path):
    shutil.copy(demo / "semdrift.db", tmp_path)
    for name in ["exports", "sql"]:
        (tmp_path / name).symlink_to(demo / name)
    # No pass comes due while a test runs.
    (tmp_path / "semdrift.toml").write_text('schedule = "0 0 1 7 *"\n' + (demo / "semdrift.toml").read_text())
    site = Site(tmp_path)
    yield site
    for process in site.processes:
        process.terminate()
        assert process.wait() == 0

"""`muster engine install`, with the real npm and a registry of our own."""
import hashlib
import io
import json
import pathlib
import platform
import shutil
import subprocess
import tarfile

import pytest

from support.web_server import WebServer

ARCH = {"x86_64": "x64", "aarch64": "arm64"}[platform.machine()]
NODE = f"node-v22.99.0-linux-{ARCH}"
SYSTEM_NODE = shutil.which("node", path="/usr/local/bin:/usr/bin")

pytestmark = pytest.mark.skipif(not SYSTEM_NODE, reason="needs Node.js")


def tarball(folder, files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(f"{folder}/{name}")
            entry.size, entry.mode = len(content), 0o755
            archive.addfile(entry, io.BytesIO(content))
    return packed.getvalue()


class Mirror(WebServer):
    """Its Node.js is the system's, under a newer name."""

    def __init__(self):
        super().__init__()
        node = tarball(NODE, {"bin/node": (
            '#!/bin/sh\n[ "$1" != --version ] || exec echo v22.99.0\n'
            f'exec {SYSTEM_NODE} "$@"\n').encode()})
        self.packages, self.files = {}, {
            f"/{NODE}.tar.gz": node,
            "/SHASUMS256.txt":
                f"{hashlib.sha256(node).hexdigest()}  {NODE}.tar.gz\n".encode()}

    def publish(self, name, version, files, **members):
        manifest = {"name": name, "version": version} | members
        path = f"/{name}-{version}.tgz"
        self.files[path] = tarball(
            "package", files | {"package.json": json.dumps(manifest).encode()})
        versions = self.packages.setdefault(name, {})
        versions[version] = manifest | {"dist": {"tarball": self.url + path}}
        self.files[f"/{name}"] = json.dumps({
            "name": name, "dist-tags": {"latest": version},
            "versions": versions}).encode()

    def serve(self, visit):
        content = self.files.get(visit.path)
        visit.answer(200 if content else 404, content or b"{}")


@pytest.fixture
def mirror():
    with Mirror() as running:
        yield running


@pytest.fixture
def server(make_server, mirror):
    return make_server({
        "engines.registry": mirror.url, "engines.node_url": mirror.url,
        "engine.mine.package": "mine"}).start()


def engine(server, *words):
    result = subprocess.run(
        server.cli_command("engine", *words), env={}, text=True, timeout=120,
        stdin=subprocess.DEVNULL, capture_output=True)
    return result.returncode, result.stdout


def version(server):
    return json.loads(engine(server, "show", "mine", "--json")[1])["version"]


def test_an_engine_is_replaced_whole_or_not_at_all(server, mirror):
    def publish(number, script=b"console.log('fine')"):
        mirror.publish("mine", number, {"cli.js": script}, bin="cli.js",
                       scripts={"postinstall": "touch $HOME/../../ran"})

    publish("1.0.0")
    assert "is not installed" in engine(server, "update", "mine")[1]
    status, output = engine(server, "install", "mine")
    assert status == 0 and "Installed mine 1.0.0" in output
    assert "installed already" in engine(server, "update", "mine")[1]

    publish("2.0.0", b"process.exit(3)")
    status, output = engine(server, "update", "mine")
    assert status == 1 and "mine 2.0.0 does not run here" in output
    assert "cannot fetch" in engine(server, "update", "mine", "9.0.0")[1]
    assert version(server) == "1.0.0"

    for number in "3.0.0", "4.0.0":
        publish(number)
        assert engine(server, "update", "mine")[0] == 0
    assert version(server) == "4.0.0"
    assert sorted(path.name.partition("@")[0] for path in (
        server.data / "engines/mine").iterdir()) == [
            "3.0.0", "4.0.0", "current"]


def test_a_native_executable_is_run_without_its_launcher(server, mirror):
    program = pathlib.Path("/usr/bin/true").read_bytes()
    mirror.publish(f"mine-linux-{ARCH}", "1.0.0", {"bin/mine": program})
    mirror.publish("mine", "1.0.0", {"stub": b"exit 1"}, bin={"mine": "stub"},
                   optionalDependencies={f"mine-linux-{ARCH}": "1.0.0"})
    assert engine(server, "install", "mine")[0] == 0
    assert (server.data / "engines/mine/current/run").read_bytes() == program

"""`muster engine install`, with the real npm and a registry of our own."""
import io
import json
import pathlib
import platform
import shutil
import subprocess
import tarfile

import pytest

from support.chat import outcome, text_of
from support.real_engines import _node_release
from support.web_server import WebServer

ARCH = {"x86_64": "x64", "aarch64": "arm64"}[platform.machine()]
SYSTEM_NODE = shutil.which("node", path="/usr/local/bin:/usr/bin")

# Speaks the protocol "plain", and says which Node.js runs it.
TELLER = b"""
const say = (event) => console.log(JSON.stringify(event));
require('readline').createInterface(process.stdin).on('line', (line) => {
  if (JSON.parse(line).type == 'open')
    return say({type: 'session', state: 'ready', sessionId: 'one'});
  const {versions, execPath, argv} = process;
  say({type: 'delta', text: `${versions.node} ${execPath} ${argv[2]}`});
  say({type: 'turn/end', reason: 'done'});
});
"""


def is_new_enough(node_version):
    return tuple(map(int, node_version.lstrip("v").split("."))) >= (22, 19)


needs_an_old_node = pytest.mark.skipif(
    bool(SYSTEM_NODE) and is_new_enough(
        subprocess.check_output([SYSTEM_NODE, "--version"], text=True)),
    reason="the system's Node.js is new enough, so none is fetched")


def tarball(folder, files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(f"{folder}/{name}")
            entry.size, entry.mode = len(content), 0o755
            archive.addfile(entry, io.BytesIO(content))
    return packed.getvalue()


class Mirror(WebServer):
    """Of npm, and of nodejs.org, whose Node.js is conda-forge's here."""

    def __init__(self):
        super().__init__()
        self.packages, self.files = {}, dict(_node_release())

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
        "engine.mine.package": "mine", "engine.mine.protocol": "plain",
        "engine.mine.arguments": "--serve"}).start()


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


@needs_an_old_node
def test_a_script_gets_a_node_that_its_toolbox_can_run(server, mirror):
    mirror.publish("mine", "1.0.0", {"cli.js": TELLER}, bin="cli.js")
    assert "Fetching node-v22" in engine(server, "install", "mine")[1]
    shutil.rmtree(server.data / "engines/mine/current/node")
    assert "Installed mine 1.0.0" in engine(server, "install", "mine")[1]

    agent = server.create_agent("login", engine="mine")
    frames = server.chat().turn(server.create_conversation(agent))
    assert outcome(frames) == "completed"
    node_version, path, argument = text_of(frames).split()
    assert is_new_enough(node_version) and argument == "--serve"
    assert path.startswith("/sandbox/engine/1.0.0@")


@needs_an_old_node
def test_a_node_that_fails_its_checksum_is_refused(server, mirror):
    mirror.publish("mine", "1.0.0", {"cli.js": TELLER}, bin="cli.js")
    [archive] = [path for path in mirror.files if path.startswith("/node-")]
    mirror.files[archive] = tarball("node", {"bin/node": b"another"})
    status, output = engine(server, "install", "mine")
    assert status == 1 and "does not match its checksum" in output

    del mirror.files["/SHASUMS256.txt"]
    assert "the setting node_url" in engine(server, "install", "mine")[1]
    assert not list((server.data / "engines/mine").iterdir())

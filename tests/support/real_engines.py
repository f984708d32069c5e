"""Real engines, as tests/conformance/engines/ describes them, on a mock model.

A description is a module with the engine's name, which has:

    VERSION         of its package
    NEEDS_NODE      if it is a script, and so needs a newer Node.js
    API, MODEL      the provider's format, and a model that the engine takes
    shell(command)  the ToolCall with which its model runs a command
"""
import collections
import contextlib
import fcntl
import functools
import hashlib
import json
import platform
import re
import runpy
import shutil
import subprocess
import types

from . import conda
from .provider import FakeProvider
from .server import ROOT, Server
from .web_server import WebServer

INSTALL_SECONDS = 300
NODE_WANTED = [22, 19]
CACHE = ROOT / "build/engines"

ENGINES = {
    path.stem: types.SimpleNamespace(
        **{"name": path.stem, "NEEDS_NODE": False} | runpy.run_path(path))
    for path in sorted(ROOT.glob("tests/conformance/engines/*.py"))}


def _has_node():
    """Whether the one that a toolbox sees is new enough."""
    node = shutil.which("node", path="/usr/local/bin:/usr/bin")
    version = subprocess.check_output([node, "--version"]) if node else b""
    return list(map(int, re.findall(rb"\d+", version))) >= NODE_WANTED


@functools.cache
def _node_release():
    """conda-forge's Node.js, in the files that nodejs.org has for one."""
    prefix = conda.install("node-22", "nodejs=22", "node").parents[1]
    machine = {"x86_64": "x64", "aarch64": "arm64"}[platform.machine()]
    name = f"node-v22-linux-{machine}.tar.gz"
    packed = subprocess.check_output(
        ["tar", "-c", "-I", "gzip -1", "-C", prefix, "./bin", "./lib"])
    sums = f"{hashlib.sha256(packed).hexdigest()}  {name}\n"
    return {f"/{name}": packed, "/SHASUMS256.txt": sums.encode()}


def _npm_setting(name):
    value = subprocess.check_output(
        ["npm", "config", "get", name], text=True).strip()
    return "" if value == "null" else value


def _cached(engine):
    return CACHE / f"{engine.name}-{engine.VERSION}"


def fetch(engine):
    """Runs `muster engine install` on a server of its own, once for all."""
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not _cached(engine).exists():
            _install(engine)


def _install(engine):
    files = _node_release() if engine.NEEDS_NODE and not _has_node() else {}
    with WebServer() as mirror, contextlib.closing(Server({
            "engines.registry": _npm_setting("registry"),
            "network.ca_file": _npm_setting("cafile"),
            "engines.node_url": mirror.url})) as server:
        mirror.serve = lambda visit: visit.answer(200, files[visit.path])
        subprocess.run(
            server.start().cli_command(
                "engine", "install", engine.name, engine.VERSION),
            env={}, stdin=subprocess.DEVNULL, timeout=INSTALL_SECONDS,
            check=True)
        draft = CACHE / "draft"
        shutil.rmtree(draft, ignore_errors=True)
        _copy(server.data / "engines" / engine.name, draft)
        draft.rename(_cached(engine))


def _copy(source, target):
    linked = source.stat().st_dev == target.parent.stat().st_dev
    subprocess.run(
        ["cp", "-aTl" if linked else "-aT", source, target], check=True)


class MockModel(FakeProvider):
    """Keeps its script from an engine's side calls, which offer no tools."""

    def __init__(self):
        super().__init__()
        self.strict = False
        self.script = collections.deque()
        self.calls = []
        self.otherwise = self._steps

    def _steps(self, request):
        if not request.body.get("tools"):
            return ["aside"]
        self.calls.append(request)
        return self.script.popleft() if self.script else ["ok"]

    def reply(self, *steps):
        self.script.append(steps)

    def heard(self):
        """All of the last call, as text."""
        return json.dumps(self.calls[-1].body)


def create_agent(server, engine, mock, options=None, **config):
    """Gives the server the engine that was fetched, too."""
    folder = server.data / "engines" / engine.name
    if not folder.exists():
        _copy(_cached(engine), folder)
    mock.models = [engine.MODEL]
    return server.create_agent(
        server.add_provider(mock, engine.API), engine=engine.name,
        engineOptions=options or {}, **config)

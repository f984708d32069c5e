"""Real engines, as tests/conformance/engines/ describes them, on a mock model.

A description is a module with the engine's name, which has:

    API, MODEL      the provider's format, and a model that the engine takes
    ASKING          the engineOptions with which a command needs approval
    install()       gives the command, and the folders that it needs
    shell(command)  the ToolCall with which its model runs a command
"""
import collections
import json
import runpy
import types

from .provider import FakeProvider
from .server import ROOT

ENGINES = {
    path.stem: types.SimpleNamespace(name=path.stem, **runpy.run_path(path))
    for path in sorted(ROOT.glob("tests/conformance/engines/*.py"))}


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
    command, folders = engine.install()
    mock.models = [engine.MODEL]
    return server.create_agent(
        f"none/{engine.MODEL}", engine=engine.name,
        engineOptions={
            "command": [str(word) for word in command],
            "provider": {"api": engine.API, "key": mock.key,
                         "baseUrl": mock.base_url(engine.API)},
        } | (options or {}),
        mounts=[f"{folder}:ro" for folder in folders],
        allowHosts=[f"localhost:{mock.port}"], **config)

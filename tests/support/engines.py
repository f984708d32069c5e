"""Scripted engines: a real process in the toolbox, which the test plays."""
import collections
import json
import shutil
import socket

from . import puppet_script
from .server import unique
from .wait import PATIENCE


class Run:
    """One process of an engine, with its arguments, environment and cwd."""

    def __init__(self, link):
        link.settimeout(PATIENCE)
        self.link, self.reports = link, link.makefile("rb")
        self.early = collections.defaultdict(collections.deque)
        vars(self).update(self._report("start"))

    def _report(self, wanted):
        while not self.early[wanted]:
            line = self.reports.readline()
            assert line, "the engine has gone"
            kind, value = json.loads(line)
            self.early[kind].append(value)
        return self.early[wanted].popleft()

    def _order(self, verb, value):
        self.link.sendall(json.dumps([verb, value]).encode() + b"\n")

    def hear(self, **members):
        """The next line that Muster sends, which must have these members."""
        line = self._report("line")
        assert {key: line.get(key) for key in members} == members
        return line

    def say(self, *lines):
        self.print("".join(json.dumps(line) + "\n" for line in lines))

    def print(self, text, stream="stdout"):
        self._order(stream, text)

    def shell(self, command):
        """Runs it where the engine does, and gives [status, output]."""
        self._order("shell", command)
        return self._report("shell")

    def exit(self, status):
        self._order("exit", status)

    def wait_for_end(self):
        self.reports.read()

    def close(self):
        self.reports.close()
        self.link.close()


class Puppet:
    """An agent whose engine is played by the test."""

    def __init__(self, server, engine="plain", model="login",
                 options=None, **config):
        self.server, self.runs = server, []
        self.folder = server.home / unique("puppet")
        self.folder.mkdir(mode=0o755)
        program = self.folder / "engine.py"
        shutil.copyfile(puppet_script.__file__, program)
        program.chmod(0o644)
        self.listener = socket.socket(socket.AF_UNIX)
        self.listener.bind(str(self.folder / "socket"))
        (self.folder / "socket").chmod(0o777)
        self.listener.listen()
        self.listener.settimeout(PATIENCE)
        self.agent = server.create_agent(
            model, engine=engine,
            engineOptions={"command": ["python3", "-SI", str(program)]}
            | (options or {}),
            mounts=[str(self.folder), *config.pop("mounts", [])],
            env=[f"PUPPET={self.folder}/socket"], **config)

    def started(self):
        """Waits for the next process."""
        self.runs.append(Run(self.listener.accept()[0]))
        return self.runs[-1]

    def opened(self, session="one"):
        """The same, for the protocol "plain", once its session is open."""
        run = self.started()
        run.spec = run.hear(type="open")["spec"]
        run.say({"type": "session", "state": "ready", "sessionId": session})
        return run

    def close(self):
        for run in self.runs:
            run.close()
        self.listener.close()


def delta(text):
    return {"type": "delta", "text": text}


def end(reason="done", **members):
    return {"type": "turn/end", "reason": reason} | members

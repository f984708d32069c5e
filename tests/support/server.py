"""A real musterd in a temporary directory."""
import contextlib
import itertools
import os
import pathlib
import re
import shutil
import signal
import subprocess
import tempfile

from . import processes
from .api import Api
from .chat import Chat, new_id
from .phone import Phone
from .sse import EventStream
from .wait import PATIENCE, until

ROOT = pathlib.Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("MUSTER_BUILD", "build/sanitize")
SANITIZER_REPORT = re.compile(
    r"AddressSanitizer|LeakSanitizer|UndefinedBehaviorSanitizer"
    r"|: runtime error: ")

_serial = itertools.count(1)


def unique(stem):
    """A name that no other test on a shared server has."""
    return f"{stem}{next(_serial)}"


def assert_no_sanitizer_report(output):
    assert not SANITIZER_REPORT.search(output), (
        f"a sanitizer reported:\n{output[-8000:]}")


class Server:
    """settings maps "section.name" to a value, and env is all it gets.

    home is a scratch directory that holds data, the data directory.
    """

    def __init__(self, settings=None, flags=(), env=None, build=BUILD):
        # No test may dial an Ollama that happens to run on this host, or
        # listen where other hosts can reach it.
        self.settings = {"server.drain_seconds": 0, "agents.titles": "off",
                         "providers.ollama_url": "", "lan.port": 0,
                         "lan.address": "127.0.0.1"} | (settings or {})
        self.flags = list(flags)
        self.env = env or {}
        self.build = build
        self.wrapper = []
        # Not pytest's tmp_path, which the sandboxes' user cannot enter.
        self.home = pathlib.Path(tempfile.mkdtemp(prefix="muster-"))
        self.home.chmod(0o755)
        self.data = self.home / "data"
        self.config = self.home / "muster.conf"
        self.management_port = self.channel_port = 0
        self.process = None
        self._log = self.home / "stderr"
        self._log.touch()
        self._clients = contextlib.ExitStack()
        self.write_config()

    def write_config(self):
        self.config.write_text("".join(
            "[{}]\n{} = {}\n".format(*name.rsplit(".", 1), value)
            for name, value in self.settings.items()))

    @property
    def log(self):
        return self._log.read_text(errors="replace")

    def command(self, *flags):
        return [str(word) for word in (
            *self.wrapper, self.build / "bin/musterd",
            "--data-dir", self.data, "--config", self.config,
            "--management-port", self.management_port,
            "--channel-port", self.channel_port, *self.flags, *flags)]

    def start(self):
        """Start, on the ports of the last run if there was one."""
        stdout = self.home / "stdout"
        with stdout.open("wb") as out, self._log.open("ab") as log:
            self.process = subprocess.Popen(
                self.command(), env=self.env, cwd=self.home,
                stdin=subprocess.DEVNULL, stdout=out, stderr=log)

        def ready():
            assert self.process.poll() is None, f"no start:\n{self.log}"
            return stdout.read_text().endswith("Server ready\n")

        until(ready, "the server to be ready")
        self.management_port, self.channel_port = map(
            int, (self.data / "ports").read_text().split()[:2])
        self.admin_token = self._token("--token", "admin.token")
        self.chat_token = self._token("--chat-token", "chat.token")
        self.admin = Api(self.management_port, self.admin_token)
        self.mobile = Api(self.management_port, self.chat_token, "/mobile/v1")
        return self

    def _exposed_port(self, name):
        _, *lines = (self.data / "ports").read_text().splitlines()
        port = dict(map(str.split, lines)).get(name)
        return port and int(port)

    @property
    def lan_port(self):
        """None while that listener is off."""
        return self._exposed_port("lan")

    @property
    def webhook_port(self):
        """None while that listener is off."""
        return self._exposed_port("webhook")

    def reload(self, settings=None):
        """Change these settings, and have the server read its files again."""
        self.settings |= settings or {}
        self.write_config()
        before = self.log.count("settings reloaded")
        self.process.send_signal(signal.SIGHUP)
        until(lambda: self.log.count("settings reloaded") > before, "a reload")

    def _token(self, flag, file):
        if flag in self.flags:
            return self.flags[self.flags.index(flag) + 1]
        return (self.data / file).read_text().strip()

    def run(self, *flags):
        """Run a musterd that must end by itself, as on a refused start."""
        return self._run(self.command(*flags), self.env, "")

    def _run(self, command, env, stdin):
        result = subprocess.run(
            command, env=env, input=stdin, cwd=self.home, timeout=PATIENCE,
            capture_output=True, encoding="utf-8")
        assert_no_sanitizer_report(result.stderr)
        return result

    @contextlib.contextmanager
    def ending(self, status=0):
        """The block must end the server, with this status and no survivor."""
        process = self.process
        family = processes.tree(process.pid)
        try:
            yield
            assert process.wait(PATIENCE) == status
            until(lambda: not any(p.is_alive() for p in family),
                  f"the end of all of {family}")
        finally:
            self.process = None
            for survivor in filter(processes.Process.is_alive, family):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(survivor.pid, signal.SIGKILL)
            process.wait()

    def stop(self, number=signal.SIGTERM):
        with self.ending():
            self.process.send_signal(number)

    def kill(self):
        with self.ending(-signal.SIGKILL):
            self.process.kill()

    def restart(self):
        self.stop()
        self.start()

    def close(self):
        """Stop, and fail unless the server's whole life was clean."""
        try:
            self.hang_up()
            if self.process:
                self.stop()
        finally:
            log = self.log
            shutil.rmtree(self.home, ignore_errors=True)
            # pytest shows this only for a test that failed.
            print(log[-20000:])
            assert_no_sanitizer_report(log)

    def chat(self, query=None, headers=None, host=None):
        """Open a chat socket: with the token, unless a query is given."""
        if query is None:
            query = f"?token={self.chat_token}"
        chat = Chat(self.channel_port, query, headers, host)
        self._clients.callback(chat.drop)
        return chat

    def pair(self, name=None, **fields):
        """A newly paired Phone."""
        device = self.admin.post("/api/v1/devices", {
            "name": name or unique("phone")} | fields).expect(201)
        return Phone(device["name"], device["pairing"], self._clients)

    def events(self, api=None, headers=None):
        stream = EventStream(api or self.mobile, headers)
        self._clients.callback(stream.close)
        return stream

    def on_hang_up(self, close):
        self._clients.callback(close)

    def hang_up(self):
        """Close every chat socket and event stream."""
        self._clients.close()

    def cli_command(self, *words):
        return [str(word) for word in (
            self.build / "bin/muster", "--data-dir", self.data, *words)]

    def cli(self, *words, stdin="", env=None):
        """Run muster(1), and return the CompletedProcess."""
        return self._run(self.cli_command(*words), env or {}, stdin)

    def set_credential(self, key, value):
        self.admin.post(
            "/credentials", {"key": key, "value": value}).expect(201)

    def add_provider(self, fake, api="anthropic", name=None, keyless=False):
        """Register a fake with its key, and return a model's full name."""
        name = name or unique("fake")
        record = {"name": name, "api": api, "baseUrl": fake.base_url(api)}
        if keyless:
            record["keyless"] = fake.keyless = True
        reply = self.admin.post("/api/v1/providers", record)
        assert reply.status in (200, 201), reply
        if not keyless:
            self.set_credential(f"{name}-api-key:default", fake.key)
        return f"{name}/{fake.models[0]}"

    def create_agent(self, model, **config):
        return self.admin.post("/agents", {
            "name": unique("agent"), "model": model,
            "systemPrompt": "Be brief.",
        } | config).expect(201)

    def workspace(self, agent):
        """The agent's default workspace."""
        return self.data / "workspaces" / agent["id"]

    def create_conversation(self, agent, **fields):
        return self.mobile.post("/conversations", {
            "agentId": agent["id"], "requestId": new_id(),
        } | fields).expect(201)

    def summary(self, conversation):
        return self.mobile.get(
            f"/conversations/{conversation['id']}").expect(200)

    def messages(self, conversation):
        return self.mobile.get(
            f"/conversations/{conversation['id']}/messages"
        ).expect(200)["items"]

    def replay(self, conversation, since=0):
        return self.mobile.get(
            f"/agents/{conversation['agentId']}/conversations"
            f"/{conversation['id']}/events?sinceSeq={since}"
        ).expect(200)["entries"]

    def status(self):
        return self.admin.get("/api/v1/status").expect(200)

    def processes(self, role=None):
        return [process for process in self.status()["processes"]
                if role in (None, process["role"])]

    def kill_child(self, role, number=signal.SIGKILL, replaced=True):
        """Kill the one process in this role, and return its successor."""
        [old] = self.processes(role)
        victim = processes.find(old["pid"])
        os.kill(victim.pid, number)
        until(lambda: not victim.is_alive(), f"{role} to die")
        if not replaced:
            return None
        [new] = until(lambda: [
            process for process in self.processes(role)
            if process.get("pid") not in (None, 0, victim.pid)
        ], f"a new {role}")
        return new

    def cancel_turns(self):
        """End every turn, so that none goes on to call a closed provider."""
        if not self.status()["runningTurns"]:
            return
        for summary in self.admin.get("/conversations").expect(200)["items"]:
            if summary["status"] == "running":
                self.admin.post(
                    f"/api/v1/conversations/{summary['id']}/cancel")
        until(lambda: not self.status()["runningTurns"], "every turn's end")

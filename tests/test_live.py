"""The one stream that keeps a console up to date."""
import pytest

from support.engines import delta, end
from support.ndjson import Lines, Terminal
from support.script import ToolCall
from support.teams import Team, delegate

pytestmark = pytest.mark.shared

MAPS = "work", "stats", "sessions", "approvals"


class Console:
    """Applies each line as a client would."""

    def __init__(self, server, *watched):
        self.server, self.transcripts = server, {c["id"]: [] for c in watched}
        self.connect()

    def connect(self):
        watch = ",".join(f"{id}:{len(entries)}"
                         for id, entries in self.transcripts.items())
        self.lines = Lines(
            self.server, "/api/v1/live" + (watch and f"?watch={watch}"))
        self.changed = []
        assert self.take()["type"] == "structure"
        assert self.take()["reset"]

    def take(self):
        line = self.lines.next()
        if line["type"] == "structure":
            self.struct = line["struct"]
            self.changed += line["changed"]
        elif line["type"] == "live":
            for name in MAPS:
                before = {} if line.get("reset") else getattr(self, name)
                setattr(self, name, {
                    id: value for id, value in (before | line[name]).items()
                    if value is not None})
        elif line["value"] is None:
            del self.transcripts[line["key"]]
        else:
            self.transcripts[line["key"]] += line["value"]["entries"]
        return line

    def until(self, condition):
        while not condition():
            self.take()

    def until_work(self, conversation, **members):
        self.until(lambda: members.items() <= self.work.get(
            conversation["id"], {}).items())

    def catch_up(self, conversation):
        stored = [{key: entry[key] for key in (
            "seq", "msgId", "timestamp", "payload")}
            for entry in self.server.replay(conversation)]
        mine = self.transcripts[conversation["id"]]
        self.until(lambda: len(mine) >= len(stored))
        assert mine == stored


def test_a_console_follows_a_turn_across_restarts(
        server, provider, conversation, chat):
    id = conversation["id"]
    path = f"/api/v1/conversations/{id}"
    console = Console(server, conversation)
    assert console.sessions[id] == server.admin.get(path).expect(200)
    assert console.work == console.approvals == {}

    provider.reply(ToolCall("ask_user", {"question": "Well?"}))
    chat.start(conversation)
    console.until_work(conversation, active=True, pending=1, tool="ask_user")
    [request] = console.approvals.values()
    assert request["question"] == "Well?"
    server.kill_child("journald")
    waiting = server.admin.post(
        f"{path}/messages", {"text": "Nxet", "whenBusy": "queue"}).expect(200)
    console.until_work(conversation, queued=1)
    server.admin.put(
        f"{path}/queue/{waiting['id']}", {"text": "Next"}).expect(200)
    while console.take().get("queues") != [id]:
        pass
    state = server.admin.get("/api/v1/state").expect(200)
    assert (state["work"], state["approvals"]) == (
        console.work, console.approvals)

    server.admin.post("/api/v1/daemons/mgmtd/restart").expect(200)
    assert console.lines.next() is None
    console.connect()
    server.admin.post(
        f"/api/v1/requests/{request['id']}/answer", {"answer": "Yes"})
    console.until(lambda: not console.work)
    assert console.approvals == {}
    assert console.sessions[id]["status"] == "idle"
    assert console.stats[id]["turns"] == 2
    console.catch_up(conversation)

    server.admin.delete(path).expect(200)
    console.until(lambda: not console.transcripts)
    assert id not in console.sessions | console.stats


def test_a_change_of_structure_is_announced_but_not_to_dash(
        server, agent, conversation):
    console, events = Console(server), server.events()
    before = console.struct
    shell = Terminal(server, conversationId=conversation["id"])
    server.admin.post("/api/v1/projects", {
        "name": "new", "cwd": shell.record["cwd"]}).expect(201)
    server.admin.put(f"/agents/{agent['id']}", {"systemPrompt": "Go."})
    console.until(
        lambda: {"terminals", "project", "agent"} <= set(console.changed))
    assert events.next()["type"] == "agent:config-changed"

    state = server.admin.get("/api/v1/state").expect(200)
    assert before < console.struct <= state["struct"]
    assert state["terminals"] == [shell.record]
    assert [project["name"] for project in state["projects"]] == ["new"]
    assert state["agents"] == server.admin.get("/agents").expect(200)


def test_a_task_that_awaits_its_retry_is_work(
        server, provider, agent, make_puppet):
    puppet = make_puppet()
    console = Console(server)
    team = Team(server, provider, agent, puppet.agent)
    executor = {"id": team.ok(delegate("Fix it"))["session"]}
    run = puppet.opened()
    run.hear()
    run.say(end("error", error="overloaded", retryable=True))
    console.until_work(executor, active=False, retryWaiting=True)
    assert "teams" in console.changed and executor["id"] in console.sessions
    assert server.admin.get("/api/v1/state").expect(200)["teams"]
    server.admin.post(f"/api/v1/conversations/{executor['id']}/cancel")
    console.until(lambda: not console.work)


def test_an_engines_work_shows_its_tool_and_its_stopping(
        server, make_puppet, chat):
    puppet = make_puppet()
    conversation = server.create_conversation(puppet.agent)
    console = Console(server)
    turn = chat.start(conversation)
    run = puppet.opened()
    run.hear()
    call = {"type": "tool", "callId": "1", "name": "Bash"}
    run.say(call | {"phase": "start"},
            call | {"phase": "update", "outputDelta": "x"})
    console.until_work(conversation, tool="Bash", stopping=False)
    run.say(call | {"phase": "end"})
    chat.cancel(turn)
    console.until_work(conversation, tool=None, stopping=True)
    run.say(delta("Stopped."), end("interrupted"))
    console.until(lambda: not console.work)


def test_a_client_that_does_not_read_delays_nobody_and_loses_nothing(
        server, provider, conversation, chat):
    slow, quick = (Console(server, conversation) for _ in range(2))
    for _ in range(4):
        provider.reply("x" * 900_000)
        chat.turn(conversation)
    quick.catch_up(conversation)
    slow.catch_up(conversation)


def test_cursors_that_are_stale_or_malformed(server, conversation, chat):
    chat.turn(conversation)
    lines = Lines(server, f"/api/v1/live?watch=none,{conversation['id']}:99")
    *_, gone, again = lines.until(lambda line: line.get("value"))
    assert gone == {"type": "transcript", "key": "none", "value": None}
    assert again["value"]["reset"]
    assert again["value"]["entries"][0]["seq"] == 1
    for watch in "a:", "a:-1", "a,,b", "a:1:2", ",".join("a" * 33):
        server.admin.get(f"/api/v1/live?watch={watch}").expect_error(
            400, "validation_failed")

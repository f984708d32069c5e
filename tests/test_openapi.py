"""Muster's own routes, with every reply held to api/openapi.json."""
import contextlib
import dataclasses
import json
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import observer, schemas
from support.channel import joined
from support.chat import new_id, outcome
from support.ndjson import Lines, Terminal
from support.relay import Relay
from support.script import ToolCall
from support.server import ROOT
from support.teams import Team, delegate
from support.telegram import FakeTelegram
from support.wait import until
from support.web_server import WebServer

pytestmark = pytest.mark.shared

PREFIX = "/api/v1"
METHODS = ("get", "post", "put", "patch", "delete")


class Description:
    def __init__(self):
        self.document = json.loads((ROOT / "api/openapi.json").read_text())
        self.operations = {
            (method.upper(), PREFIX + path.removeprefix(PREFIX)): operation
            for path, item in self.document["paths"].items()
            for method, operation in item.items() if method in METHODS}
        self.succeeded = set()

    def _follow(self, node):
        if "$ref" not in node:
            return node
        target = self.document
        for key in node["$ref"].split("/")[1:]:
            target = target[key]
        return target

    def _operation_of(self, reply):
        for method, template in self.operations:
            pattern = re.sub(r"\{\w+\}", "[^/]+", template)
            if method == reply.method and re.fullmatch(
                    pattern, reply.path.partition("?")[0]):
                return method, template
        raise AssertionError(f"{reply.method} {reply.path} is not described")

    def check(self, kind, reply):
        if kind != "http" or not reply.path.startswith(PREFIX):
            return
        operation = self._operation_of(reply)
        responses = self.operations[operation]["responses"]
        response = responses.get(str(reply.status))
        if reply.status >= 400:
            response = response or responses.get("default")
        else:
            self.succeeded.add(operation)
        assert response, f"{reply.status} from {operation} is not described"
        media_type = reply.headers.get_content_type()
        content = self._follow(response)["content"]
        assert media_type in content
        if media_type == "application/json":
            schemas.validate(
                reply.json, content[media_type]["schema"], self.document)


@pytest.fixture(autouse=True)
def description():
    description = Description()
    with observer.observing(description.check):
        yield description


def route(conversation, verb):
    return f"{PREFIX}/conversations/{conversation['id']}/{verb}"


def use_channels(server, provider, conversation):
    agent = {"id": conversation["agentId"]}
    with joined("telegram", server, provider, agent) as channel:
        ann, path = channel.fake.private(), PREFIX + channel.path
        ann.say("hello")
        [stranger] = until(lambda: channel.state()["strangers"], "a code")
        server.admin.post(f"{path}/senders", {"code": stranger["code"]})
        server.admin.put(f"{path}/chats/{ann.id}",
                         {"conversationId": conversation["id"]})
        assert channel.state()["chats"]
        server.admin.delete(f"{path}/senders/{ann.id}")
        server.admin.get(f"{PREFIX}/channels")


def use_console(server, conversation):
    code = server.admin.post(f"{PREFIX}/console/links").json["code"]
    server.admin.post(f"{PREFIX}/console/sessions", {"code": code})
    server.admin.delete(f"{PREFIX}/console/sessions")
    site = f"?conversationId={conversation['id']}"
    server.admin.get(f"{PREFIX}/files{site}")
    server.admin.get(route(conversation, "changes"))
    shell = Terminal(server, conversationId=conversation["id"])
    server.admin.post(f"{shell.path}/resize", {"cols": 9, "rows": 9})
    server.admin.get(f"{PREFIX}/terminals{site}")
    preview = f"{PREFIX}/previews/" + server.admin.post(
        f"{PREFIX}/previews",
        {"terminalId": shell.record["id"], "port": 80}).json["name"]
    server.admin.get(f"{PREFIX}/previews")
    server.admin.get(preview)
    server.admin.delete(preview)
    server.admin.get(f"{PREFIX}/state")
    shell.type("exit\n")
    shell.ending()
    server.admin.delete(shell.path)
    Lines(server, f"{PREFIX}/live").close()


def use_engines(server):
    server.admin.get(f"{PREFIX}/engines")
    with WebServer() as mirror:
        mirror.serve = lambda visit: visit.answer(404, b"{}")
        server.reload(
            {"engines.registry": mirror.url, "engines.node_url": mirror.url})
        for verb in "install", "update", "login":
            made = server.admin.post(f"{PREFIX}/engines/pi/{verb}", {}).json
            server.admin.delete(f"{PREFIX}/terminals/{made['id']}")


def use_relay(server):
    with contextlib.closing(Relay()) as relay:
        server.reload(relay.start().trust)
        for role in "egressd", "proxy":
            server.admin.post(f"{PREFIX}/daemons/{role}/restart").expect(200)
            until(lambda: len(server.processes(role)) <= 1, "the old to end")
        relay.enroll(server)
        relay.pair(server)
        server.admin.delete(f"{PREFIX}/relay")
        server.reload({"network.ca_file": ""})


def use_projects(server, conversation):
    admin, folder = server.admin, server.home / "described"
    subprocess.run(["git", "init", "-q", folder], check=True)
    subprocess.run(["git", "-C", folder, "-c", "user.name=t", "-c",
                    "user.email=t@example.org", "commit", "-qm", "first",
                    "--allow-empty"], check=True)
    admin.post(f"{PREFIX}/projects", {"name": "a", "cwd": str(folder)})
    admin.post(f"{PREFIX}/projects/a/worktrees", {"branch": "b"})
    admin.patch(f"{PREFIX}/projects/a", {"name": "c"})
    admin.get(f"{PREFIX}/projects/c")
    admin.get(f"{PREFIX}/projects")
    mine = admin.post(f"{PREFIX}/conversations", {
        "agentId": conversation["agentId"], "project": "b"}).json
    path = f"{PREFIX}/conversations/{mine['id']}"
    admin.patch(path, {"tier": "plan"})
    reference = admin.post(
        f"{path}/references", {"conversationId": conversation["id"]}).json
    admin.get(f"{path}/references/{reference['id']}")
    admin.get(f"{path}/references")
    admin.post(f"{path}/archive")
    admin.post(f"{path}/unarchive")
    admin.delete(f"{PREFIX}/projects/b")
    admin.get(path)
    admin.get(f"{PREFIX}/conversations?archived=any")
    admin.delete(path)


def use_teams(server, provider, model):
    team = Team(server, provider, *map(server.create_agent, [model] * 2))
    team.wait_for(team.ok(delegate("Fix it"))["session"], status="done")
    team.settle()


def use_import(server, model):
    def post(path, body):
        return server.admin.post(f"{PREFIX}/import/{path}", body).json

    agent = {"id": "0a0b0c0d", "status": "active", "registeredAt": 1,
             "config": {"name": "moved", "model": model, "systemPrompt": ""}}
    subject = {"id": new_id(), "agentId": agent["id"], "kind": "user",
               "version": "1"}
    post("marks", {"name": "a"})
    post("agents/check", agent)
    post("agents", agent)
    draft = post("drafts", subject)["draft"]
    post(f"drafts/{draft}/rows", {"rows": []})
    post(f"drafts/{draft}/finish", subject | {
        "agentName": "moved", "title": "t", "status": "idle", "revision": 1,
        "createdAt": 1, "updatedAt": 1})
    with FakeTelegram() as telegram:
        post("channels", {"chats": {"1": subject["id"]}, "channel": {
            "name": "moved", "adapter": "telegram", "routing": [],
            "apiBaseUrl": telegram.url}})
        server.admin.delete("/channels/moved")


def test_every_described_operation_works(
        description, server, provider, model, conversation, chat):
    provider.reply(ToolCall("ask_user", {"question": "Well?"}))
    chat.start(conversation)
    chat.until_event("question")
    [request] = server.admin.get(f"{PREFIX}/requests").json["items"]
    server.admin.post(route(conversation, "files?name=a"), {})
    server.admin.post(route(conversation, "messages"),
                      {"id": "m", "text": "a", "whenBusy": "queue"})
    server.admin.get(route(conversation, "messages"))
    server.admin.get(route(conversation, "queue"))
    server.admin.get(route(conversation, "queue/m"))
    server.admin.put(route(conversation, "queue/m"), {"text": "b"})
    server.admin.post(route(conversation, "queue/m/steer"))
    server.admin.delete(route(conversation, "queue/m"))
    server.admin.post(
        f"{PREFIX}/requests/{request['id']}/answer", {"answer": "Yes"})
    chat.finish()
    provider.reply(ToolCall("agent", {"prompt": "p", "description": "d"}))
    chat.turn(conversation)
    assert server.admin.get(f"{PREFIX}/subagents").json["items"]
    use_teams(server, provider, model)
    provider.reply(ToolCall("bash", {"command": "seq 3000"}, "seq"))
    chat.turn(conversation)
    server.admin.get(route(conversation, "outputs/last"))
    server.admin.get(route(conversation, "calls/seq"))
    use_projects(server, conversation)
    provider.reply(ToolCall(
        "save_memory", {"name": "n", "description": "d", "content": "c"}))
    chat.turn(conversation)
    notes = f"{PREFIX}/agents/{conversation['agentId']}/memory"
    server.admin.get(notes)
    server.admin.get(f"{notes}/n")
    server.admin.delete(f"{notes}/n")
    assert server.admin.get(f"{PREFIX}/search?query=hello").json["items"]
    use_console(server, conversation)
    use_engines(server)
    use_channels(server, provider, conversation)
    use_import(server, model)
    schedule = f"{PREFIX}/schedules/" + server.admin.post(
        f"{PREFIX}/schedules", {"agentId": conversation["agentId"],
                                "prompt": "p", "every": "1d"}).json["id"]
    for verb in "pause", "resume", "run":
        server.admin.post(f"{schedule}/{verb}")
    until(lambda: server.admin.get(schedule).json["lastRun"]["endedAt"],
          "the run's end")
    server.admin.get(f"{PREFIX}/schedules")
    server.admin.delete(schedule)
    use_relay(server)
    phone = server.pair()
    server.admin.get(f"{PREFIX}/devices")
    server.admin.delete(f"{PREFIX}/devices/{phone.name}")
    server.status()
    server.admin.get(f"{PREFIX}/usage")
    server.admin.get(f"{PREFIX}/agents/{conversation['agentId']}/survey")
    server.admin.get(route(conversation, "context"))
    server.admin.post(route(conversation, "cancel"))
    server.admin.post(f"{PREFIX}/agents/{conversation['agentId']}/restart")
    server.admin.post(f"{PREFIX}/daemons/egressd/restart")
    server.admin.post(f"{PREFIX}/upgrade")
    server.admin.post(f"{PREFIX}/mcp-servers", {"name": "a", "command": ["a"]})
    server.admin.get(f"{PREFIX}/mcp-servers")
    server.admin.delete(f"{PREFIX}/mcp-servers/a")
    server.admin.get(f"{PREFIX}/providers")
    server.admin.get(f"{PREFIX}/checks/providers/{model.split('/')[0]}")
    server.admin.get(f"{PREFIX}/checks/database")
    server.admin.get(f"{PREFIX}/checks/sandbox")
    server.admin.get(f"{PREFIX}/checks/directory?path={server.home}")
    assert server.admin.get(f"{PREFIX}/logs").json["items"]
    assert server.admin.get(f"{PREFIX}/audit?limit=1").json["next"]
    server.admin.token = server.admin_token = server.admin.post(
        f"{PREFIX}/tokens/admin/rotate").json["token"]
    server.admin.delete(f"{PREFIX}/providers/{model.split('/')[0]}")
    assert description.succeeded == description.operations.keys()


def test_every_described_operation_needs_the_admin_token(description, server):
    api = server.admin.with_token(server.chat_token)

    def refused(operation):
        path = re.sub(r"\{\w+\}", "any", operation[1])
        api.request(operation[0], path).expect_error(401, "unauthorized")

    # All at once, because each refusal is slowed.
    with ThreadPoolExecutor(len(description.operations)) as pool:
        list(pool.map(refused, (
            name for name, operation in description.operations.items()
            if operation.get("security") != [])))


@pytest.mark.parametrize("method, path, status", [
    ("POST", "/providers", 400),
    ("DELETE", "/providers/absent", 404),
    ("GET", "/conversations/{}/context", 404),
    ("POST", "/conversations/{}/cancel", 404),
])
def test_failures_are_described(server, method, path, status):
    reply = server.admin.request(method, PREFIX + path.format(new_id()), {})
    assert reply.expect(status)["error"]


@pytest.mark.parametrize("change", [
    {"body": b"{}"}, {"status": 202}, {"path": f"{PREFIX}/health"},
], ids=str)
def test_a_reply_that_is_not_as_described_would_be_caught(
        description, server, change):
    reply = server.admin.get(f"{PREFIX}/status")
    with pytest.raises(AssertionError, match="breaks|not described"):
        description.check("http", dataclasses.replace(reply, **change))


def test_an_operator_sees_a_running_turn_and_cancels_it(
        server, provider, conversation, chat):
    gate = provider.hold()
    chat.start(conversation)
    gate.wait()
    assert server.status()["runningTurns"] == 1
    server.admin.post(route(conversation, "cancel")).expect(200)
    assert outcome(chat.finish()) == "cancelled"
    assert server.status()["runningTurns"] == 0


def test_the_context_is_exported_as_json_lines(
        server, provider, conversation, chat):
    text = "Two\nlines " * 40_000
    provider.reply(ToolCall("ls", {}))
    chat.turn(conversation, text)
    reply = server.admin.get(route(conversation, "context"))
    entries = [json.loads(line) for line in reply.body.splitlines()]
    assert [entry["type"] for entry in entries] == [
        "user", "setup", "assistant", "tool_start", "tool_result", "assistant"]
    assert entries[0]["text"] == text
    assert entries[-1]["blocks"] == [{"type": "text", "text": "ok"}]

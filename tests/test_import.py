"""muster import dash: agents, credentials and conversations."""
import json
import os
import shutil
import subprocess

import pytest

from support.chat import new_id, outcome, sequences
from support.dash_home import (
    DATABASE, DashHome, answered, b64, import_home, left_out, said)
from support.provider import APIS
from support.script import ToolCall
from support.server import unique
from support.user import IS_ROOT, USER, UserServer, give_to_user
from support.wait import PATIENCE, until

pytestmark = pytest.mark.shared

PIXEL = ("iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwAD"
         "hgGAWjR9awAAAABJRU5ErkJggg==")
DEFINITION = "---\nname: scout\ndescription: Looks around\n---\nYou look.\n"


@pytest.fixture
def home(tmp_path):
    return DashHome(tmp_path / ".dash")


def found(server, word):
    return [hit["conversationId"] for hit in server.admin.get(
        f"/api/v1/search?query={word}").expect(200)["items"]]


def is_absent(server, conversation):
    return server.admin.get(
        f"/conversations/{conversation['id']}").status == 404


def call(call_id):
    return {"type": "toolCall", "id": call_id, "name": "read",
            "arguments": {"path": "a"}}


def test_a_conversation_keeps_its_ids_revision_and_sequence(
        server, provider, model, home, chat):
    agent = home.agent(model)
    conversation = home.conversation(agent, project_id="p1")
    image = {"mediaType": "image/png", "data": b64(os.urandom(300_000))}
    first = home.turn(conversation, "A photo", "Ni", "ce", images=[image])
    home.turn(conversation, " About\n ospreys ", *["word "] * 1200,
              {"type": "tool_result", "id": "t", "name": "read",
               "content": "é" * 200_000})
    home.session(agent, conversation["id"],
                 said("user", "About ospreys"), answered("They fish."))
    row = home.row(conversation)
    stream = server.events()

    assert import_home(server, home)["imported"] == {
        "agent": 1, "workspace": 1, "conversation": 1}

    assert server.summary(conversation) == conversation | {
        "agentName": agent["name"], "title": "Plans", "revision": 5,
        "status": "idle", "activeTurnId": None, "owningIssueId": None,
        "projectId": "p1", "lastSeq": 1207, "kind": "user",
        "lastMessagePreview": "About ospreys",
        "createdAt": row["created_at"], "updatedAt": row["updated_at"]}
    assert [stream.next()["type"] for _ in range(2)] == [
        "agent:config-changed", "conversation:changed"]
    assert server.replay(conversation) == home.entries(conversation)
    messages = server.messages(conversation)
    assert [(m["id"], m["turnId"], m["ordinal"], m["status"], m["createdAt"])
            for m in messages] == [tuple(m) for m in home.db.execute(
                "SELECT id, turn_id, ordinal, status, created_at"
                " FROM conversation_messages ORDER BY ordinal")]
    assert messages[0]["content"]["images"] == [image]
    assert [e["text"] for e in messages[1]["content"]["events"]] == [
        "Ni", "ce"]
    assert server.create_conversation(
        agent, requestId=row["create_request_id"])["id"] == conversation["id"]
    assert found(server, "ospreys") == [conversation["id"]]

    assert sequences(chat.turn(conversation))[0] == 1208
    assert provider.requests[0].parts("assistant") == ["They fish."]
    chat.start(conversation, id=first)
    assert sequences(chat.finish()) == [1, 2, 3, 4]
    assert len(provider.requests) == 1


@pytest.mark.parametrize("api", APIS)
def test_the_model_goes_on_from_the_session(
        server, provider, model, home, chat):
    agent = home.agent(model)
    conversation = home.conversation(agent)
    image = {"type": "image", "mimeType": "image/png", "data": PIXEL}
    home.session(agent, conversation["id"], said("user", "an older file"))
    home.session(
        agent, conversation["id"],
        said("user", "summarized"), answered(call("cut"), stop="toolUse"),
        said("toolResult", "of a summarized call", toolCallId="cut"),
        said("user", [{"type": "text", "text": "kept"}, image]),
        answered("on another branch"),
        {"type": "compaction", "summary": "The word is heron.",
         "firstKeptEntryId": "2", "parentId": "3"},
        {"type": "model_change", "provider": "p", "modelId": "m"},
        answered({"type": "thinking", "thinking": "private thought"},
                 call("call_1|fc_1"), call("orphan"), stop="toolUse"),
        said("toolResult", [{"type": "text", "text": "a file"}, image],
             toolCallId="call_1|fc_1", toolName="read"),
        answered(stop="error"), said("user", [image | {"data": "?"}]),
        answered("Half a", call("never_run"), stop="aborted"))
    import_home(server, home)

    assert outcome(chat.turn(conversation, "next")) == "completed"
    [request] = provider.requests
    text = request.text("user", "assistant", "tool_result")
    for word in "The word is heron.", "kept", "Half a", "next":
        assert word in text
    for words in ("an older file", "summarized", "on another branch",
                  "private thought", "never_run"):
        assert words not in json.dumps(request.body)
    [result, unknown] = request.parts("tool_result")
    assert "a file" in result and "unknown" in unknown
    assert len(request.parts("image")) == 2


def test_without_a_session_the_messages_are_the_context(
        server, provider, model, tmp_path, chat):
    home = DashHome(tmp_path, "july")
    conversation = home.conversation(home.agent(model))
    home.turn(conversation, "one", "a", "b")
    home.turn(conversation, "two", {"type": "response", "content": "whole"})
    import_home(server, home)
    chat.turn(conversation, "three")
    assert provider.requests[0].transcript[1:] == [
        ("user", "one"), ("assistant", "ab"), ("user", "two"),
        ("assistant", "whole"), ("user", "three")]


def test_agents_bring_their_keys_definitions_and_files(
        server, provider, model, home, chat):
    name = model.split("/")[0]
    provider.other_keys.add("sk-own")
    agent = home.agent(model, providerApiKeys={name: "sk-own"}, tier="full",
                       skills={"paths": [], "includeBundled": False})
    off = home.agent("moon/k2", "disabled", workspace=str(server.home))
    files = home.path / "workspaces" / agent["id"]
    (files / "notes").write_text("mine")
    (files / "link").symlink_to("elsewhere")
    (files / "notes").chmod(0o4755)
    home.write(f"subagents/{agent['name']}/Other name.md", DEFINITION)
    home.write(f"subagents/{agent['name']}/bad.md", "no front matter")
    home.write("mcp/configs.json", [])

    result = server.cli("import", "dash", home.data)

    assert result.returncode == 0
    for words in (f"setting tier of {agent['name']}", "skills.includeBundled",
                  "bad.md", f"workspace {off['name']}", "mcp/configs.json",
                  "no provider moon"):
        assert words in result.stdout
    assert "sk-own" not in result.stdout + result.stderr
    assert server.admin.get(f"/agents/{agent['id']}").json == agent | {
        "config": {"name": agent["name"], "model": model,
                   "systemPrompt": "Be brief.", "skills": {"paths": []},
                   "workspace": str(server.workspace(agent))}}
    assert server.admin.get(f"/agents/{off['id']}").json["status"] == (
        "disabled")
    assert (server.workspace(agent) / "link").is_symlink()
    assert (server.workspace(agent) / "notes").stat().st_mode == 0o100755
    assert server.admin.get(
        f"/agents/{agent['id']}/subagent-definitions/scout"
    ).json["raw"] == DEFINITION
    provider.reply(ToolCall("bash", {"command": "printf ! >>notes"}))
    chat.turn(server.create_conversation(agent))
    assert provider.requests[0].key == "sk-own"
    assert (server.workspace(agent) / "notes").read_text() == "mine!"


def test_credentials_keep_their_order_and_musters_own_stay(
        server, provider, home, chat):
    name = unique("fake")
    model = server.add_provider(provider, name=name)
    server.admin.delete(f"/credentials/{name}-api-key:default")
    server.set_credential(f"{name}-taken", "Muster's")
    home.credentials({
        f"{name}-api-key:oauth": "sk-stale", f"{name}-api-key:blank": "",
        f"{name}-oauth-refresh:oauth": "sk-refresh", f"{name}-taken": "sk-x",
        f"{name}-api-key:z": provider.key, f"{name}-api-key:a": "sk-second"})
    report = import_home(server, home)

    assert "sk-" not in json.dumps(report)
    assert len(report["leftOut"]) == 4
    assert "OAuth" in left_out(report)[f"credential {name}-api-key:oauth"]
    assert [key for key in server.admin.get("/credentials").json
            if key.startswith(f"{name}-")] == [
        f"{name}-taken", f"{name}-api-key:z", f"{name}-api-key:a"]
    assert outcome(chat.turn(server.create_conversation(
        server.create_agent(model)))) == "completed"


def test_children_tombstones_and_archives(server, provider, model, home):
    agent = home.agent(model)
    parent = home.conversation(agent)
    turn = home.turn(parent, "Go")
    child = home.child(agent, parent, turn, endedAt=home.now(), report="Nine",
                       usage={"inputTokens": 7, "outputTokens": 3})
    home.turn(child, "Count the geese", "Nine")
    home.session(agent, f".swarm/run/{child['id']}",
                 said("user", "Count the geese"), answered("Nine geese"))
    gone = home.conversation(agent, status="deleted", revision=9, last_seq=40,
                             deleted_at=home.now())
    home.session(agent, gone["id"], said("user", "regretted"))
    old = home.conversation({"id": "0badc0de", "name": "retired"})
    home.turn(old, "Long ago", "Yes")
    home.update(old, status="archived")

    assert import_home(server, home)["imported"]["conversation"] == 4

    summary = server.summary(child)
    assert (summary["parentConversationId"], summary["parentTurnId"]) == (
        parent["id"], turn)
    assert summary["subagent"] == json.loads(
        home.row(child)["subagent_meta"]) | {
            "type": "general-purpose", "name": "counter", "status": "done",
            "depth": 1}
    tombstone = server.summary(gone)
    assert [tombstone[k] for k in ("revision", "lastSeq", "deletedAt")] == [
        9, 40, home.row(gone)["deleted_at"]]
    assert found(server, "regretted") == []
    assert server.summary(old)["status"] == "archived"
    assert len(server.messages(old)) == 2

    server.admin.post(f"/subagents/{child['id']}/resume",
                      {"message": "And ducks?"}).expect(200)
    until(lambda: len(provider.requests) == 2, "the child and its parent")
    request = provider.requests[0]
    assert request.parts("assistant") == ["Nine geese"]
    assert "You count." in request.text("system")
    assert "read" in request.tools and "bash" not in request.tools


def test_a_running_turn_ends_and_notifications_go_with_the_next(
        server, provider, model, home, chat):
    agent = home.agent(model)
    parent = home.conversation(agent)
    turn = home.turn(parent, "Go", running=True)
    child = home.child(agent, parent, turn, "running")
    home.turn(child, "Count the geese", "One", running=True)
    home.journal(parent, turn, {"type": "event", "event": {
        "type": "subagent_started", "subagentId": child["id"],
        "subagentType": "general-purpose", "description": "Count",
        "startedAt": home.now()}})
    for kind, payload in (
            ("subagent_finished", {"subagentId": "sub_1", "report": "Ten"}),
            ("subagent_message", {"from": "sub_1", "message": "<system>"})):
        home.insert("pending_notifications", conversation_id=parent["id"],
                    kind=kind, payload=payload, created_at=home.now())
    import_home(server, home)

    finished, terminal = (e["payload"] for e in server.replay(parent, 2))
    assert finished["event"]["status"] == "interrupted"
    assert (terminal["code"], terminal["retryable"]) == (
        "gateway_offline", True)
    for conversation in parent, child:
        summary = server.summary(conversation)
        assert (summary["status"], summary["revision"]) == ("interrupted", 3)
        assert server.messages(conversation)[1]["status"] == "interrupted"
    assert server.summary(child)["subagent"]["status"] == "interrupted"
    chat.turn(parent)
    chat.turn(parent)
    assert len(provider.requests) == 2
    heard = provider.requests[1].text("user")
    assert [heard.count(words) for words in (
        "\nTen\n", "<\\system>", child["id"])] == [1, 1, 1]


def test_a_june_home_brings_its_legacy_journals(
        server, provider, model, tmp_path, chat):
    home = DashHome(tmp_path, "june")
    agent, old = home.agent(model), home.agent()
    del old["id"]
    home.write("agents.json", [agent, old | {"registeredAt": 1750000000000}])
    legacy = {"id": new_id(), "agentId": agent["id"]}
    for _ in range(2):
        home.journal(legacy, "same id", {"type": "event", "event": {
            "type": "text_delta", "text": "Hi"}}, {"type": "done"})
    home.session(agent, legacy["id"], said("user", "Earlier"), answered("Hi"))

    assert import_home(server, home)["imported"]["agent"] == 2
    assert import_home(server, home)["unchanged"]["agent"] == 2

    assert [(e["seq"], e["payload"]["type"]) for e in server.replay(legacy)
            ] == [(1, "event"), (2, "done"), (3, "event"), (4, "done")]
    assert sequences(chat.turn(legacy, resumable=False))[0] == 5
    assert provider.requests[0].parts("user")[0] == "Earlier"
    assert [a["registeredAt"] for a in server.admin.get("/agents").json
            if a["name"] == old["name"]] == ["2025-06-15T15:06:40.000Z"]


def test_a_repeat_brings_what_is_new_and_undoes_nothing(
        server, provider, model, home, chat):
    agent, deleted = home.agent(model), home.agent()
    key = unique("secret")
    home.credentials({key: "value"})
    home.write(f"subagents/{agent['name']}/scout.md", DEFINITION)
    grown, both, removed, dropped = (
        home.conversation(agent) for _ in range(4))
    child = home.child(agent, grown, home.turn(grown, "About egrets"))
    home.turn(grown, "Still running", running=True)
    home.turn(dropped, "About storks")
    import_home(server, home)
    server.admin.delete(f"/agents/{deleted['id']}")
    server.admin.delete(f"/credentials/{key}")
    server.admin.delete(f"/agents/{agent['id']}/subagent-definitions/scout")
    server.admin.put(f"/agents/{agent['id']}", {"systemPrompt": "Mine"})
    server.admin.delete(f"/conversations/{removed['id']}", {"If-Match": '"1"'})
    chat.turn(both, "In Muster")
    assert found(server, "egrets") == [grown["id"]]

    again = import_home(server, home)
    assert (again["imported"], again["updated"], again["leftOut"]) == (
        {}, {}, [])
    for conversation in grown, both, removed:
        home.turn(conversation, "About cranes", "Tall")
    home.update(dropped, status="deleted", deleted_at=home.now(), revision=4)
    report = import_home(server, home)

    assert (report["imported"], report["updated"]) == ({}, {"conversation": 2})
    assert left_out(report).keys() == {
        f"conversation {c['id']}" for c in (both, removed)}
    assert server.replay(grown) == home.entries(grown)
    assert found(server, "egrets") == found(server, "cranes") == [grown["id"]]
    assert server.summary(child)["parentConversationId"] == grown["id"]
    assert server.summary(both)["lastMessagePreview"] == "In Muster"
    assert [server.summary(c)["status"] for c in (removed, dropped)] == [
        "deleted"] * 2
    assert server.admin.get(f"/agents/{deleted['id']}").status == 404
    assert key not in server.admin.get("/credentials").json
    assert server.admin.get(f"/agents/{agent['id']}/subagent-definitions"
                            ).json["definitions"] == []
    chat.turn(grown)
    assert provider.requests[-1].text("system").startswith("Mine")


def test_an_older_copy_takes_nothing_back(server, home, tmp_path):
    agent = home.agent()
    conversation = home.conversation(agent)
    legacy = {"id": new_id(), "agentId": agent["id"]}

    def go_on():
        home.turn(conversation, "More")
        home.journal(legacy, new_id(), {"type": "done"})

    go_on()
    backup = shutil.copytree(home.path, tmp_path / "backup")
    go_on()
    import_home(server, home)
    home.path = backup

    foretold = left_out(import_home(server, home, "--dry-run"))
    reasons = left_out(import_home(server, home))
    assert reasons == foretold
    for kept in conversation, legacy:
        assert "later" in reasons[f"conversation {kept['id']}"]
        assert len(server.replay(kept)) == len(home.entries(kept))


def test_a_dry_run_says_what_the_import_does_and_changes_nothing(server, home):
    taken = home.agent(name=server.create_agent("demo/script")["name"])
    agent = home.agent()
    home.agent(maxTokens=0)
    home.credentials({unique("secret"): "value"})
    conversation, orphan = home.conversation(agent), home.conversation(taken)
    home.child(agent, conversation, home.turn(conversation, "Hello"))

    def state():
        return [server.admin.get(path).json for path in (
            "/agents", "/credentials", "/conversations", "/api/v1/audit")]

    before = state()
    forecast = import_home(server, home, "--dry-run", status=1)
    assert state() == before
    assert not server.workspace(agent).exists()
    assert import_home(server, home, status=1) == forecast | {"dryRun": False}
    assert forecast["imported"]["conversation"] == 2
    assert "another agent" in left_out(forecast)[f"agent {taken['name']}"]
    assert is_absent(server, orphan)


def test_an_interrupted_import_shows_nothing_and_can_go_on(
        server, home, tmp_path):
    agent = home.agent()
    conversation = home.conversation(agent)
    home.turn(conversation, "Hello", "Hi")
    marks, drafts = "/api/v1/import/marks", "/api/v1/import/drafts"
    server.admin.post(marks, {"name": f"agent/{agent['id']}",
                              "state": "begun"}).expect(200)
    server.admin.post("/api/v1/import/agents", {
        "id": agent["id"], "status": "active", "registeredAt": 1,
        "config": agent["config"] | {"workspace": ""}}).expect(200)
    (server.data / "workspaces/.import/half").mkdir(parents=True)
    draft = server.admin.post(drafts, conversation | {
        "kind": "user", "version": "1"}).expect(200)["draft"]
    page = {"rows": [{"type": "context", "at": 1, "searched": True,
                      "body": {"type": "user", "text": "unfinished"}}]}
    server.admin.post(f"{drafts}/{draft}/rows", page).expect(200)
    assert is_absent(server, conversation)
    assert found(server, "unfinished") == []

    assert import_home(server, home)["leftOut"] == []

    assert server.replay(conversation) == home.entries(conversation)
    assert os.listdir(server.workspace(agent)) == []
    server.admin.post(f"{drafts}/{draft}/rows", page).expect(404)


@pytest.mark.parametrize("row, complaint", [
    ({"type": "entry", "turnId": "t", "seq": 2, "kind": "done",
      "body": {"outcome": "completed"}}, "no gap"),
    ({"type": "entry", "turnId": "t", "seq": 1, "kind": "done", "body": {}},
     "members"),
    ({"type": "entry", "turnId": "other"}, "turnId"),
    ({"type": "message", "turnId": "t", "id": "m", "role": "user",
      "status": "accepted", "ordinal": 1, "updatedAt": 1}, "body is missing"),
    ({"type": "context", "through": 1, "body": {"a": 1}}, "through"),
    ({"type": "turn", "id": "x" * 600_000, "origin": "user"}, "KiB"),
    ({"type": "turn", "at": -1}, "time"),
    ({"type": "report", "event": {}}, "subagentId"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_row_that_would_break_a_promise_is_refused(server, row, complaint):
    draft = server.admin.post("/api/v1/import/drafts", {
        "id": new_id(), "agentId": "a", "kind": "user", "version": "1",
    }).expect(200)["draft"]
    assert complaint in server.admin.post(
        f"/api/v1/import/drafts/{draft}/rows", {"rows": [
            {"type": "turn", "id": "t", "origin": "user", "at": 1},
            {"at": 1} | row]}).expect(400)["error"]


def snapshot(folder):
    """Not by opening the files, which would drop SQLite's locks on them."""
    return subprocess.run(
        ["find", folder, "-printf", "%p %s %T@ %C@\n", "-type", "f",
         "-exec", "sha256sum", "{}", "+"], check=True, text=True,
        capture_output=True).stdout


def test_the_source_is_only_read_and_no_copy_is_left(server, home, tmp_path):
    conversation = home.conversation(home.agent())
    home.turn(conversation, "Only in the log")
    (home.data / f"{DATABASE}-shm").unlink()
    (tmp_path / "tmp").mkdir()
    before = snapshot(home.path)
    assert server.cli("import", "dash", home.path,
                      env={"TMPDIR": tmp_path / "tmp"}).returncode == 0
    assert snapshot(home.path) == before
    assert os.listdir(tmp_path / "tmp") == []
    assert len(server.messages(conversation)) == 2


@pytest.mark.skipif(not IS_ROOT, reason="needs two users")
def test_a_service_gets_its_files_from_root_and_the_rest_from_its_group():
    server = UserServer()
    try:
        give_to_user(server.home)
        server.start()
        home = DashHome(server.home / "dash")
        agent, identity = home.agent(), home.identity()
        (home.path / "workspaces" / agent["id"] / "notes").write_text("mine")
        conversation = home.conversation(agent)
        server.data.chmod(0o750)
        for name in "admin.token", "ports", "lock":
            (server.data / name).chmod(0o640)

        # To this user, the home is read-only.
        result = subprocess.run(
            server.cli_command("import", "dash", home.path), user=4321,
            group=USER.pw_gid, extra_groups=[], env={}, text=True,
            capture_output=True, timeout=PATIENCE)
        assert result.returncode == 1 and "with sudo" in result.stdout
        assert not is_absent(server, conversation)

        (home.path / "workspaces").chmod(0o700)
        assert import_home(server, home)["imported"] == {
            "workspace": 1, "identity": 1}
        assert server.admin.get("/identity").json == identity
        assert {path.stat().st_uid for path in server.data.rglob("*")} == {
            USER.pw_uid}
        assert (server.workspace(agent) / "notes").read_text() == "mine"
    finally:
        server.close()


def test_a_workspace_that_leads_to_the_servers_keys_is_not_copied(
        server, home):
    agent = home.agent()
    (home.path / "workspaces" / agent["id"]).rmdir()
    (home.path / "workspaces" / agent["id"]).symlink_to(server.home)
    assert "private state" in left_out(import_home(server, home, status=1))[
        f"workspace {agent['name']}"]
    assert not server.workspace(agent).exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_by_an_editor_work(server, home, encoding):
    agent = home.agent(systemPrompt="Grüße")
    conversation = home.conversation(agent)
    home.credentials({unique("secret"): "value"})
    for file in (
            home.session(agent, conversation["id"], said("user", "Hello")),
            home.write("agents.json", json.dumps(
                [agent], indent=2, ensure_ascii=False)),
            home.write(f"subagents/{agent['name']}/scout.md", DEFINITION),
            home.data / "secret.key", home.data / "credentials.enc"):
        file.write_text(file.read_text() + "\n", encoding, newline="\r\n")
    report = import_home(server, home)
    assert (report["leftOut"], len(report["imported"])) == ([], 5)
    assert server.admin.get(
        f"/agents/{agent['id']}").json["config"]["systemPrompt"] == "Grüße"


def test_damage_in_a_conversation_costs_only_those_parts(
        server, provider, model, home, chat):
    agent = home.agent(model)
    conversation = home.conversation(agent)
    home.turn(conversation, "Hello", "a", "b", "c")
    home.db.execute("DELETE FROM agent_stream_events WHERE seq = 2")
    home.db.execute("UPDATE agent_stream_events SET payload = '{' "
                    "WHERE seq = 3")
    file = home.session(agent, conversation["id"], said("user", "first"),
                        answered("garbled"), said("user", "third"))
    file.write_text(file.read_text().replace('garbled"', "") + '{"type":"me')

    assert left_out(import_home(server, home)).keys() == {
        f"parts of conversation {conversation['id']} (4)"}
    assert server.replay(conversation, 3) == [
        entry | {"payload": payload} for entry, payload in zip(
            server.replay(conversation)[3:], [
                {"type": "event",
                 "event": {"type": "text_delta", "text": "c"}},
                {"type": "done", "outcome": "completed"}], strict=True)]
    assert sequences(chat.turn(conversation, "next"))[0] == 6
    assert provider.requests[0].text("user").split() == [
        "first", "third", "next"]


def test_a_number_past_64_bits_is_no_damage(
        server, provider, model, home, chat):
    agent = home.agent(model)
    conversation = home.conversation(agent)
    numbers = {"n": [10 ** 20, -10 ** 19, 7, 0.5], "s": f'"{10 ** 20}\\'}
    home.turn(conversation, "Count", {
        "type": "tool_use_start", "id": "a", "name": "read", "input": numbers})
    home.session(agent, conversation["id"], said("user", "Count"),
                 answered("Counting", call("a") | {"arguments": numbers}))

    assert import_home(server, home)["leftOut"] == []
    assert server.replay(conversation) == home.entries(conversation)
    chat.turn(conversation)
    assert "Counting" in provider.requests[0].text("assistant")


def test_a_damaged_image_in_a_message_stops_no_turn(server, model, home, chat):
    conversation = home.conversation(home.agent(model))
    home.turn(conversation, "A photo", "Nice",
              images=[{"mediaType": "image/png", "data": "!!"}])
    import_home(server, home)

    assert outcome(chat.turn(conversation)) == "completed"


def test_the_sessions_of_a_deleted_agent_are_listed(server, home):
    gone = home.agent()
    archived = home.conversation(gone, status="archived")
    home.session(gone, archived["id"], said("user", "Hello"))
    home.session(gone, "bot:9", said("user", "Hello"))
    kept = home.agent(name=unique("CI/CD "))
    home.session(kept, new_id(), said("user", "Hello"))
    home.write("agents.json", [kept])

    assert left_out(import_home(server, home)).keys() == {
        f"folder sessions/{gone['name']}/bot:9"}


def test_a_chat_waits_for_a_damaged_list_of_channels(server, home):
    home.session(home.agent(), "bot:9", said("user", "Hello"))
    home.write("channels.json", "[{")

    assert "conversation" not in import_home(
        server, home, status=1)["imported"]


@pytest.mark.parametrize("name, damage, complaint", [
    ("agents.json", '[{"providerApiKeys": sk-secret', "invalid JSON"),
    ("secret.key", json.dumps({"key": b64(bytes(32))}), "not its key"),
    (DATABASE, "not a database " * 100, "not a database"),
    (DATABASE, "", "-wal"),
])
def test_a_damaged_file_is_named_and_comes_once_it_is_mended(
        server, home, name, damage, complaint):
    agent = home.agent()
    conversation, key = home.conversation(agent), unique("secret")
    home.session(agent, conversation["id"], said("user", "Hello"))
    home.credentials({key: "value"})
    home.db.close()
    sound = (home.data / name).read_bytes()
    home.write(name, damage)

    report = import_home(server, home, status=1)
    [fault] = [item for item in report["leftOut"] if item["failed"]]
    assert complaint in fault["why"] and "sk-" not in fault["why"]
    assert report["imported"]

    (home.data / name).write_bytes(sound)
    mended = import_home(server, home)
    assert mended["leftOut"] == []
    assert sum(r["imported"].get("conversation", 0)
               for r in (report, mended)) == 1
    assert not is_absent(server, conversation)
    assert key in server.admin.get("/credentials").json


def test_a_folder_that_is_no_home_is_refused(server, tmp_path):
    result = server.cli("import", "dash", tmp_path)
    assert (result.returncode, result.stdout) == (1, "")
    assert "is not a Dash home" in result.stderr

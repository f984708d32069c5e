"""Looking at a directory's files, and at what turns have changed there."""
import base64
import os
import urllib.parse

import pytest

from support.engines import end
from support.script import ToolCall

pytestmark = pytest.mark.shared

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256))


def look(server, conversation, path=None):
    query = {"conversationId": conversation["id"]}
    return server.admin.get("/api/v1/files?" + urllib.parse.urlencode(
        query | ({"path": path} if path else {})))


def changes(server, conversation, query=""):
    return server.admin.get(
        f"/api/v1/conversations/{conversation['id']}/changes{query}"
    ).expect(200)


def test_files_are_listed_and_read_only_inside_the_directory(
        server, conversation, tools):
    tools.put({
        "b.html": "<script>é</script>", "A\n.txt": "", "z/deep": "down",
        ".git/config": "", "picture.txt": PNG, "blob": b"a\0b",
        "huge.png": PNG + bytes(5 * 2 ** 20), "long": "x" + "é" * 2 ** 18,
    } | {f"many/{n:04}": "" for n in range(1001)})
    for name, target in ("in", "z"), ("out", "/etc"), ("nowhere", "gone"):
        (tools.workspace / name).symlink_to(target)
    os.mkfifo(tools.workspace / "pipe")

    def get(path=None):
        return look(server, conversation, path).expect(200)

    assert [(e["name"], e["type"], e["link"]) for e in get()["entries"]] == [
        ("in", "directory", True), ("many", "directory", False),
        ("z", "directory", False), ("A\n.txt", "file", False),
        ("b.html", "file", False), ("blob", "file", False),
        ("huge.png", "file", False), ("long", "file", False),
        ("nowhere", "other", True), ("out", "other", True),
        ("picture.txt", "file", False), ("pipe", "other", False)]
    many = get("many")
    assert (len(many["entries"]), many["truncated"]) == (1000, True)

    page = look(server, conversation, "b.html")
    assert page.headers["Content-Type"] == "application/json"
    assert page.json == {"kind": "text", "path": "b.html", "size": 19,
                         "text": "<script>é</script>", "truncated": False}
    assert get(f"{tools.workspace}/in/deep")["path"] == "z/deep"
    long = get("long")
    assert (long["text"], long["truncated"]) == (
        "x" + "é" * (2 ** 18 - 1), True)
    picture = get("picture.txt")
    assert picture["mediaType"] == "image/png"
    assert base64.b64decode(picture["data"]) == PNG
    assert [get(name)["kind"] for name in ("blob", "huge.png")] == [
        "binary", "binary"]
    for path, status, words in [
            ("out/passwd", 400, "leads out"), ("..", 400, "leads out"),
            ("pipe", 400, "neither"), ("nowhere", 404, "No such file")]:
        assert words in look(
            server, conversation, path).expect(status)["error"]

    site = "--conversation", conversation["id"]
    assert "264 picture.txt" in " ".join(
        server.cli("file", "list", *site).stdout.split())
    assert server.cli("file", "show", "z/deep", *site).stdout == "down"
    assert "not text" in server.cli("file", "show", "blob", *site).stderr


def test_a_secret_is_redacted_even_across_the_cut(server, model):
    secret = "correct horse battery staple"
    server.set_credential("HORSE", secret)
    agent = server.create_agent(model, secrets=["HORSE"])
    conversation = server.create_conversation(agent)
    assert look(server, conversation).expect(200)["entries"] == []
    (server.workspace(agent) / "leak").write_text(
        secret.ljust(2 ** 19 - 7, ".") + secret)
    text = look(server, conversation, "leak").expect(200)["text"]
    assert text == ("*" * len(secret)).ljust(2 ** 19 - 7, ".") + "*" * 7

    server.admin.post("/api/v1/projects", {
        "name": "stable", "cwd": str(server.workspace(agent))}).expect(201)
    server.admin.post("/api/v1/conversations", {
        "agentId": agent["id"], "project": "stable"}).expect(201)
    assert server.cli(
        "file", "show", "leak", "--project", "stable").stdout == text


def test_a_turn_has_a_card_of_the_edits_that_succeeded(
        server, conversation, tools):
    def edit(path, old, new):
        return ToolCall("edit", {
            "path": path, "edits": [{"oldText": old, "newText": new}]})

    tools.start(ToolCall("write", {"path": "./a", "content": "one\n"}),
                edit(f"{tools.workspace}/a", "one", "two"),
                edit("a", "absent", "three"),
                ToolCall("bash", {"command": "touch unseen"}))
    tools.finish()
    tools.ok("ls")
    tools.start(*(ToolCall("write", {"path": name, "content": "x" * 600000})
                  for name in "bc"))
    tools.finish()

    newest = changes(server, conversation, "?limit=1")
    [large] = newest["items"]
    assert large["truncated"]
    assert [(f["path"], len(f["edits"])) for f in large["files"]] == [
        ("b", 1), ("c", 0)]
    rest = changes(server, conversation, f"?before={newest['nextBefore']}")
    [card] = rest["items"]
    assert rest["nextBefore"] is None
    assert (card["partial"], card["truncated"], card["running"]) == (
        True, False, False)
    assert card["files"] == [{"path": "a", "edits": [
        {"operation": "write", "newText": "one\n"},
        {"operation": "edit", "oldText": "one", "newText": "two"}]}]
    assert changes(server, conversation, f"?turnId={card['turnId']}") == rest
    assert "=== a\n@@ write\n+one\n@@ edit\n-one\n+two\nTurn" in server.cli(
        "file", "changes", conversation["id"], "--turns", "2").stdout


def test_an_engines_own_account_of_its_changes_is_its_card(
        server, make_puppet, chat):
    puppet = make_puppet()
    conversation = server.create_conversation(puppet.agent)
    chat.start(conversation)
    run = puppet.opened()
    run.hear()
    edits = [{"operation": "edit", "diffText": "-a\n+b"}] * 3
    run.say({"type": "tool", "callId": "1", "name": "write", "phase": "end",
             "input": {"path": "0", "content": "b"}},
            {"type": "changes", "files": [
                {"path": str(n), "edits": edits} for n in range(513)]},
            end())
    chat.finish()
    [card] = changes(server, conversation)["items"]
    assert card["files"][0] == {"path": "0", "edits": edits}
    assert (len(card["files"]), card["truncated"]) == (512, True)
    assert sum(len(file["edits"]) for file in card["files"]) == 1024

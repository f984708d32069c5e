"""The driver for ZCode, against a scripted engine."""
import json
import subprocess

import pytest

from support.chat import events, outcome, text_of
from support.driving import (
    IMAGE, PIXEL, answer, changed, completed, failure, rows, steer, thoughts,
    usage, judgement)

pytestmark = pytest.mark.shared

SESSION = {"session": {"sessionId": "s"},
           "settings": {"model": {"current": {"providerId": "zai"}}}}


def serve(run, method, result=None):
    request = run.hear(method=method)
    assert "jsonrpc" not in request
    run.say({"id": request["id"], "result": result or {}})
    return request["params"]


def event(type, turn="t", **payload):
    return {"method": "session/event", "params": {
        "sessionId": "s", "turnId": turn, "type": type, "payload": payload}}


def ask(run, number, method, **params):
    run.say({"id": f"server-{number}", "method": method, "params": params})


def role_in(server):
    """Asks an MCP server's entry for its tool, as ZCode would."""
    lines = subprocess.run(
        [server["command"], *server["args"]], check=True, text=True,
        env={v["name"]: v["value"] for v in server["env"]},
        stdout=subprocess.PIPE, input="".join(
            json.dumps(line) + "\n" for line in (
                {"method": "initialize", "id": 0},
                {"method": "notifications/initialized"},
                {"id": "a", "method": "tools/list"}))).stdout.splitlines()
    greeting, listing = map(json.loads, lines)
    assert (greeting["id"], listing["id"]) == (0, "a")
    return listing["result"]["tools"][0]["description"]


def test_zcode_works_asks_is_steered_stops_and_fails(
        server, make_puppet, chat):
    role = 'Say "100%" \\ $HOME\nand stop.'
    puppet = make_puppet("zcode", "login:glm", systemPrompt=role)
    conversation = server.create_conversation(puppet.agent)

    def configure(run):
        assert serve(run, "session/setMode")["mode"] == "guarded"
        assert serve(run, "session/setModel")["model"] == {
            "providerId": "zai", "modelId": "glm"}
        serve(run, "session/subscribe")
        return serve(run, "session/send")

    chat.start(conversation, "Look", images=[IMAGE])
    run = puppet.started()
    created = serve(run, "session/create", SESSION)
    assert role_in(created["mcpServers"][0]).endswith(role)
    assert configure(run)["attachments"][0]["dataBase64"] == PIXEL
    ask(run, 0, "session/requestRuntimePreferences")
    assert run.hear(id="server-0")["result"]
    steer(server, conversation, "Left")
    command = serve(run, "v4/command", {"status": "accepted"})
    assert command["payload"] == {"text": "Left", "requestedDelivery": "guide"}
    call = {"toolCallId": "c", "toolName": "Write"}
    run.say(
        event("model.streaming", kind="reasoning_delta", delta="Hm."),
        event("model.streaming", kind="text_delta", delta="Look."),
        event("model.streaming", kind="tool_call", **call,
              input={"file_path": "a.c"}),
        event("tool.updated", kind="scheduled", inputOmitted=True, **call),
        event("tool.updated", kind="result", result={"content": "ok"}, **call),
        event("turn.completed", resultType="success", usage={
            "inputTokens": 9, "cacheReadTokens": 4, "outputTokens": 2}))
    frames = completed(chat)
    assert (text_of(frames), thoughts(frames)) == ("Look.", "Hm.")
    assert (rows(frames), changed(frames)) == (
        [("Write", "ok", False)], ["a.c"])
    assert events(frames, "steered")
    assert usage(frames) == {
        "inputTokens": 5, "outputTokens": 2, "cacheReadTokens": 4}

    turn = chat.start(conversation)
    serve(run, "session/send")
    run.say(event("turn.completed", resultType="success"))
    for number in 1, 2:
        ask(run, number, "interaction/requestPermission", requestId="p",
            toolName="Bash", input={"command": "rm x"})
    assert "rm x" in answer(chat, turn, "Allow")
    assert run.hear()["result"] == {"decision": "allow"}
    ask(run, 3, "interaction/requestUserInput", requestId="q",
        questions=[{"question": "Which?"}, {"question": "Why?"}])
    assert [answer(chat, turn, words) for words in "AB"] == ["Which?", "Why?"]
    while (reply := run.hear())["id"] != "server-3":
        assert reply["result"] == {"decision": "allow"}
    assert reply["result"]["content"] == {
        "answers": {"Which?": "A", "Why?": "B"}}
    chat.cancel(turn)
    serve(run, "session/stop")
    run.say(event("turn.completed", "u", resultType="cancelled"))
    assert outcome(chat.finish()) == "cancelled"

    chat.start(conversation)
    serve(run, "session/send")
    run.say(event("turn.failed", "v",
                  error={"message": "Busy", "retryable": True}))
    assert judgement(server, chat) == ("engine zcode: Busy", True)
    chat.start(conversation)
    serve(run, "session/send")
    run.say(event("turn.failed", "w",
                  error={"attribution": {"statusCode": 401}}))
    assert "`muster engine login zcode`" in failure(chat)

    chat.start(conversation)
    run = puppet.started()
    run.say({"id": run.hear(method="session/resume")["id"],
             "error": {"code": -32004}})
    run = puppet.started()
    serve(run, "session/create", SESSION)
    configure(run)
    run.say(event("turn.completed", resultType="success"))
    assert "lost its session" in text_of(completed(chat))

"""The driver for Pi, against a scripted engine."""
import json

import pytest

from support.chat import events, outcome, text_of
from support.driving import (
    IMAGE, PIXEL, answer, changed, completed, failure, rows, steer, thoughts,
    usage, judgement)
from support.wait import until

pytestmark = pytest.mark.shared

SETTLED = {"type": "agent_settled", "aborted": False}


def response(command, success=True, **members):
    return {"type": "response", "command": command["type"],
            "id": command.get("id"), "success": success} | members


def opened(puppet, messages=0):
    run = puppet.started()
    run.say(response(run.hear(type="get_state"), data={
        "sessionId": "s-1", "messageCount": messages}))
    return run


def flag(run, name):
    return run.arguments[run.arguments.index(name) + 1]


def streamed(kind, text):
    return {"type": "message_update", "assistantMessageEvent": {
        "type": f"{kind}_delta", "contentIndex": 0, "delta": text}}


def message(reason="stop", **members):
    return {"type": "message_end",
            "message": {"role": "assistant", "stopReason": reason} | members}


def call(name, input, *outputs, failed=False):
    def step(phase, **members):
        return {"type": f"tool_execution_{phase}", "toolCallId": "c",
                "toolName": name} | members

    *partial, whole = ({"content": [{"type": "text", "text": text}]}
                       for text in outputs)
    return [step("start", args=input),
            *(step("update", partialResult=result) for result in partial),
            step("end", result=whole, isError=failed)]


def dialog(method, title, **members):
    return {"type": "extension_ui_request", "id": "d", "method": method,
            "title": title} | members


def test_pi_works_asks_is_steered_stops_and_compacts(
        server, make_puppet, model, provider, chat):
    puppet = make_puppet("pi", model, {"ask": True}, thinking="low")
    conversation = server.create_conversation(puppet.agent)
    turn = chat.start(conversation, "Look", images=[IMAGE])
    run = opened(puppet)
    assert [flag(run, name) for name in ("--model", "--thinking")] == [
        "model-one", "low"]
    assert run.shell(f"cat {flag(run, '--append-system-prompt')}") == [
        0, "Be brief."]
    wishes = json.loads(run.environment["MUSTER_PI"])
    assert wishes["ask"] and wishes["provider"]["key"] != provider.key
    assert run.hear(type="prompt")["images"] == [
        {"type": "image", "mimeType": "image/png", "data": PIXEL}]

    run.say(dialog("notify", "Nobody waits for this"), dialog(
        "confirm", "muster:bash", message='{"command": "rm x"}'))
    assert answer(chat, turn, "Allow") == "Allow this call of bash?\nrm x"
    run.hear(id="d", confirmed=True)
    run.say(dialog("confirm", "Go on?"))
    assert "Go on?" in answer(chat, turn, "Deny")
    run.hear(id="d", cancelled=True)
    run.say(dialog("select", "Which?", options=["A", "B"]))
    answer(chat, turn, "B")
    run.hear(id="d", value="B")

    run.say(
        streamed("thinking", "Hm."), streamed("text", "One\u2028line."),
        message("toolUse", usage={"input": 5, "output": 1, "cacheRead": 9}),
        *call("bash", {"command": "ls"}, "a", "ab", "abc"),
        *call("edit", {"path": "a.c", "edits": [{"newText": "x"}]}, "ok"),
        *call("write", {"path": "no.c"}, "No.", failed=True),
        message("error", errorMessage="503"), {"type": "auto_retry_start"},
        message(usage={"input": 2, "output": 1}),
        {"type": "auto_retry_end", "success": True}, {"type": "agent_end"})
    steer(server, conversation, "Left")
    run.say(response(run.hear(type="steer", message="Left")))
    steer(server, conversation, "Too late")
    run.say(SETTLED, response(run.hear(type="steer")))
    run.hear(type="clear_queue")
    frames = completed(chat)
    assert (text_of(frames), thoughts(frames)) == ("One\u2028line.", "Hm.")
    assert [e["partial_json"] for e in events(frames, "tool_use_delta")] == [
        '"a"', '"b"']
    assert rows(frames) == [
        ("bash", "abc", False), ("edit", "ok", False), ("write", "No.", True)]
    assert changed(frames) == ["a.c"]
    assert events(frames, "agent_retry")
    assert [e["text"] for e in events(frames, "steered")] == ["Left"]
    assert usage(frames) == {
        "inputTokens": 7, "outputTokens": 2, "cacheReadTokens": 9}

    run.hear(type="prompt", message="Too late")
    run.say(SETTLED)
    until(lambda: not server.summary(conversation)["activeTurnId"],
          "the queued turn to end")

    turn = chat.start(conversation)
    run.hear(type="prompt")
    run.say(dialog("input", "Name?"))
    chat.until_event("question")
    chat.cancel(turn)
    run.hear(type="clear_queue")
    run.hear(type="abort")
    run.hear(id="d", cancelled=True)
    run.say(SETTLED | {"aborted": True})
    assert outcome(chat.finish()) == "cancelled"

    chat.start(conversation, "/compact")
    run.say({"type": "compaction_start"},
            {"type": "compaction_end", "result": {}},
            response(run.hear(type="compact")))
    assert events(completed(chat), "context_compacted")


def test_pi_fails_is_logged_out_and_loses_its_session(
        server, make_puppet, chat):
    puppet = make_puppet("pi")
    conversation = server.create_conversation(puppet.agent)
    chat.start(conversation)
    run = opened(puppet)
    run.hear(type="prompt")
    run.say(message("error", errorMessage="529 overloaded"),
            {"type": "auto_retry_end", "success": False}, SETTLED)
    assert judgement(server, chat) == ("engine pi: 529 overloaded", True)

    chat.start(conversation)
    run.hear(type="prompt")
    run.say(message("error", errorMessage="400 bad"), SETTLED)
    assert judgement(server, chat) == ("engine pi: 400 bad", False)

    chat.start(conversation)
    run.say(response(run.hear(), False, error="No API key found"))
    assert "`muster engine login pi`" in failure(chat)

    chat.start(conversation, "/extensions-own")
    assert flag(opened(puppet, messages=0), "--session-id") == "s-1"
    run = opened(puppet)
    assert "--session-id" not in run.arguments
    run.say(response(run.hear(type="prompt"), data={"disposition": "handled"}))
    assert "lost its session" in text_of(completed(chat))

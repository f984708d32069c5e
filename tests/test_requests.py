"""Questions, approvals and the rules that call for them."""
import json

import pytest

from support.chat import events, outcome
from support.script import ToolCall
from support.wait import until

pytestmark = pytest.mark.shared

QUESTION = ToolCall("ask_user", {"question": "Tea?", "options": ["A", "B"]})
TOUCH = ToolCall("bash", {"command": "echo ran >> log"})


def pending(server):
    return json.loads(server.cli("approval", "list", "--json").stdout)


def toolboxes(server):
    return {process["instance"] for process in server.processes("toolbox")}


def ask(chat, conversation, **fields):
    turn = chat.start(conversation, **fields)
    [question] = events(chat.until_event("question"), "question")
    return turn, question


def answer(chat, turn, question, text):
    chat.send({"type": "answer", "id": turn, "questionId": question["id"],
               "answer": text})


@pytest.mark.parametrize("resumable", [True, False])
def test_a_dash_client_answers_a_question(
        provider, conversation, chat, resumable):
    provider.reply(QUESTION, ToolCall("ls", {}))
    turn, question = ask(chat, conversation, resumable=resumable)
    assert (question["question"], question["options"]) == ("Tea?", ["A", "B"])
    answer(chat, turn, question, "Coffee %s")
    results = events(chat.finish(), "tool_result")
    assert [result["name"] for result in results] == ["ask_user", "ls"]
    assert provider.requests[-1].parts("tool_result")[0] == "Coffee %s"


def test_a_request_is_answered_once(server, provider, conversation, chat):
    provider.reply(QUESTION)
    gate = provider.hold()
    turn, question = ask(chat, conversation)
    assert "1 to 8000" in server.cli(
        "approval", "answer", question["id"], "x" * 8001).stderr
    assert server.cli(
        "approval", "answer", question["id"][:8], "A").returncode == 0
    gate.wait()
    assert "already answered" in server.cli(
        "approval", "deny", question["id"]).stderr
    other = server.chat()
    answer(other, turn, question, "B")
    assert "already answered" in other.receive()["error"]
    gate.release()
    chat.finish()
    assert provider.requests[-1].parts("tool_result") == ["A"]


@pytest.mark.parametrize("end", ["stop", "kill"])
def test_a_request_needs_no_process_and_outlasts_the_server(
        make_server, provider, end):
    server = make_server({"agents.idle_seconds": 1}).start()
    agent = server.create_agent(server.add_provider(provider), askTools=["b*"])
    conversation = server.create_conversation(agent)
    provider.reply(TOUCH)
    turn, question = ask(server.chat(), conversation)
    until(lambda: not server.processes("agentd"), "the agentd to leave")
    getattr(server, end)()
    server.start()
    [request] = pending(server)
    assert request["id"] == question["id"]
    assert "echo ran >> log" in request["question"]
    assert not (server.workspace(agent) / "log").exists()
    server.cli("approval", "allow", request["id"])
    chat = server.chat()
    chat.resume(conversation, turn, 0)
    assert outcome(chat.finish()) == "completed"
    assert (server.workspace(agent) / "log").read_text() == "ran\n"
    assert pending(server) == []


@pytest.mark.parametrize("text, runs, told", [
    (" Allow ", True, ""), ("y", True, ""), ("No", False, "did not run."),
    ("yes, but later", False, "did not run: yes, but later")])
def test_only_a_plain_yes_allows_a_call(
        server, provider, model, chat, text, runs, told):
    agent = server.create_agent(model, askTools=["bash"])
    provider.reply(TOUCH)
    turn, question = ask(chat, server.create_conversation(agent))
    answer(chat, turn, question, text)
    [result] = events(chat.finish(), "tool_result")
    assert result["isError"] != runs
    assert result["content"].endswith(told)
    assert (server.workspace(agent) / "log").exists() == runs


def test_the_closest_rule_decides(server, provider, agent, conversation, chat):
    server.cli("agent", "edit", agent["id"], "--deny-tools", "*,Write",
               "--allow-tools", "l?,write", "--ask-tools", "bash")
    provider.reply(ToolCall("ls", {}),
                   ToolCall("write", {"path": "x", "content": ""}))
    listed, written = events(chat.turn(conversation), "tool_result")
    assert sorted(provider.requests[0].tools) == ["bash", "ls"]
    assert not listed["isError"]
    assert "denied" in written["content"]


def test_cancelling_closes_the_request_and_its_call(
        server, provider, conversation, chat):
    provider.reply(QUESTION, TOUCH)
    turn, question = ask(chat, conversation)
    chat.cancel(turn)
    assert outcome(chat.finish()) == "cancelled"
    assert pending(server) == []
    assert "already closed" in server.cli(
        "approval", "allow", question["id"]).stderr
    chat.turn(conversation)
    waited, skipped = provider.requests[-1].parts("tool_result")
    assert "was waiting" in waited
    assert "did not run" in skipped


@pytest.mark.parametrize("call, said", [
    (ToolCall("task", {"todos": [
        {"id": "1", "content": "Look", "status": "completed"},
        {"id": "2", "content": "Leap", "status": "pending"}]}),
     "[x] Look\n[ ] Leap"),
    (ToolCall("task", {"todos": [{"content": "x", "status": "?"}]}), "step 1"),
    (ToolCall("task", {}), "todos must be"),
    (ToolCall("ask_user", {"question": ""}), "question must be"),
    (ToolCall("ask_user", {"question": "?", "options": [1]}), "options must"),
    (ToolCall("ask_user", {"question": "x" * 200000}), "128 KiB"),
], ids=range(6))
def test_the_journal_s_tools_need_no_toolbox(
        server, provider, model, chat, call, said):
    agent = server.create_agent(model, tools=["ask_user"])
    earlier = toolboxes(server)
    provider.reply(call)
    frames = chat.turn(server.create_conversation(agent))
    [start], [result] = (
        events(frames, kind) for kind in ("tool_use_start", "tool_result"))
    assert start["id"] == result["id"]
    assert said in result["content"]
    assert toolboxes(server) <= earlier

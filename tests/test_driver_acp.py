"""The driver for ACP and its dialects, against scripted engines."""
import json

import pytest

from support.chat import events, outcome, text_of
from support.driving import (
    IMAGE, PIXEL, answer, changed, completed, failure, rows, steer, thoughts,
    usage, judgement)
from support.teams import add_team
from support.wait import until

pytestmark = pytest.mark.shared
SETTINGS = {"engine.other.command": "other-agent --acp"}

ABLE = {"loadSession": True, "promptCapabilities": {"image": True},
        "mcpCapabilities": {"http": True}}
RESUMES = {"sessionCapabilities": {"resume": {}}}
OPTIONS = [{"optionId": name, "kind": kind} for name, kind in (
    ("ever", "allow_always"), ("yes", "allow_once"), ("no", "reject_once"))]


def reply(run, request, **result):
    run.say({"jsonrpc": "2.0", "id": request["id"], "result": result})


def refuse(run, request, code, message, **more):
    run.say({"id": request["id"],
             "error": {"code": code, "message": message} | more})


def initialized(puppet, abilities=ABLE):
    run = puppet.started()
    run.opening = run.hear(jsonrpc="2.0", method="initialize")
    reply(run, run.opening, protocolVersion=1, agentCapabilities=abilities)
    return run


def opened(puppet, abilities=ABLE, **session):
    run = initialized(puppet, abilities)
    run.session = run.hear(method="session/new")
    reply(run, run.session, sessionId="s-1", **session)
    return run


def option(id, *values, **members):
    return {"id": id, "currentValue": values[0],
            "options": [{"value": value} for value in values]} | members


def was_set(run, id, value, *options):
    request = run.hear(method="session/set_config_option", params={
        "sessionId": "s-1", "configId": id, "value": value})
    reply(run, request, configOptions=options)


def prompted(run):
    """Gives the text of each block."""
    run.prompt = run.hear(method="session/prompt")
    return [block.get("text") for block in run.prompt["params"]["prompt"]]


def end(run, reason="end_turn", **members):
    reply(run, run.prompt, stopReason=reason, **members)


def update(name, session="s-1", **members):
    return {"method": "session/update", "params": {
        "sessionId": session, "update": {"sessionUpdate": name} | members}}


def chunk(text, kind="message", **members):
    return update(f"agent_{kind}_chunk",
                  content={"type": "text", "text": text}, **members)


def call(id, status, output=None, **members):
    if output:
        members["content"] = [
            {"type": "content", "content": {"type": "text", "text": output}}]
    return update("tool_call" if "title" in members else "tool_call_update",
                  toolCallId=id, status=status, **members)


def ask(run, id="c", **tool):
    """With the id of the prompt, as the two sides' ids overlap."""
    run.say({"id": run.prompt["id"], "method": "session/request_permission",
             "params": {"toolCall": {"toolCallId": id} | tool,
                        "options": OPTIONS}})


def verdict(run):
    chosen = run.hear(id=run.prompt["id"])["result"]["outcome"]
    return chosen.get("optionId", chosen["outcome"])


def read(run, path):
    status, text = run.shell(f"cat {path}")
    assert status == 0
    return text


def test_an_operators_engine_works_asks_and_stops(server, make_puppet, chat):
    puppet = make_puppet("other", "login:big", {"mode": "bold"})
    conversation = server.create_conversation(puppet.agent)
    turn = chat.start(conversation, "Look", images=[IMAGE])
    run = opened(puppet, modes={}, models={})
    assert (run.arguments, run.session["params"]["cwd"]) == ([], run.cwd)
    for name, value in ("mode", "bold"), ("model", "big"):
        reply(run, run.hear(method=f"session/set_{name}", params={
            "sessionId": "s-1", f"{name}Id": value}))
    role, text, _ = prompted(run)
    assert "from its operator" in role and "Be brief." in role
    assert (text, run.prompt["params"]["prompt"][2]["data"]) == ("Look", PIXEL)

    for words, chosen in ("Allow", "yes"), ("Deny", "no"):
        ask(run, kind="execute", title="Remove", rawInput={"command": "rm x"})
        assert "rm x" in answer(chat, turn, words)
        assert verdict(run) == chosen
    run.say({"id": 0, "method": "elicitation/create", "params": {
        "message": "Settings", "requestedSchema": {"properties": {
            "colour": {"oneOf": [{"const": "r", "title": "Red"}]},
            "size": {"type": "integer"}, "sure": {"type": "boolean"}}}}})
    assert answer(chat, turn, "Red") == "Settings\ncolour"
    answer(chat, turn, "7")
    answer(chat, turn, "No")
    run.hear(id=0, result={"action": "accept", "content": {
        "colour": "r", "size": 7, "sure": False}})
    run.say({"id": 1, "method": "fs/read_text_file"})
    assert run.hear(id=1)["error"]["code"] == -32601

    steer(server, conversation, "Next")
    run.say(
        chunk("Hm.", "thought"), chunk("One."), chunk("No.", session="s-2"),
        update("unheard_of"), call("a", "pending", title="ls", kind="execute"),
        call("a", "in_progress"), call("a", None, "x"),
        call("a", "completed", "x.c"), call("a", "completed"),
        call("b", "completed", title="Edit", kind="edit", content=[
            {"type": "diff", "path": "a.c", "oldText": "a", "newText": "b"}]),
        call("d", "failed", "No.", title="Edit", kind="edit",
             locations=[{"path": "no.c"}]),
        update("plan", entries=[{"content": "Dig", "status": "completed"}]))
    end(run, usage={
        "inputTokens": 5, "outputTokens": 2, "cachedReadTokens": 3})
    frames = completed(chat)
    assert (text_of(frames), thoughts(frames)) == ("One.", "Hm.")
    assert rows(frames) == [("execute", "x.c", False), ("edit", "", False),
                            ("edit", "No.", True), ("task", "[x] Dig", False)]
    assert changed(frames) == ["a.c"]
    assert usage(frames) == {
        "inputTokens": 5, "outputTokens": 2, "cacheReadTokens": 3}

    assert prompted(run) == ["Next"]
    end(run)
    until(lambda: not server.summary(conversation)["activeTurnId"],
          "the queued turn to end")

    turn = chat.start(conversation)
    prompted(run)
    ask(run)
    chat.until_event("question")
    chat.cancel(turn)
    run.hear(method="session/cancel", params={"sessionId": "s-1"})
    assert verdict(run) == "cancelled"
    end(run, "cancelled")
    assert outcome(chat.finish()) == "cancelled"


def test_an_engine_fails_resumes_and_loses_its_session(
        server, make_puppet, chat):
    puppet = make_puppet("other", options={"instructionsFlag": "--role"})
    conversation = server.create_conversation(puppet.agent)
    chat.start(conversation)
    run = opened(puppet, {})
    assert (run.arguments, prompted(run)) == (
        ["--role", "Be brief."], ["Hello"])
    refuse(run, run.prompt, -32603, "Error", data={"details": "No disk"})
    assert judgement(server, chat) == ("engine other: Error: No disk", False)

    chat.start(conversation, images=[IMAGE])
    assert "it takes no images" in failure(chat)

    chat.start(conversation)
    prompted(run)
    refuse(run, run.prompt, -32000, "Who are you?")
    assert "`muster engine login other`" in failure(chat)

    chat.start(conversation)
    run = initialized(puppet)
    load = run.hear(method="session/load")
    assert load["params"]["sessionId"] == "s-1"
    run.say(chunk("History."))
    reply(run, load)
    prompted(run)
    run.say(chunk("New."))
    end(run, "max_tokens")
    frames = chat.finish()
    assert text_of(frames) == "New."
    assert "its limit of tokens" in frames[-1]["error"]

    chat.start(conversation)
    prompted(run)
    run.exit(1)
    assert "status 1" in failure(chat)
    chat.start(conversation)
    run = initialized(puppet, RESUMES)
    refuse(run, run.hear(method="session/resume"), -32603, "Internal error")
    run = opened(puppet)
    prompted(run)
    end(run)
    assert "lost its session" in text_of(completed(chat))


def test_opencode(server, make_puppet, model, provider, chat):
    puppet = make_puppet(
        "opencode", model, {"ask": True}, tier="plan", thinking="high")
    conversation = server.create_conversation(puppet.agent)
    chat.start(conversation)
    models = option("model", "x/other", "x/model-one")
    run = opened(puppet, configOptions=[option("mode", "build", "plan")])
    was_set(run, "mode", "plan", models)
    was_set(run, "model", "x/model-one",
            option("effort", "low", "high", category="thought_level"))
    was_set(run, "effort", "high")
    config = json.loads(run.environment["OPENCODE_CONFIG_CONTENT"])
    assert run.arguments == ["acp"] and config["permission"]["bash"] == "ask"
    assert read(run, *config["instructions"]) == "Be brief."
    [settings] = config["provider"].values()
    assert settings["options"]["apiKey"] != provider.key

    assert prompted(run) == ["Hello"]
    run.say(call("a", "pending", title="bash", rawInput={"cwd": "/"}),
            call("a", "in_progress", title="ls", rawInput={"command": "ls"}),
            call("a", "completed", "x.c"),
            call("b", "in_progress", title="todowrite",
                 rawInput={"todos": [{"content": "Dig"}]}),
            call("b", "completed", title="1 todos"))
    end(run, usage={"inputTokens": 5, "outputTokens": 2})
    frames = completed(chat)
    assert events(frames, "tool_use_start")[0]["input"] == {"command": "ls"}
    assert rows(frames) == [("bash", "x.c", False), ("task", "[ ] Dig", False)]
    assert usage(frames)["inputTokens"] == 0, "it counts only its last call"

    turn = chat.start(conversation)
    prompted(run)
    chat.cancel(turn)
    run.hear(method="session/cancel")
    end(run, "end_turn")
    assert outcome(chat.finish()) == "cancelled"

    chat.start(conversation, "/compact")
    assert prompted(run) == ["/compact"]
    end(run)
    assert events(completed(chat), "context_compacted")


def test_gemini_leads(server, make_puppet, agent, chat):
    puppet = make_puppet("gemini", "login:gemini-2.5-pro", thinking="low")
    add_team(server, puppet.agent, agent)
    conversation = server.create_conversation(puppet.agent)
    turn = chat.start(conversation, "A zebra")
    run = opened(puppet)
    words = " ".join(run.arguments)
    assert "--approval-mode yolo --model gemini-2.5-pro" in words
    assert "Be brief." in read(run, f"{run.arguments[-1]}/GEMINI.md")
    assert run.environment["MUSTER_BUDGET_LOW"] == "gemini-2.5-pro"
    [mcp] = run.session["params"]["mcpServers"]
    assert mcp["headers"][0]["value"].startswith("Bearer ")
    prompted(run)
    chat.cancel(turn)
    run.hear(method="session/cancel")
    end(run, "cancelled")
    chat.finish()

    turn = chat.start(conversation)
    assert "A zebra" in prompted(run)[0], "it forgets a stopped prompt"
    title = f"muster_board ({mcp['name']} MCP Server)"
    ask(run, "a", title=title, kind="execute")
    answer(chat, turn, "Deny")
    assert verdict(run) == "no"
    ask(run, "b", title=title, kind="other")
    assert verdict(run) == "yes"
    run.say(call("b", "completed", "{}"), chunk("[MODE_UPDATE] yolo"),
            chunk("[Retry 1/10] Busy", "thought"), chunk("Done."))
    end(run, usage={"inputTokens": 9, "cachedReadTokens": 7,
                    "outputTokens": 1, "thoughtTokens": 2})
    frames = completed(chat)
    assert (text_of(frames), thoughts(frames)) == ("Done.", "")
    assert rows(frames) == [("muster_board", "{}", False)]
    assert events(frames, "agent_retry")
    assert usage(frames) == {
        "inputTokens": 2, "outputTokens": 3, "cacheReadTokens": 7}

    run.shell("""echo '{"login": "kept"}' >~/.gemini/settings.json""")
    chat.start(conversation)
    prompted(run)
    refuse(run, run.prompt, 503, "Busy")
    assert judgement(server, chat) == ("engine gemini: Busy", True)

    chat.start(server.create_conversation(puppet.agent))
    run = initialized(puppet)
    settings = json.loads(read(run, "~/.gemini/settings.json"))
    assert settings["login"] == "kept" and "context" in settings
    refuse(run, run.hear(method="session/new"), -32000, "No key")
    assert "`muster engine login gemini`" in failure(chat)


def test_codebuddy_asks_questions(server, make_puppet, chat):
    puppet = make_puppet("codebuddy", tier="full", thinking="low")
    conversation = server.create_conversation(puppet.agent)
    turn = chat.start(conversation)
    run = opened(puppet, configOptions=[
        option("mode", "auto", "bypassPermissions")])
    was_set(run, "mode", "bypassPermissions",
            option("thought_level", "high", "low"))
    was_set(run, "thought_level", "low")
    assert run.arguments == ["--acp", "--append-system-prompt", "Be brief."]
    assert run.opening["params"]["clientCapabilities"]["_meta"] == {
        "codebuddy.ai": {"question": True}}
    prompted(run)
    ask(run, _meta={"codebuddy.ai/toolName": "AskUserQuestion"}, rawInput={
        "questions": [{"question": "Which?", "options": [{"label": "A"}]},
                      {"question": "Why?"}]})
    assert answer(chat, turn, "A") == "Which?"
    assert answer(chat, turn, "Because") == "Why?"
    assert verdict(run) == "yes"
    reply(run, run.hear(method="_codebuddy.ai/resolveInterruption", params={
        "sessionId": "s-1", "toolCallId": "c", "decision": "allow",
        "answers": {"q_0": "A", "q_1": "Because"}}), resolved=True)
    end(run)
    completed(chat)

    chat.start(conversation, "/compact")
    assert "cannot be told to compact" in failure(chat)


def test_dsh_picks_its_model_by_name(server, make_puppet, chat):
    def models(name):
        return option("model", "", options=[{"group": "deepseek", "options": [
            {"value": "opaque", "name": name}]}])

    puppet = make_puppet("dsh", "login:V4", thinking="high")
    conversation = server.create_conversation(puppet.agent)
    chat.start(conversation)
    opened(puppet, configOptions=[models("V3")])
    assert "it has no model V4; it offers opaque" in failure(chat)

    chat.start(conversation)
    run = opened(puppet, configOptions=[models("V4")])
    was_set(run, "model", "opaque", option("reasoning_effort", "off", "high"))
    was_set(run, "reasoning_effort", "high")
    assert run.arguments[:3] == ["--profile", "acp", "--patch"]
    [patch] = json.loads(read(run, run.arguments[3]))
    assert patch["config"]["personaPrefix"] == "Be brief."
    assert run.environment["DSH_HOME"].startswith(run.environment["HOME"])
    assert len(prompted(run)) == 1
    end(run)
    completed(chat)

"""The driver for Claude Code and Qoder, against scripted engines."""
import pytest

from support.chat import events, outcome, text_of
from support.driving import (
    IMAGE, PIXEL, answer, changed, completed, failure, rows, steer, thoughts,
    usage, judgement)

pytestmark = pytest.mark.shared


def opened(puppet):
    run = puppet.started()
    run.opening = run.hear(type="control_request")
    run.say({"type": "control_response", "response": {
        "subtype": "success", "request_id": run.opening["request_id"]}})
    return run


def prompted(run):
    prompt = run.hear(type="user")
    run.say(system("init", session_id="s-1"))
    return prompt


def system(subtype, **members):
    return {"type": "system", "subtype": subtype} | members


def streamed(kind, text):
    return {"type": "stream_event", "event": {
        "type": "content_block_delta",
        "delta": {"type": f"{kind}_delta", kind: text}}}


def said(kind, text, **members):
    return {"type": "assistant",
            "message": {"content": [{"type": kind, kind: text}]}} | members


def call(name, input, output="ok", result=None, failed=False, **members):
    return [{"type": "assistant", "message": {"content": [
        {"type": "tool_use", "id": "c", "name": name, "input": input}]},
    } | members, {"type": "user", "tool_use_result": result, "message": {
        "content": [{"type": "tool_result", "tool_use_id": "c",
                     "content": [{"type": "text", "text": output}],
                     "is_error": failed}]}} | members]


def result(*prompts, **members):
    return {"type": "result", "subtype": "success", "user_message_uuids": [
        prompt["uuid"] for prompt in prompts]} | members


def ask(run, tool, input):
    run.say({"type": "control_request", "request_id": "r", "request": {
        "subtype": "can_use_tool", "tool_name": tool, "input": input}})


def verdict(run):
    return run.hear(type="control_response")["response"]["response"]


def test_claude_works_asks_is_steered_and_stops(
        server, make_puppet, model, provider, chat):
    puppet = make_puppet("claude", model, thinking="high")
    conversation = server.create_conversation(puppet.agent)
    turn = chat.start(conversation, "Look", images=[IMAGE])
    run = opened(puppet)
    assert {"--model=model-one", "--effort=high",
            "--permission-mode=acceptEdits"} <= set(run.arguments)
    assert run.opening["request"]["appendSystemPrompt"] == "Be brief."
    assert run.environment["ANTHROPIC_API_KEY"] != provider.key
    first = prompted(run)
    assert first["message"]["content"][0]["source"]["data"] == PIXEL
    run.say(
        first | {"isReplay": True},
        streamed("thinking", "Hm."), said("thinking", "Hm."),
        streamed("text", "Let me "), said("text", "Let me look."),
        *call("Bash", {"command": "false"}, "Exit code 1", failed=True),
        *call("Edit", {"file_path": "a.c", "new_string": "x"}),
        *call("Write", {"file_path": "no.c"}, "No.", failed=True),
        *call("TaskCreate", {"subject": "Read"}, result={"task": {"id": "1"}}),
        *call("TaskUpdate", {"taskId": "1", "status": "completed"}),
        system("task_started", task_id="t", description="Search"),
        said("text", "Unseen", parent_tool_use_id="p"),
        *call("Write", {"file_path": "b.c"}, parent_tool_use_id="p"),
        system("task_notification", task_id="t"),
        system("api_retry", error="overloaded"), system("compact_boundary"),
        result(origin={"kind": "task-notification"}),
        {"type": "control_request", "request_id": "x", "request": {}})
    assert run.hear()["response"]["subtype"] == "error"
    steer(server, conversation, "Left")
    second = run.hear(type="user")
    run.say(result(first, usage={"input_tokens": 5, "output_tokens": 1}),
            said("text", "Left."), result(second, usage={
                "input_tokens": 2, "cache_read_input_tokens": 9}))
    frames = completed(chat)
    assert (text_of(frames), thoughts(frames)) == ("Let me look.Left.", "Hm.")
    assert rows(frames) == [
        ("Bash", "Exit code 1", True), ("Edit", "ok", False),
        ("Write", "No.", True), ("task", "[ ] Read", False),
        ("task", "[x] Read", False)]
    assert changed(frames) == ["a.c", "b.c"]
    assert [(e["phase"], e["title"]) for e in events(frames, "activity")] == [
        ("start", "Search"), ("end", "Search")]
    for kind in "agent_retry", "context_compacted", "steered":
        assert len(events(frames, kind)) == 1
    assert usage(frames) == {
        "inputTokens": 7, "outputTokens": 1, "cacheReadTokens": 9}

    turn = chat.start(conversation)
    first = prompted(run)
    ask(run, "Bash", {"command": "rm x"})
    assert "rm x" in answer(chat, turn, "Deny")
    assert verdict(run)["behavior"] == "deny"
    ask(run, "AskUserQuestion", {"questions": [
        {"question": "Which?", "options": [
            {"label": "A", "description": "the first"}]},
        {"question": "Why?"}]})
    assert answer(chat, turn, "A") == "Which?\nA: the first"
    assert answer(chat, turn, "Because") == "Why?"
    assert verdict(run)["updatedInput"]["answers"] == {
        "Which?": "A", "Why?": "Because"}

    steer(server, conversation, "Right")
    second = run.hear(type="user")
    chat.cancel(turn)
    assert run.hear()["request"]["subtype"] == "interrupt"
    run.say({"type": "command_lifecycle", "state": "cancelled",
             "command_uuid": second["uuid"]},
            result(first, subtype="error_during_execution", is_error=True,
                   terminal_reason="aborted_tools"))
    assert outcome(chat.finish()) == "cancelled"


def test_claude_fails_loses_its_session_and_leaves_its_plan(
        server, make_puppet, chat):
    puppet = make_puppet("claude", tier="plan")
    conversation = server.create_conversation(puppet.agent)
    chat.start(conversation)
    run = opened(puppet)
    assert {"--permission-mode=plan",
            "--allowedTools=Bash,Edit,Read,WebFetch,WebSearch",
            '--settings={"useAutoModeDuringPlan":false}'} <= set(run.arguments)
    run.say(result(prompted(run), is_error=True, api_error_status=503,
                   result="API Error: 503"))
    assert judgement(server, chat) == ("engine claude: API Error: 503", True)

    chat.start(conversation)
    prompted(run)
    run.say(said("text", "Not logged in", error="authentication_failed"))
    assert "`muster engine login claude`" in failure(chat)

    turn = chat.start(conversation)
    run = puppet.started()
    assert "--resume=s-1" in run.arguments
    run.say(result(startup_failure_reason="resume_target_not_found"))
    run.exit(1)
    run = opened(puppet)
    assert "--resume=s-1" not in run.arguments
    first = prompted(run)
    ask(run, "ExitPlanMode", {"plan": "Dig."})
    assert "could change the workspace" in answer(chat, turn, "Allow")
    note = run.hear(type="user")
    assert verdict(run)["behavior"] == "allow"
    run.say(result(first, note))
    completed(chat)

    chat.start(conversation)
    run = opened(puppet)
    assert run.shell("touch x") == [0, ""]
    run.say(result(prompted(run)))
    completed(chat)


def test_qoder_has_no_deltas_and_queues_a_steer(server, make_puppet, chat):
    puppet = make_puppet("qoder", tier="full", thinking="low")
    conversation = server.create_conversation(puppet.agent)
    chat.start(conversation)
    puppet.started().say(
        said("text", "Please log in", error="authentication_failed"),
        result(is_error=True))
    assert "`muster engine login qoder`" in failure(chat)

    chat.start(conversation)
    run = opened(puppet)
    assert {"--append-system-prompt=Be brief.", "--reasoning-effort=low",
            "--permission-mode=bypass_permissions"} <= set(run.arguments)
    prompted(run)
    steer(server, conversation, "Left")
    run.say(said("thinking", "Hm."), said("text", "One."), *call(
        "TodoWrite", {"todos": [{"content": "Dig", "status": "in_progress"}]}),
        result())
    frames = completed(chat)
    assert (text_of(frames), thoughts(frames)) == ("One.", "Hm.")
    assert rows(frames) == [("task", "[~] Dig", False)]
    assert not events(frames, "steered")
    assert prompted(run)["message"]["content"][0]["text"] == "Left"
    run.say(result())

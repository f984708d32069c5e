"""The driver for Codex, against a scripted engine."""
import pytest

from support.chat import events, outcome, text_of
from support.driving import (
    IMAGE, PIXEL, answer, changed, completed, failure, rows, steer, thoughts,
    usage, judgement)

pytestmark = pytest.mark.shared

THREAD = {"thread": {"id": "th"}}


def serve(run, method, result=None, error=None):
    request = run.hear(method=method)
    assert "jsonrpc" not in request
    run.say({"id": request["id"]}
            | ({"error": error} if error else {"result": result or {}}))
    return request["params"]


def greeted(puppet, account=None):
    run = puppet.started()
    serve(run, "initialize")
    run.hear(method="initialized")
    if account:
        serve(run, "account/read", {"requiresOpenaiAuth": True} | account)
    return run


def told(method, **params):
    return {"method": method,
            "params": {"threadId": "th", "turnId": "t"} | params}


def item(kind, thread="th", /, **members):
    return [told(f"item/{phase}", threadId=thread,
                 item={"type": kind, "id": kind} | members)
            for phase in ("started", "completed")]


def ended(status="completed", **members):
    return told("turn/completed", turn={"id": "t", "status": status} | members)


def counted(total):
    return told("thread/tokenUsage/updated", tokenUsage={
        name: {"inputTokens": 10 * n, "cachedInputTokens": 4 * n,
               "outputTokens": n}
        for name, n in (("total", total), ("last", 1))})


def begin(run):
    return serve(run, "turn/start", {"turn": {"id": "t"}})


def test_codex_works_asks_is_steered_compacts_and_stops(
        server, make_puppet, provider, chat):
    model = server.add_provider(provider, "openai-responses")
    puppet = make_puppet("codex", model, {"ask": True}, thinking="low")
    conversation = server.create_conversation(puppet.agent)
    chat.start(conversation, "Look", images=[IMAGE])
    run = greeted(puppet)
    thread = serve(run, "thread/start", THREAD)
    assert [thread[key] for key in (
        "model", "developerInstructions", "approvalPolicy")] == [
        "model-one", "Be brief.", "untrusted"]
    assert thread["config"]["model_reasoning_effort"] == "low"
    key = run.environment[
        thread["config"]["model_providers.muster"]["env_key"]]
    assert key != provider.key

    start = run.hear(method="turn/start")
    assert start["params"]["input"][1]["url"].endswith(PIXEL)
    steer(server, conversation, "Left")
    run.say(told("item/agentMessage/delta", delta="Stale", turnId="old"),
            told("item/agentMessage/delta", itemId="agentMessage", delta="Lo"),
            {"id": start["id"], "result": {"turn": {"id": "t"}}})
    assert serve(run, "turn/steer")["expectedTurnId"] == "t"
    edit = {"changes": [{"path": "a.c", "kind": {"type": "add"}, "diff": "x"}]}
    run.say(
        *item("agentMessage", text="Look."),
        *item("reasoning", summary=["Hm."]),
        *item("commandExecution", aggregatedOutput="No.", exitCode=1),
        *item("fileChange", status="declined", **edit),
        *item("fileChange", "child", status="completed", **edit),
        *item("agentMessage", "child", text="Unseen"),
        told("turn/completed", threadId="child", turn={"id": "t"}),
        *item("mcpToolCall", server="s", tool="t", result={
            "content": [{"type": "text", "text": "Found."}]}),
        *item("subAgentActivity", kind="started", agentThreadId="child"),
        told("turn/plan/updated",
             plan=[{"step": "Dig", "status": "inProgress"}]),
        told("error", willRetry=True, error={"message": "Reconnecting"}),
        counted(5), counted(7), counted(7), ended())
    frames = completed(chat)
    assert (text_of(frames), thoughts(frames)) == ("Look.", "Hm.")
    assert rows(frames) == [
        ("shell", "No.", True), ("apply_patch", "declined", True),
        ("mcp__s__t", "Found.", False), ("task", "[~] Dig", False)]
    assert changed(frames) == ["a.c"]
    for kind in "agent_retry", "activity", "steered":
        assert len(events(frames, kind)) == 1
    assert usage(frames) == {
        "inputTokens": 18, "outputTokens": 3, "cacheReadTokens": 12}

    turn = chat.start(conversation)
    begin(run)
    run.say(item("fileChange", **edit)[0])
    wanted = {"network": {"enabled": True}}
    for method, params, exchanges, reply in (
            ("item/commandExecution/requestApproval", {"command": "rm x"},
             {"rm x": "Deny"}, {"decision": "decline"}),
            ("item/fileChange/requestApproval", {"itemId": "fileChange"},
             {"a.c": "Allow"}, {"decision": "accept"}),
            ("item/permissions/requestApproval", {"permissions": wanted},
             {"network": "Allow"}, {"permissions": wanted, "scope": "turn"}),
            ("item/tool/requestUserInput", {"questions": [
                {"id": "a", "question": "Which?"},
                {"id": "b", "question": "Why?"}]},
             {"Which?": "A", "Why?": "So"}, {"answers": {
                 "a": {"answers": ["A"]}, "b": {"answers": ["So"]}}}),
            ("mcpServer/elicitation/request", {"requestedSchema": {
                "properties": {"age": {"type": "integer"}}}},
             {"age": "7"}, {"action": "accept", "content": {"age": 7}})):
        run.say(told(method, **params) | {"id": 0})
        for shown, words in exchanges.items():
            assert shown in answer(chat, turn, words)
        run.hear(id=0, result=reply)
    run.say(told("item/unheard/of") | {"id": 1})
    assert run.hear(id=1)["error"]["code"] == -32601
    chat.cancel(turn)
    serve(run, "turn/interrupt")
    run.say(counted(7), ended("interrupted"))
    frames = chat.finish()
    assert (outcome(frames), usage(frames)["inputTokens"]) == ("cancelled", 0)

    chat.start(conversation, "/compact")
    serve(run, "thread/compact/start")
    run.say(told("turn/started"), *item("contextCompaction"), ended())
    assert events(completed(chat), "context_compacted")


def test_codex_fails_resumes_and_loses_its_thread(server, make_puppet, chat):
    puppet = make_puppet("codex")
    conversation = server.create_conversation(puppet.agent)
    chat.start(conversation)
    greeted(puppet, {"account": None})
    assert "`muster engine login codex`" in failure(chat)

    def logged_in():
        chat.start(conversation)
        return greeted(puppet, {"account": {"type": "chatgpt"}})

    run = logged_in()
    serve(run, "thread/start", THREAD)
    for info, retryable in (
            ("serverOverloaded", True), ("usageLimitExceeded", False),
            ({"responseStreamDisconnected": {"httpStatusCode": None}}, True),
            ({"httpConnectionFailed": {"httpStatusCode": 400}}, False)):
        begin(run)
        run.say(ended("failed", error={
            "message": "Sorry", "codexErrorInfo": info}))
        assert judgement(server, chat) == ("engine codex: Sorry", retryable)
        chat.start(conversation)
    begin(run)
    run.say(ended("failed", error={"codexErrorInfo": "unauthorized"}))
    assert "`muster engine login codex`" in failure(chat)

    run = logged_in()
    refusal = {"code": -32600, "message": "it has a writer"}
    assert serve(run, "thread/resume", error=refusal)["threadId"] == "th"
    assert "it has a writer" in failure(chat)

    serve(logged_in(), "thread/resume",
          error=refusal | {"message": "no rollout found for thread id th"})
    run = greeted(puppet, {"account": {"type": "chatgpt"}})
    serve(run, "thread/start", THREAD)
    begin(run)
    run.say(ended())
    assert "lost its session" in text_of(completed(chat))

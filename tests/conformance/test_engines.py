"""The real coding agents, through Muster, with a mock model and no network."""
import contextlib
import dataclasses
import pathlib
import shutil
import subprocess

import pytest

from support import processes, real_engines
from support.chat import events, outcome, text_of
from support.driving import (
    IMAGE, answer, changed, completed, failure, rows, steer, thoughts)
from support.island import island
from support.real_engines import ENGINES, MockModel, create_agent
from support.script import Gate, Thinking, ToolCall
from support.teams import Team, delegate
from support.wait import until

pytestmark = pytest.mark.long

ROLE = "You are the keeper of the lighthouse."
CLAUDE, CODEX = ENGINES["claude"], ENGINES["codex"]


def only(*names):
    return pytest.mark.parametrize("engine", names, indirect=True)


@pytest.fixture(params=ENGINES)
def engine(request):
    """Once it is fetched, the test has only a network of its own."""
    for needed in ENGINES[request.param], CODEX:
        real_engines.fetch(needed)
    with island():
        yield ENGINES[request.param]


@pytest.fixture
def server(engine, make_server):
    return make_server({"engines.idle_seconds": 2}).start()


@pytest.fixture
def make_mock(engine):
    with contextlib.ExitStack() as stack:
        yield lambda: stack.enter_context(contextlib.closing(MockModel()))


@pytest.fixture
def mock(make_mock):
    return make_mock()


def outsiders(server):
    return [process for process in processes.tree(server.process.pid)
            if not process.name.startswith(("muster", "bwrap"))]


def wait_for_rest(server):
    until(lambda: not outsiders(server), "the idle engine to be shut down")


def assert_kept_from_engine(server, key):
    """It is not in how any process was started, nor in a file of theirs."""
    seen = 0
    for process in outsiders(server):
        place = pathlib.Path(f"/proc/{process.pid}")
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            for name in "environ", "cmdline":
                assert key.encode() not in (place / name).read_bytes()
            seen += 1
        assert not subprocess.run(
            ["grep", "-rslF", key, place / "root/tmp", server.data / "homes"],
            stdout=subprocess.PIPE).stdout
    assert seen


def spent(server, agent, calls):
    def settled():
        total = server.admin.get(
            f"/api/v1/usage?agent={agent['name']}").expect(200)["total"]
        return total["calls"] == calls and total
    return until(settled, "the calls to be counted")


def test_a_turn_an_approval_a_denial_a_stop_and_a_resume(
        engine, server, mock, chat):
    agent = create_agent(
        server, engine, mock, {"ask": True}, systemPrompt=ROLE)
    conversation = server.create_conversation(agent)
    workspace = server.workspace(agent)

    mock.reply("The lamp ", "is lit.")
    chat.start(conversation, "Remember the albatross.")
    frames = completed(chat)
    assert text_of(frames) == "The lamp is lit."
    assert ROLE in mock.heard()
    assert events(frames, "response")[-1]["usage"]["outputTokens"] > 0

    mock.reply(engine.shell("touch allowed && echo made-$((6 * 7))"))
    mock.reply("Made.")
    turn = chat.start(conversation, "Make a file.")
    assert "touch allowed" in answer(chat, turn, "Allow")
    frames = completed(chat)
    assert text_of(frames) == "Made."
    assert not events(frames, "tool_result")[-1].get("isError")
    assert "made-42" in mock.heard()
    assert (workspace / "allowed").exists()

    mock.reply(engine.shell("touch denied"))
    turn = chat.start(conversation, "Make another.")
    assert "touch denied" in answer(chat, turn, "Deny")
    completed(chat)
    assert not (workspace / "denied").exists()

    total = spent(server, agent, len(mock.requests))
    assert (total["inputTokens"], total["estimatedCalls"]) == (
        sum(request.tokens for request in mock.requests), 0)

    mock.hold("Once upon a time, and a very good time it was,\n\n")
    turn = chat.start(conversation, "Tell a long story.")
    chat.until_event("text_delta")
    assert mock.calls[-1].key == mock.key
    assert_kept_from_engine(server, mock.key)
    chat.cancel(turn)
    frames = chat.finish()
    assert outcome(frames) == "cancelled"
    assert not events(frames, "stop_unconfirmed")
    mock.calls[-1].wait_for_hang_up()

    wait_for_rest(server)
    mock.reply("An albatross.")
    chat.start(conversation, "Which bird was it?")
    assert text_of(completed(chat)) == "An albatross."
    assert "Remember the albatross." in mock.heard()
    assert ROLE in mock.heard()


def test_the_plan_tier_runs_commands_unasked_and_changes_nothing(
        engine, server, mock, chat):
    agent = create_agent(server, engine, mock, tier="plan")
    mock.reply(engine.shell("touch x; echo sum-$((6 * 7))"))
    chat.start(server.create_conversation(agent), "Look.")
    [(_, output, _)] = rows(completed(chat))
    assert "Read-only file system" in output and "sum-42" in output
    assert not (server.workspace(agent) / "x").exists()


QUESTIONS = {"questions": [
    {"question": question, "header": "Lamp", "options": [
        {"label": label, "description": "As it says"} for label in "AB"]}
    for question in ("Which oil?", "Which wick?")]}
CALLS = {
    "claude": lambda place: (
        ToolCall("Write", {"file_path": f"{place}/log", "content": "x\n"}),
        ToolCall("TaskCreate", {"subject": "Trim", "description": "The wick"}),
        ToolCall("AskUserQuestion", {"questions": [
            q | {"multiSelect": False} for q in QUESTIONS["questions"]]})),
    "codex": lambda place: (
        CODEX.shell("apply_patch <<'E'\n*** Begin Patch\n*** Add File: log\n"
                    "+x\n*** End Patch\nE"),
        ToolCall("update_plan", {
            "plan": [{"step": "Trim", "status": "pending"}]}),
        ToolCall("request_user_input", {"questions": [
            q | {"id": f"q{i}"}
            for i, q in enumerate(QUESTIONS["questions"])]},
            namespace="message_user"))}


@only("claude", "codex")
def test_work_questions_steers_compaction_and_changes_of_session(
        engine, server, mock, chat):
    agent = create_agent(server, engine, mock, thinking="high")
    conversation = server.create_conversation(agent)
    write, plan, ask = CALLS[engine.name](server.workspace(agent))

    mock.reply(Thinking("Hm."), write)
    mock.reply(engine.shell("git init -q && touch /tmp/x ~/y && echo fine"))
    mock.reply(plan)
    chat.start(conversation, "Work.", images=[IMAGE])
    frames = completed(chat)
    assert thoughts(frames) == "Hm."
    assert changed(frames) == [f"{server.workspace(agent)}/log"]
    assert [(text.strip(), bad) for _, text, bad in rows(frames)[1:]] == [
        ("fine", False), ("[ ] Trim", False)]
    assert "image/png" in mock.heard() and '"effort": "high"' in mock.heard()

    mock.reply(ask)
    turn = chat.start(conversation, "Ask.")
    assert answer(chat, turn, "Whale").startswith("Which oil?")
    assert answer(chat, turn, "Cotton").startswith("Which wick?")
    completed(chat)
    assert "Whale" in mock.heard() and "Cotton" in mock.heard()

    for stopped in False, True:
        gate = mock.hold("Going north.")
        turn = chat.start(conversation, "Sail.")
        chat.until_event("text_delta")
        steer(server, conversation, "Go south.")
        chat.until_event("steered")
        chat.cancel(turn) if stopped else gate.release()
        frames = chat.finish()
        assert outcome(frames) == ("cancelled" if stopped else "completed")
        assert not events(frames, "stop_unconfirmed")
        assert "Go south." in mock.heard()

    chat.start(conversation, "/compact")
    assert events(completed(chat), "context_compacted")

    server.admin.put(
        f"/agents/{agent['id']}", {"systemPrompt": ROLE, "tier": "full"}
    ).expect(200)
    mock.reply(engine.shell("touch free"))
    frames = chat.turn(conversation, "Who are you?")
    assert ROLE in mock.heard() and "lost" not in text_of(frames)
    assert events(frames, "response")[-1]["usage"]["inputTokens"] == sum(
        call.tokens for call in mock.calls[-2:])
    assert (server.workspace(agent) / "free").exists()

    wait_for_rest(server)
    for sessions in server.data.glob(f"homes/*/.{engine.name}"):
        shutil.rmtree(sessions)
    chat.start(conversation, "And now?")
    assert "lost its session" in text_of(completed(chat))

    server.admin.put(f"/agents/{agent['id']}", {"model": "login"}).expect(200)
    chat.start(conversation)
    assert f"`muster engine login {engine.name}`" in failure(chat)


@only("claude")
def test_claude_waits_for_its_sub_agent_and_leaves_its_plan(
        engine, server, mock, chat):
    agent = create_agent(server, engine, mock, tier="plan")
    conversation = server.create_conversation(agent)
    mock.reply(ToolCall("Agent", {"description": "Look", "prompt": "Look."}))
    mock.reply("A reef.")
    mock.reply("We go round it.", ToolCall("ExitPlanMode", {}))
    turn = chat.start(conversation, "Plan.")
    frames = chat.until_event("tool_result")
    assert "A reef." in rows(frames)[0][1]
    assert [e["phase"] for e in events(frames, "activity")] == ["start", "end"]
    assert "ExitPlanMode" in answer(chat, turn, "Allow")
    completed(chat)
    assert "read-only until" in mock.heard()

    mock.reply(engine.shell("touch sailed"))
    chat.start(conversation, "Go.")
    completed(chat)
    assert (server.workspace(agent) / "sailed").exists()


def over_mcp(engine, call):
    if engine is CODEX:
        return dataclasses.replace(call, namespace="mcp__muster_lead")
    return dataclasses.replace(call, name=f"mcp__muster_lead__{call.name}")


@only("claude", "codex")
def test_a_lead_has_codex_fix_a_bug_and_a_native_agent_review_it(
        engine, server, mock, make_mock):
    fixing, reviewing = make_mock(), make_mock()
    lead = create_agent(server, engine, mock)
    fixer = create_agent(server, CODEX, fixing)
    reviewer = server.create_agent(server.add_provider(reviewing))
    team = Team(
        server, mock, lead, fixer, members=[fixer["id"], reviewer["id"]],
        assign={"bug-fix": {"normal": {"profile": fixer["id"]}},
                "review": {"normal": {"profile": reviewer["id"]}}})

    mock.reply(engine.shell(
        "git init -q && echo 'echo $(($1 - $2))' > add && git add add && "
        "git commit -qm 'Add numbers'"))
    mock.reply(over_mcp(engine, delegate("add subtracts; mend it.")))
    mock.reply("Codex has it.")
    mock.reply(over_mcp(engine, delegate("Review the fix.", type="review")))
    mock.reply("It is in review.")
    mock.reply("Fixed and reviewed.")
    fixing.reply(
        CODEX.shell("sed -i 's/ - / + /' add && git commit -qam Mend"))
    fixed = fixing.hold("The sign ", then=["was wrong."])
    reviewed = Gate()
    reviewing.reply(reviewed, ToolCall("bash", {"command": "sh add 40 2"}))
    reviewing.reply("It adds.")

    team.start()
    assert rows(completed(team.chat))[-1][0] == "muster_delegate"
    for gate in fixed, reviewed:
        gate.wait()
        server.kill_child("journald")
        gate.release()
    until(lambda: not mock.script, "the lead's last word")

    first, second = team.reports()
    assert "The sign was wrong." in first and "It adds." in second
    assert [mock.heard().count(words) for words in (
        "The sign was wrong.", "It adds.")] == [1, 1]
    assert [d["status"] for d in team.board().values()] == ["done", "done"]
    assert "add subtracts; mend it." in fixing.heard()
    assert len(fixing.calls) == 2
    assert reviewing.calls[-1].text("tool_result").strip() == "42"
    assert subprocess.check_output(
        ["git", "-c", "safe.directory=*", "log", "--format=%s"], text=True,
        cwd=server.workspace(lead)).splitlines() == ["Mend", "Add numbers"]

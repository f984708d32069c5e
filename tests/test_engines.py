"""Turns that an outside engine runs, whatever its protocol."""
import json

import pytest

from support import processes
from support.chat import events, outcome, sequences, text_of
from support.engines import delta, end
from support.wait import until

pytestmark = pytest.mark.shared

CARD = {"type": "request/opened", "id": "7", "kind": "permission",
        "tool": "shell", "reason": "It deletes.", "detail": {"command": "rm"}}
IMPATIENT = {f"engines.{name}_seconds": 1
             for name in ("suspect", "stop", "idle")}


@pytest.fixture
def puppet(make_puppet):
    return make_puppet()


@pytest.fixture
def agent(puppet):
    return puppet.agent


def begin(puppet, chat, conversation, text="Hello"):
    turn = chat.start(conversation, text)
    run = puppet.opened()
    run.hear(type="turn", text=text)
    return turn, run


def engines(server):
    return {p for p in processes.tree(server.process.pid)
            if p.name in ("python3", "sleep")}


def post(server, conversation, text, when="steer"):
    return server.admin.post(
        f"/api/v1/conversations/{conversation['id']}/messages",
        {"text": text, "whenBusy": when}).expect(200)


def test_an_engines_output_becomes_ordinary_events(
        server, puppet, chat, conversation):
    _, run = begin(puppet, chat, conversation)
    assert run.spec["instructions"] == "Be brief."
    assert run.cwd == str(server.workspace(puppet.agent))
    run.say(
        {"type": "thinking", "text": "Hm."}, delta("Let me "),
        {"type": "text", "text": "Let me look."},
        {"type": "tool", "phase": "start", "callId": "a", "name": "shell",
         "input": {"command": "ls"}},
        {"type": "tool", "phase": "end", "callId": "a", "output": "x.c"},
        {"type": "plan", "steps": [{"text": "Read", "status": "completed"}]},
        {"type": "lifecycle", "kind": "compaction", "phase": "end"},
        {"type": "unheard of"}, delta("Done."),
        {"type": "changes", "files": [{"path": "x.c", "edits": []}]},
        end(usage={"inputTokens": 5, "outputTokens": 2}))
    frames = chat.finish()
    assert outcome(frames) == "completed"
    assert text_of(frames) == "Let me look.Done."
    assert events(frames, "thinking_delta")[0]["text"] == "Hm."
    assert [(e["name"], e["content"]) for e in events(frames, "tool_result")
            ] == [("shell", "x.c"), ("task", "[x] Read")]
    assert events(frames, "context_compacted")
    assert events(frames, "file_changed")[0]["files"] == ["x.c"]
    assert events(frames, "response")[-1]["usage"] == {
        "inputTokens": 5, "outputTokens": 2}

    chat.start(conversation, "Again")
    run.hear(type="turn", text="Again")
    run.say(end(text="Yes."))
    assert text_of(chat.finish()) == "Yes."


def test_a_long_integer_or_a_stray_byte_loses_no_line(
        puppet, chat, conversation):
    _, run = begin(puppet, chat, conversation)
    text = f'"{2 ** 64}\\'
    run.say(delta(text), CARD | {"detail": {"id": 2 ** 64, "n": -5}})
    frames = chat.until_event("question")
    run.print('{"type": "delta", "text": "\udcff"}\n')
    run.say(end())
    assert text_of(frames + chat.finish()) == text + "\ufffd"


def test_a_secret_is_redacted_however_it_is_streamed(
        server, make_puppet, chat):
    secret = "correct-horse-battery-staple"
    server.set_credential("streamed", secret)
    puppet = make_puppet(secrets=["SECRET=streamed"])
    _, run = begin(puppet, chat, server.create_conversation(puppet.agent))
    call = {"type": "tool", "callId": "a"}
    run.say(*({"type": "thinking", "text": c} for c in secret + " co"),
            *map(delta, secret), call | {"phase": "start"},
            *(call | {"phase": "update", "outputDelta": c} for c in secret),
            end())
    frames, stars = chat.finish(), "*" * len(secret)
    assert text_of(frames) == stars
    assert "".join(
        e["text"] for e in events(frames, "thinking_delta")) == stars + " co"
    assert "".join(json.loads(e["partial_json"])
                   for e in events(frames, "tool_use_delta")) == stars


def test_requests_become_cards_for_the_user(
        server, puppet, chat, conversation):
    turn, run = begin(puppet, chat, conversation)
    for card, answer, heard in (
            (CARD, "Allow", "allow"), (CARD, "Deny", "deny"),
            (CARD | {"kind": "question", "options": ["A"]}, "B", "answer")):
        run.say(card)
        [question] = events(chat.until_event("question"), "question")
        assert "It deletes." in question["question"]
        chat.send({"type": "answer", "id": turn, "answer": answer,
                   "questionId": question["id"]})
        response = run.hear(type="respond", id="7")["answer"]
        assert response["decision"] == heard
    assert response["value"] == "B"

    run.say(CARD, {"type": "request/closed", "id": "7"}, delta("On."))
    chat.until_event("text_delta")
    assert json.loads(server.cli("approval", "list", "--json").stdout) == []
    run.say(end())
    assert outcome(chat.finish()) == "completed"


def test_a_steer_joins_the_turn_and_a_refused_one_queues(
        server, puppet, chat, conversation):
    _, run = begin(puppet, chat, conversation)
    for text, verdict in ("Left", "steered"), ("Right", "refused"):
        post(server, conversation, text)
        steer = run.hear(type="steer", text=text)
        run.say({"type": "steer", "id": steer["id"], "outcome": verdict})
    run.say(end())
    assert [e["text"] for e in events(chat.finish(), "steered")] == ["Left"]
    run.hear(type="turn", text="Right")
    run.say(end())


def test_a_confirmed_stop_keeps_the_engine(puppet, chat, conversation):
    turn, run = begin(puppet, chat, conversation)
    chat.cancel(turn)
    run.hear(type="interrupt")
    run.say(delta("Stopping."), end("interrupted"))
    frames = chat.finish()
    assert (outcome(frames), text_of(frames)) == ("cancelled", "Stopping.")
    chat.start(conversation, "Go on")
    run.hear(type="turn", text="Go on")
    run.say(end())
    assert outcome(chat.finish()) == "completed"


@pytest.mark.own_server(IMPATIENT)
def test_an_engine_is_suspected_killed_rested_and_resumed(
        server, puppet, chat, conversation):
    turn, run = begin(puppet, chat, conversation)
    run.shell("sleep 1000 >/dev/null 2>&1 &")
    run.say(delta("Working"))
    chat.until_event("engine_silent")
    chat.cancel(turn)
    frames = chat.finish()
    assert outcome(frames) == "cancelled"
    assert events(frames, "stop_unconfirmed")
    until(lambda: not engines(server), "the engine's processes to go")

    for _ in range(2):
        _, run = begin(puppet, chat, conversation, "More")
        assert run.spec["session"] == "one"
        run.say(end())
        assert outcome(chat.finish()) == "completed"
        run.wait_for_end()


@pytest.mark.own_server({"engines.start_seconds": 2, "engines.output_mib": 1,
                         "engines.silence_seconds": 1})
def test_a_faulty_engine_fails_its_turn_and_leaves_no_process(
        server, puppet, chat, conversation):
    def fails(reason):
        assert reason in chat.finish()[-1]["error"]
        until(lambda: not engines(server), "the engine's processes to go")

    _, run = begin(puppet, chat, conversation)
    run.shell("sleep 1000 >/dev/null 2>&1 &")
    run.print("Please log in\n", "stderr")
    run.exit(3)
    fails("status 3, after saying: Please log in")

    chat.start(conversation)
    puppet.opened().print("\udcff garbage\n" * 500)
    fails("prints what is not its protocol")

    chat.start(conversation)
    puppet.started().print("Press Enter to log in", "stderr")
    fails("it was not ready in 2 seconds (engines.start_seconds), "
          "after saying: Press Enter to log in")

    _, run = begin(puppet, chat, server.create_conversation(puppet.agent))
    run.say(*[delta("x" * 65536)] * 16)
    fails("over 1 MiB in one turn")

    chat.start(conversation)
    puppet.opened()
    fails("said nothing for 1 second")

    server.admin.put(f"/agents/{puppet.agent['id']}", {
        "engineOptions": {"command": ["/no/such"]}}).expect(200)
    chat.start(conversation)
    fails("/no/such")


@pytest.mark.own_server
def test_no_death_disturbs_the_engine_or_repeats_an_event(
        server, puppet, chat, conversation):
    def restart():
        assert server.cli(
            "agent", "restart", puppet.agent["id"]).returncode == 0

    turn, run = begin(puppet, chat, conversation)
    frames, said = [], ""
    for fault in (lambda: server.kill_child("agentd"), restart,
                  lambda: server.kill_child("journald")) * 2:
        words = [f"{len(said) + i} " for i in range(200)]
        said += "".join(words)
        run.say(*map(delta, words[:100]))
        fault()
        run.say(*map(delta, words[100:]))
        while text_of(frames) != said:
            frames += chat.until_event("text_delta")
            assert said.startswith(text_of(frames))

    run.say(CARD)
    frames += chat.until_event("question")
    server.kill_child("agentd")
    chat.send({"type": "answer", "id": turn, "answer": "Allow",
               "questionId": frames[-1]["event"]["id"]})
    run.hear(type="respond")
    run.say(end())
    frames += chat.finish()
    assert (outcome(frames), text_of(frames)) == ("completed", said)
    assert sequences(frames) == list(range(1, len(frames) + 1))
    assert len(events(frames, "question")) == 1


def test_the_plan_tier_holds_whatever_the_engine_does(
        server, make_puppet, chat):
    puppet = make_puppet(tier="plan")
    _, run = begin(puppet, chat, server.create_conversation(puppet.agent))
    status, output = run.shell("touch x")
    assert status != 0 and "Read-only" in output
    run.say(end())
    assert outcome(chat.finish()) == "completed"

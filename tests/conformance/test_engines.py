"""The real coding agents, through Muster, with a mock model and no network."""
import contextlib

import pytest

from support import processes, real_engines
from support.chat import events, outcome, text_of
from support.island import island
from support.real_engines import ENGINES, MockModel
from support.wait import until

pytestmark = pytest.mark.long

ROLE = "You are the keeper of the lighthouse."


@pytest.fixture(params=ENGINES)
def engine(request):
    ENGINES[request.param].install()
    with island():
        yield ENGINES[request.param]


@pytest.fixture
def server(engine, make_server):
    return make_server({"engines.idle_seconds": 2}).start()


@pytest.fixture
def mock(engine):
    with contextlib.closing(MockModel()) as model:
        yield model


def outsiders(server):
    return [process for process in processes.tree(server.process.pid)
            if not process.name.startswith(("muster", "bwrap"))]


def answer(chat, turn, words):
    """Answers the next card, and gives its text."""
    card = chat.until_event("question")[-1]["event"]
    chat.send({"type": "answer", "id": turn, "answer": words,
               "questionId": card["id"]})
    return card["question"]


def test_a_turn_an_approval_a_denial_a_stop_and_a_resume(
        engine, server, mock, chat):
    agent = real_engines.create_agent(
        server, engine, mock, engine.ASKING, systemPrompt=ROLE)
    conversation = server.create_conversation(agent)
    workspace = server.workspace(agent)

    mock.reply("The lamp ", "is lit.")
    frames = chat.turn(conversation, "Remember the albatross.")
    assert outcome(frames) == "completed"
    assert text_of(frames) == "The lamp is lit."
    assert ROLE in mock.heard()
    assert events(frames, "response")[-1]["usage"]["outputTokens"] > 0

    mock.reply(engine.shell("touch allowed && echo made-$((6 * 7))"))
    mock.reply("Made.")
    turn = chat.start(conversation, "Make a file.")
    assert "touch allowed" in answer(chat, turn, "Allow")
    frames = chat.finish()
    assert (outcome(frames), text_of(frames)) == ("completed", "Made.")
    assert not events(frames, "tool_result")[-1].get("isError")
    assert "made-42" in mock.heard()
    assert (workspace / "allowed").exists()

    mock.reply(engine.shell("touch denied"))
    turn = chat.start(conversation, "Make another.")
    assert "touch denied" in answer(chat, turn, "Deny")
    assert outcome(chat.finish()) == "completed"
    assert not (workspace / "denied").exists()

    mock.hold("Once upon a time, and a very good time it was,\n\n")
    turn = chat.start(conversation, "Tell a long story.")
    chat.until_event("text_delta")
    chat.cancel(turn)
    frames = chat.finish()
    assert outcome(frames) == "cancelled"
    assert not events(frames, "stop_unconfirmed")
    mock.calls[-1].wait_for_hang_up()

    until(lambda: not outsiders(server), "the idle engine to be shut down")
    mock.reply("An albatross.")
    frames = chat.turn(conversation, "Which bird was it?")
    assert (outcome(frames), text_of(frames)) == ("completed", "An albatross.")
    assert "Remember the albatross." in mock.heard()
    assert ROLE in mock.heard()

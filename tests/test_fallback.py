"""An agent's other models, when its own fails."""
import pytest

from support.chat import events, outcome, text_of
from support.provider import FakeProvider
from support.script import Cut, Status, Thinking, ToolCall

pytestmark = pytest.mark.shared

AT_ONCE = {"retry-after": "0"}


@pytest.fixture
def second():
    fake = FakeProvider()
    yield fake
    fake.close()


@pytest.fixture
def agent(server, model, second):
    return server.create_agent(model, fallbackModels=[
        "absent/model", server.add_provider(second, "openai-chat")])


def test_retries_come_first_and_the_turn_stays_with_the_fallback(
        provider, second, conversation, chat):
    provider.reply(Thinking("hm"), ToolCall("ls", {}))
    provider.reply("Half a", Cut())
    provider.otherwise = [Status(529, "Overloaded", AT_ONCE)]
    second.reply(ToolCall("ls", {}))
    second.reply("Done")
    frames = chat.turn(conversation)
    assert outcome(frames) == "completed"
    *retries, first, last = events(frames, "agent_retry")
    assert len(provider.requests) == len(retries) + 2
    assert "Overloaded" in first["reason"]
    assert first["reason"].endswith("falling back to absent/model")
    assert 'unknown provider "absent"' in last["reason"]
    assert events(frames, "response")[-1]["content"] == "Done"
    assert len(second.requests[-1].parts("tool_result")) == 2

    provider.reply("Back")
    assert text_of(chat.turn(conversation)) == "Back"


def test_the_error_gives_every_model_s_reason(
        provider, second, conversation, chat):
    provider.reply(Status(401, "key revoked"))
    second.reply(Status(404, "model retired"))
    error = chat.turn(conversation)[-1]["error"]
    assert error.index("key revoked") < error.index("model retired")


def test_the_command_line_sets_and_clears_them(server, agent):
    def edit(models):
        return server.cli("agent", "edit", agent["id"], "--json",
                          "--fallback-models", models).stdout

    assert '"c/d"' in edit("a/b, c/d")
    assert '"c/d"' not in edit("")

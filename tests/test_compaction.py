"""Conversations that outgrow their model."""
import base64
import itertools
import re

import pytest

from support.chat import events, outcome, text_of
from support.provider import APIS
from support.script import Gate, Status, Stop, Thinking, ToolCall

pytestmark = pytest.mark.shared

FILLER = "lorem ipsum " * 250


def is_summary(request):
    return request.text("system").startswith("You summarize")


def facts(request):
    text = request.text("user", "assistant", "tool_result")
    return sorted(set(re.findall(r"fact-\d+", text)))


@pytest.fixture(autouse=True)
def faithful(provider):
    """A model whose summaries keep every fact that it is shown."""
    provider.otherwise = lambda request: (
        [" ".join(["Known:", *facts(request)])] if is_summary(request)
        else [Thinking("hm"), "ok"])


def tell(chat, conversation, numbers):
    frames = []
    for number in numbers:
        frames += chat.turn(conversation, f"fact-{number:02} {FILLER}")
        assert outcome(frames) == "completed", frames[-1]
    return frames


def all_facts(count):
    return [f"fact-{number:02}" for number in range(count)]


def make_agent(server, model, **config):
    """With one tool, as all of them would fill these small windows."""
    return server.create_agent(model, tools=["bash"], **config)


@pytest.fixture
def agent(server, model):
    return make_agent(server, model)


@pytest.fixture
def small(server, model):
    """A conversation of an agent that knows its window."""
    return server.create_conversation(
        make_agent(server, model, contextTokens=8000))


@pytest.mark.parametrize("api", APIS)
def test_a_known_window_is_never_overrun(server, provider, small, chat):
    provider.window = 8000
    frames = tell(chat, small, range(30))
    assert provider.overflows == []
    compactions = events(frames, "context_compacted")
    assert 2 <= len(compactions) <= 10
    assert not any(event["overflow"] for event in compactions)
    assert facts(provider.requests[-1]) == all_facts(30)
    assert provider.requests[-1].tools
    assert text_of(frames) == "ok" * 30
    assert "fact-00 lorem" in server.cli("conversation", "show",
                                         small["id"]).stdout


@pytest.mark.parametrize("api", APIS)
def test_a_conversation_of_many_windows_goes_on(provider, conversation, chat):
    tell(chat, conversation, range(60))
    provider.window = 5000
    frames = tell(chat, conversation, [60])
    assert events(frames, "context_compacted")[0]["overflow"]
    assert facts(provider.requests[-1]) == all_facts(61)
    assert provider.requests[-1].parts("user")[-1].endswith(
        f"fact-60 {FILLER}")


def test_each_new_provider_can_have_a_smaller_window(
        server, provider, agent, conversation, chat):
    numbers = itertools.count()
    windows = [10**6, 15000, 9000, 6000, 4000]
    for api, window in zip([*APIS, APIS[0]], windows):
        server.admin.put(f"/agents/{agent['id']}", {
            "model": server.add_provider(provider, api), "thinking": "low",
        }).expect(200)
        provider.window = window
        tell(chat, conversation, itertools.islice(numbers, 15))
    assert {request.api for request in provider.overflows} == set(APIS)
    assert facts(provider.requests[-1]) == all_facts(75)


@pytest.mark.parametrize("api", APIS)
def test_an_overflow_costs_no_new_image(provider, conversation, chat):
    image = {"mediaType": "image/png", "data": base64.b64encode(b"x").decode()}
    chat.turn(conversation, "", images=[image])
    tell(chat, conversation, range(10))
    provider.window = 5000
    frames = chat.turn(conversation, "Look", images=[image])
    assert events(frames, "context_compacted")
    assert provider.requests[-1].parts("image") == [image]
    assert any("sends images" in request.text("user")
               for request in filter(is_summary, provider.requests))


def test_a_model_that_writes_little_still_summarizes(
        server, provider, model, chat):
    conversation = server.create_conversation(
        make_agent(server, model, maxTokens=4096))
    tell(chat, conversation, range(2))
    faithful = provider.otherwise
    provider.otherwise = lambda request: (
        faithful(request) if request.body["max_tokens"] <= 4096
        else [Status(400, "max_tokens: 16000 > 4096, which is the maximum")])
    assert events(chat.turn(conversation, "/compact"), "context_compacted")


@pytest.mark.parametrize("known", [{}, {"contextTokens": 8000}],
                         ids=["overflowing", "known window"])
@pytest.mark.parametrize("api, name", [
    *((api, "model-one") for api in APIS), ("anthropic", "claude-fable-5-1")])
def test_one_long_turn_is_compacted_between_its_tools(
        server, provider, chat, api, name, known):
    provider.models = [name]
    conversation = server.create_conversation(make_agent(
        server, server.add_provider(provider, api), thinking="high", **known))
    calls = iter(range(20))
    summarize = provider.otherwise

    def work(request):
        if is_summary(request) or (number := next(calls, None)) is None:
            return summarize(request)
        return [Thinking("hm"), ToolCall("bash", {
            "command": f"echo fact-{number:02} >> log; echo fact-{number:02}"
                       "; seq 1000"})]

    provider.otherwise, provider.window = work, 8000
    frames = chat.turn(conversation)
    assert outcome(frames) == "completed"
    assert events(frames, "agent_retry") == []
    assert len(events(frames, "context_compacted")) >= 2
    assert facts(provider.requests[-1]) == all_facts(20)
    results = events(frames, "tool_result")
    assert len({event["id"] for event in results}) == 20
    provider.reply(ToolCall("bash", {"command": "cat log"}))
    [log] = events(chat.turn(conversation), "tool_result")
    assert log["content"].split() == all_facts(20)


@pytest.mark.own_server
def test_on_request(server, provider, conversation, chat):
    assert "nothing to compact" in text_of(chat.turn(conversation, "/compact"))
    assert provider.requests == []
    tell(chat, conversation, range(3))
    result = server.cli("conversation", "compact", conversation["id"], "names")
    assert result.returncode == 0, result.stderr
    assert "names" in provider.requests[-1].text("user")
    server.restart()
    server.chat().turn(conversation, "/compacted")
    shown = provider.requests[-1].text("user", "assistant")
    assert facts(provider.requests[-1]) == all_facts(3)
    assert "lorem" not in shown
    assert re.findall("/compact.*", shown) == ["/compacted"]


FAILURES = pytest.mark.parametrize("failure", [
    [Status(400)], [" "], ["Known:", Stop("max_tokens")]],
    ids=["refused", "empty", "unfinished"])


def fail_summaries(provider, failure):
    provider.otherwise = lambda request: (
        failure if is_summary(request) else ["ok"])


@FAILURES
def test_a_failed_summary_loses_nothing(provider, conversation, chat, failure):
    tell(chat, conversation, range(10))
    faithful = provider.otherwise
    fail_summaries(provider, failure)
    assert "nothing was lost" in chat.turn(
        conversation, "/compact")[-1]["error"]
    provider.window = 5000
    assert "nothing was lost" in chat.turn(conversation)[-1]["error"]
    provider.otherwise = faithful
    tell(chat, conversation, [10])
    assert facts(provider.requests[-1]) == all_facts(11)


@FAILURES
def test_a_turn_that_still_fits_goes_on_without_its_summary(
        provider, small, chat, failure):
    provider.window = 100000
    fail_summaries(provider, failure)
    assert events(tell(chat, small, range(10)), "context_compacted") == []
    assert any(map(is_summary, provider.requests))
    assert provider.requests[-1].text("user").count(FILLER) == 10


def test_a_message_over_the_window_fails_only_its_own_turn(
        provider, conversation, chat):
    provider.window = 5000
    tell(chat, conversation, [0])
    frames = chat.turn(conversation, f"fact-01 {FILLER * 50} fact-02")
    assert re.search("too long.*send less", frames[-1]["error"])
    tell(chat, conversation, [3])
    assert facts(provider.requests[-1]) == all_facts(4)


@pytest.mark.own_server
def test_a_crash_during_a_summary_loses_nothing(
        server, provider, conversation, chat):
    tell(chat, conversation, range(3))
    provider.reply("Kno", gate := Gate())
    chat.start(conversation, "/compact")
    gate.wait()
    server.kill_child("agentd", replaced=False)
    frames = chat.finish()
    assert len(events(frames, "context_compacted")) == 1
    assert "Kno" not in text_of(frames)
    chat.turn(conversation)
    assert facts(provider.requests[-1]) == all_facts(3)

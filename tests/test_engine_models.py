"""An engine calls its provider without the key, and the calls are counted."""
import json
import shlex

import pytest

from support.chat import outcome
from support.engines import end
from support.provider import APIS
from support.rules import INPUT_TOKENS, OUTPUT_TOKENS
from support.script import Raw
from support.wait import until

pytestmark = pytest.mark.shared

ASKED = [{"role": "user", "content": "Hello"}]
CALLS = {
    "anthropic": ("/v1/messages", {"messages": ASKED, "max_tokens": 100}),
    "openai-chat": ("/chat/completions", {
        "messages": ASKED, "stream_options": {"include_usage": True}}),
    "openai-responses": ("/responses", {"input": ASKED, "store": False}),
    "gemini": ("/v1beta/models/model-one:streamGenerateContent?alt=sse", {
        "contents": [{"role": "user", "parts": [{"text": "Hello"}]}]}),
}


class Engine:
    """A scripted engine in mid-turn."""

    def __init__(self, server, puppet, chat):
        self.server, self.agent, self.chat = server, puppet.agent, chat
        chat.start(server.create_conversation(puppet.agent))
        self.run = puppet.opened()
        self.run.hear(type="turn")
        self.provider = self.run.spec["provider"]

    def command(self, path=None, body=None, **members):
        api = self.provider["api"]
        usual_path, usual = CALLS[api]
        if api != "gemini":
            usual = usual | {"model": "model-one", "stream": True}
        return shlex.join([
            "curl", "-sN", "--noproxy", "*", "-w", "\n%{http_code}",
            "-H", f"x-api-key: {self.provider['key']}",
            "-H", "anthropic-version: 2023-06-01",
            "--json", body or json.dumps(usual | members),
            self.provider["baseUrl"] + (path or usual_path)])

    def call(self, *arguments, **members):
        output = self.run.shell(self.command(*arguments, **members))[1]
        text, _, status = output.rpartition("\n")
        return int(status), text

    def finish(self):
        self.run.say(end())
        assert outcome(self.chat.finish()) == "completed"

    def spent(self, calls):
        def settled():
            total = self.server.admin.get(
                f"/api/v1/usage?agent={self.agent['name']}"
            ).expect(200)["total"]
            return total["calls"] == calls and total
        return until(settled, "the calls to be counted")


@pytest.fixture
def engine(server, make_puppet, model, chat):
    return Engine(server, make_puppet(model=model), chat)


@pytest.mark.parametrize("api", APIS)
def test_the_key_is_added_and_the_reply_is_counted(engine, provider, api):
    assert engine.provider["api"] == api
    assert engine.run.spec["model"] == "model-one"
    assert provider.key not in json.dumps(engine.run.spec)
    provider.reply("Good day")
    status, text = engine.call()
    assert status == 200 and "Good day" in text
    assert provider.requests[0].key == provider.key
    total = engine.spent(1)
    assert (total["inputTokens"], total["outputTokens"],
            total["estimatedCalls"]) == (INPUT_TOKENS, OUTPUT_TOKENS, 0)
    engine.finish()


def test_only_listed_paths_and_countable_calls_pass(engine, provider):
    assert engine.call("/v1/files")[0] == 404
    for body in ("[]", '{"model":"a","model":"b"}', '{"background":true}'):
        status, text = engine.call(body=body)
        assert status == 400
        assert "model call" in json.loads(text)["error"]["message"]
    engine.finish()
    assert engine.call() == (
        403, "muster: a model is called only during a turn\n")
    assert not provider.requests


def test_a_cut_reply_is_estimated_and_a_cap_refuses_the_next(
        server, engine, provider):
    provider.reply(Raw("".join(f"data: {json.dumps(event)}\n\n" for event in (
        {"message": {"usage": {"input_tokens": 3, "output_tokens": 1,
                               "cache_read_input_tokens": 40}}},
        {"delta": {"text": "x" * 400}})).encode()))
    engine.call()
    total = engine.spent(1)
    assert [total[name] for name in (
        "inputTokens", "cacheReadTokens", "outputTokens", "estimatedCalls")
    ] == [3, 40, 100, 1]

    server.admin.put(
        f"/agents/{engine.agent['id']}", {"dailyTokens": 200}).expect(200)
    status, text = engine.call()
    assert status == 402
    assert "daily cap of 200 tokens" in json.loads(text)["error"]["message"]
    assert len(provider.requests) == 1
    engine.finish()


def test_a_call_that_outlasts_its_turn_is_counted_in_full(engine, provider):
    gate = provider.hold("Good", then=[" day"])
    engine.run.shell(f"{engine.command()} >/dev/null 2>&1 &")
    until(lambda: provider.requests, "the call")
    engine.finish()
    gate.release()
    total = engine.spent(1)
    assert (total["outputTokens"], total["estimatedCalls"]) == (
        OUTPUT_TOKENS, 0)


def test_an_option_chooses_no_provider(
        server, make_puppet, model, provider, chat):
    wish = {"provider": model.partition("/")[0], "model": model}
    puppet = make_puppet(model="login", options=wish)
    chat.start(server.create_conversation(puppet.agent))
    run = puppet.opened()
    run.hear(type="turn")
    assert "provider" not in run.spec
    assert "only for an engine whose model is PROVIDER/MODEL" in run.shell(
        "curl -s --json {} http://model.muster.internal/v1/messages")[1]
    run.say(end())
    assert outcome(chat.finish()) == "completed" and not provider.requests


def test_a_provider_that_the_engine_cannot_use_fails_the_turn(
        server, make_puppet, model, chat):
    for engine, name, reason in (
            ("codex", model, "engine codex does not speak anthropic"),
            ("plain", "none/none", 'unknown provider "none"')):
        agent = make_puppet(engine, name).agent
        frames = chat.turn(server.create_conversation(agent))
        assert reason in frames[-1]["error"]

"""Tokens, cost and the daily caps on both."""
import base64
import json
import random
import signal
import socket
import sqlite3
from contextlib import closing

import pytest

from support.chat import events, outcome
from support.provider import APIS
from support.script import Cut, Raw, Status, ToolCall
from support.server import ROOT
from support.wait import until

pytestmark = pytest.mark.shared

SETTINGS = {"providers.retries": 0}
own_server = pytest.mark.own_server(SETTINGS)


def usage(server, query=""):
    return server.admin.get(f"/api/v1/usage?{query}").expect(200)


def spent(server, agent):
    """The agent's total, once its budget holds that and nothing more."""
    report = usage(server, f"agent={agent['name']}")
    total, today = report["total"], report["today"]["agent"]
    assert today["tokens"] == sum(
        count for name, count in total.items() if name.endswith("Tokens"))
    assert today["knownCost"] == total["knownCost"]
    return total


def muster(server, *words):
    result = server.cli(*words)
    assert result.returncode == 0, result.stderr
    return result.stdout


def reload(server, expected="settings reloaded"):
    before = server.log.count(expected)
    server.process.send_signal(signal.SIGHUP)
    until(lambda: server.log.count(expected) > before, expected)


def set_prices(server, text, expected="settings reloaded"):
    server.config.with_name("prices.conf").write_bytes(text.encode())
    reload(server, expected)


def reply_with(**counts):
    """An Anthropic reply that reports this usage."""
    stream = [
        {"type": "message_start", "message": {"usage": counts}},
        {"type": "content_block_start", "index": 0,
         "content_block": {"type": "text", "text": "x" * 400}},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}},
        {"type": "message_stop"}]
    return Raw("".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n"
                       for event in stream).encode())


@pytest.fixture
def make_agent(server, provider, model):
    def make(name="model-one", **config):
        provider.models.append(name)
        return server.create_agent(
            f"{model.split('/')[0]}/{name}", tools=[], **config)
    return make


def talk(server, agent, **fields):
    return server.chat().turn(server.create_conversation(agent), **fields)


def refusal(server, agent):
    last = talk(server, agent)[-1]
    assert last["type"] == "error"
    return last["error"]


@pytest.mark.parametrize("api", APIS)
def test_calls_add_up_by_turn_conversation_agent_model_and_day(
        server, provider, model, agent, conversation, chat):
    provider.reply(ToolCall("ls", {}))
    first = chat.turn(conversation)[0]["id"]
    second = chat.turn(conversation)[0]["id"]
    other = talk(server, agent)[0]

    def calls(by, key):
        rows = usage(server, f"agent={agent['name']}&by={by}")["rows"]
        for row in rows:
            assert row["inputTokens"] == 11 * row["calls"]
            assert row["outputTokens"] == 7 * row["calls"]
        return [(row[key], row["calls"]) for row in rows]

    assert calls("turn", "turnId") == [
        (other["id"], 1), (second, 1), (first, 2)]
    assert calls("conversation", "conversationId") == [
        (other["conversationId"], 1), (conversation["id"], 3)]
    assert calls("agent", "agent") == [(agent["name"], 4)]
    assert calls("model", "model") == [(model, 4)]
    assert calls("day", "day") == [(usage(server)["today"]["day"], 4)]
    assert calls("day-agent", "agent") == calls("agent", "agent")
    assert calls("day-model", "model") == calls("model", "model")
    assert calls("day-agent", "day") == calls("day-model", "day") == calls(
        "day", "day")
    assert spent(server, agent)["estimatedCalls"] == 0
    assert usage(server, "until=2020-01-01")["rows"] == []


@pytest.mark.parametrize("name, cost", [
    ("claude-opus-4-5", "0.0405"),
    ("claude-opus-4-5-20251101", "0.0405"),
    ("anthropic/claude-opus-4.5", "0.0405"),
    ("gpt-4o-2024-08-06", "0.02825"),
    ("gpt-4o-2024-05-13", "0.083"),
    ("claude-opus-4-5-turbo", None),
])
def test_the_shipped_prices_cover_the_cache_and_snapshots(
        server, provider, make_agent, name, cost):
    agent = make_agent(name)
    provider.reply(reply_with(
        input_tokens=1000, output_tokens=200, cache_read_input_tokens=11000,
        cache_creation_input_tokens=4000))
    talk(server, agent)
    assert spent(server, agent)["cost"] == cost


def test_a_long_prompt_has_its_own_prices(server, provider, make_agent):
    agent = make_agent("gemini-2.5-pro")
    provider.reply(reply_with(input_tokens=200001, output_tokens=1))
    talk(server, agent)
    assert spent(server, agent)["cost"] == "0.5000175"


def test_the_command_never_shows_an_unknown_cost_as_zero(server, make_agent):
    agent = make_agent()
    conversation = talk(server, agent)[0]["conversationId"]
    shown = muster(server, "usage", "--conversation", conversation[:8])
    assert shown.splitlines()[1].split()[-6:] == [
        "1", "11", "7", "0", "0", "unknown"]
    muster(server, "agent", "edit", agent["name"], "--model",
           make_agent("gpt-4o")["config"]["model"])
    talk(server, agent)
    words = "usage", "--agent", agent["name"]
    assert "$0.0001 + unknown" in muster(server, *words)
    report = json.loads(muster(server, "--json", *words, "--limit", "1"))
    assert report["hasMore"] and len(report["rows"]) == 1
    assert report["total"]["cost"] is None
    assert report["total"]["knownCost"] == "0.0000975"


@pytest.mark.parametrize("words, complaint", [
    ("usage --by week", "agent, conversation, turn, model or day"),
    ("usage --since yesterday", "as in 2026"),
    ("usage --agent nobody", "nobody"),
    ("agent create a --model a/b --daily-cost 1,50", "as in 2.50"),
    ("agent create a --model a/b --daily-tokens 1e6", "whole number"),
])
def test_bad_input_is_explained(server, words, complaint):
    result = server.cli(*words.split())
    assert result.returncode != 0 and complaint in result.stderr


@own_server
def test_the_operators_prices_override_add_and_reload(server, make_agent):
    def cost(name):
        agent = make_agent(name)
        talk(server, agent)
        return spent(server, agent)["cost"]

    set_prices(server, "\ufeffmodel-one 1 2 # mine\r\n\r\n gpt-4o\t0.1 0\r\n")
    assert (cost("model-one"), cost("gpt-4o")) == ("0.000025", "0.0000011")
    set_prices(server, "a 1 1\nmodel-one 1,5 2\n", 'prices.conf:2: "1,5"')
    server.kill_child("journald")
    assert cost("model-one") == "0.000025"
    server.config.with_name("prices.conf").unlink()
    reload(server)
    assert (cost("model-one"), cost("gpt-4o")) == (None, "0.0000975")


@pytest.mark.parametrize("line", [
    "m", "m 1", "m - 1", "m -1 1", "m 1 10001", "m 1 0.0000001",
    "m 1 1 1 1 200k", "m 1 1 1 1 1 1", "m 1 1 over", "m 1 1 over 5",
    "# Old Mac\rm 1 1"])
def test_a_bad_price_stops_the_start(make_server, line):
    server = make_server()
    server.config.with_name("prices.conf").write_text(f"# Mine\n{line}\n")
    result = server.run()
    assert result.returncode == 1 and "prices.conf:2: " in result.stderr


def test_the_manuals_example_is_a_price_file(make_server):
    manual = (ROOT / "man/muster-prices.5").read_text()
    example = manual.split(".Sh EXAMPLES\n")[1].split("\n", 1)[1]
    server = make_server()
    server.config.with_name("prices.conf").write_text(example.split(".Ed")[0])
    assert server.start().status()["runningTurns"] == 0


@own_server
def test_a_listed_window_leads_to_summaries_and_they_count(
        server, provider, make_agent, chat):
    set_prices(server, "model-one - - - - 8000\n")
    agent = make_agent()
    conversation = server.create_conversation(agent)
    provider.window = 8000
    frames = [frame for _ in range(12)
              for frame in chat.turn(conversation, "lorem ipsum " * 250)]
    assert events(frames, "context_compacted") and not provider.overflows
    assert spent(server, agent)["calls"] == len(provider.requests) > 12


@own_server
def test_prices_and_spend_outlast_an_upgrade(server, make_agent):
    set_prices(server, "model-one 1 2\n")
    agent = make_agent()
    talk(server, agent)
    server.hang_up()
    muster(server, "upgrade")
    talk(server, agent)
    assert spent(server, agent)["cost"] == "0.00005"


def test_a_token_cap_is_on_by_default(server, agent):
    today = usage(server, f"agent={agent['name']}")["today"]
    assert today["agent"]["tokenCap"] == 2_000_000_000
    assert today["server"]["tokenCap"] == 10_000_000_000


@pytest.mark.parametrize("flag, cap, shown", [
    ("--daily-tokens", "5000", "5000 tokens"),
    ("--daily-cost", "0.0125", "$0.0125")])
def test_a_cap_stops_calls_until_it_is_raised(
        server, provider, make_agent, flag, cap, shown):
    agent = make_agent("gpt-4o", maxTokens=100)
    muster(server, "agent", "edit", agent["name"], flag, cap)
    provider.reply(reply_with(input_tokens=4900, output_tokens=10))
    assert outcome(talk(server, agent)) == "completed"
    error = refusal(server, agent)
    assert f"daily cap of {shown} on agent {agent['name']}" in error
    assert "00:00 UTC" in error and flag in error
    assert len(provider.requests) == spent(server, agent)["calls"] == 1
    for lifted in "none", "default":
        muster(server, "agent", "edit", agent["name"], flag, lifted)
        assert outcome(talk(server, agent)) == "completed"


@own_server
def test_the_servers_cap_covers_every_agent_and_only_today(
        server, provider, make_agent):
    server.settings["spend.server_daily_tokens"] = 50000
    server.write_config()
    reload(server)
    provider.reply(reply_with(input_tokens=49000, output_tokens=10))
    talk(server, make_agent())
    agent = make_agent(dailyTokens="none")
    assert "spend.server_daily_tokens" in refusal(server, agent)
    server.hang_up()
    server.stop()
    [file] = (server.data / "journal").glob("*.db")
    with closing(sqlite3.connect(file)) as database, database:
        database.execute("UPDATE budget SET day = date(day, '-1 day')")
    assert outcome(talk(server.start(), agent)) == "completed"


def test_calls_at_once_cannot_share_one_allowance(
        server, provider, make_agent):
    agent = make_agent(maxTokens=1000, dailyTokens=2500)
    held = [(provider.hold("a"), server.chat()) for _ in range(2)]
    for gate, chat in held:
        chat.start(server.create_conversation(agent))
        gate.wait()
    assert "daily cap" in refusal(server, agent)
    for gate, chat in held:
        gate.release()
        assert outcome(chat.finish()) == "completed"
    assert outcome(talk(server, agent)) == "completed"
    assert spent(server, agent)["calls"] == 3


def test_deleting_gives_nothing_back(server, provider, make_agent):
    agent = make_agent(maxTokens=100, dailyTokens=1000)
    provider.reply(reply_with(input_tokens=950, output_tokens=10))
    conversation = talk(server, agent)[0]["conversationId"]
    muster(server, "conversation", "delete", conversation)
    muster(server, "agent", "delete", agent["name"])
    assert "950" in muster(server, "usage", "--conversation", conversation)
    again = server.admin.post("/agents", agent["config"] | {
        "workspace": ""}).expect(201)
    assert "960 tokens spent" in refusal(server, again)


@pytest.mark.parametrize("steps", [("x" * 400, Cut()), (reply_with(),)],
                         ids=["cut", "no usage"])
def test_a_call_without_a_count_is_estimated(
        server, provider, make_agent, steps):
    agent = make_agent("gpt-4o")
    provider.reply(*steps)
    talk(server, agent, text="word " * 800)
    total = spent(server, agent)
    assert (total["estimatedCalls"], total["outputTokens"]) == (1, 100)
    assert 1000 < total["inputTokens"] < 1200


@pytest.mark.parametrize("status", [400, 429, 500])
def test_a_refused_call_is_free(server, provider, agent, status):
    provider.reply(Status(status))
    refusal(server, agent)
    assert spent(server, agent)["calls"] == 0


@pytest.mark.parametrize("accepts", [False, True])
def test_a_call_without_a_reply_counts_if_it_was_sent(server, chat, accepts):
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        port = listener.getsockname()[1]
        server.admin.post("/api/v1/providers", {
            "name": f"p{port}", "api": "openai-chat", "keyless": True,
            "baseUrl": f"http://127.0.0.1:{port}/v1"}).expect(201)
        agent = server.create_agent(f"p{port}/m", tools=[])
        if accepts:
            listener.listen()
        chat.start(server.create_conversation(agent), "The end")
        if accepts:
            with listener.accept()[0] as connection:
                request = b""
                while b"The end" not in request:
                    request += connection.recv(65536) or pytest.fail("closed")
        assert chat.finish()[-1]["type"] == "error"
    assert spent(server, agent)["calls"] == accepts


def test_a_cancelled_call_counts(server, provider, agent, conversation, chat):
    provider.hold("x" * 400)
    turn = chat.start(conversation)
    chat.until_event("text_delta")
    chat.cancel(turn)
    chat.finish()
    total = spent(server, agent)
    assert (total["estimatedCalls"], total["outputTokens"]) == (1, 100)


@own_server
@pytest.mark.parametrize("role, calls, estimated", [
    ("agentd", 2, 1), ("egressd", 2, 1), ("journald", 1, 0),
    ("supervisor", 1, 1)])
def test_a_death_neither_loses_a_call_nor_leaks_its_reservation(
        server, provider, agent, conversation, chat, role, calls, estimated):
    gate = provider.hold("x" * 400)
    chat.start(conversation)
    chat.until_event("text_delta")
    if role == "supervisor":
        server.kill()
        server.start()
    else:
        server.kill_child(role)
        gate.release()
        assert outcome(chat.finish()) == "completed"
    total = spent(server, agent)
    assert (total["calls"], total["estimatedCalls"]) == (calls, estimated)
    assert total["outputTokens"] == 100 * estimated + 7 * (calls - estimated)


@pytest.mark.parametrize("api", APIS)
def test_an_image_is_not_reserved_as_text(server, make_agent):
    agent = make_agent(maxTokens=100, dailyTokens=5000)
    data = base64.b64encode(random.randbytes(1 << 20)).decode()
    frames = talk(server, agent,
                  images=[{"mediaType": "image/png", "data": data}])
    assert outcome(frames) == "completed"
    frames = talk(server, agent, text=f'"data":"{data[:50000]}"')
    assert "daily cap" in frames[-1]["error"]

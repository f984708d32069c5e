"""A server that phones reach through a relay."""
import contextlib
import hashlib
import json
import os
import signal

import pytest

from support.chat import outcome, sequences, text_of
from support.relay import (
    FakeRelay, Key, Phone, Relay, await_state, claims_of, relay_status)
from support.server import Server, unique
from support.wait import until
from support.web_server import WebServer

pytestmark = pytest.mark.shared

WINDOW = 256 * 1024
TOKEN_FILE = "identity/relay-dial-token"


@pytest.fixture(scope="module")
def relay():
    with contextlib.closing(Relay()) as running:
        yield running.start()


@pytest.fixture(scope="module")
def shared_server(relay):
    with contextlib.closing(Server(relay.trust)) as server:
        relay.enroll(server.start())
        yield server


@pytest.fixture
def phone(relay, server):
    yield relay.pair(server)
    relay.clients.close()


@pytest.fixture
def by_hand(make_server):
    """A server with Dash's flags, its relay, and its tunnel."""
    with contextlib.closing(FakeRelay()) as fake:
        server = make_server(flags=[
            "--relay-url", f"{fake.url}/base/", "--relay-token", "shared",
            "--gateway-id", "home"]).start()
        head, tunnel = fake.accept()
        assert head.startswith("GET /base/gw/home ")
        assert "Bearer shared\r\n" in head and "proof" not in head
        yield server, fake, tunnel


def fetch(tunnel, stream, path, token, **more):
    tunnel.send("open", stream, **{
        "target": "mgmt", "kind": "http", "method": "GET", "path": path,
        "headers": {"authorization": f"Bearer {token}"}} | more)
    tunnel.send("end", stream)


def status_of(tunnel):
    status = tunnel.receive()["status"]
    while tunnel.receive()["t"] != "end":
        pass
    return status


def test_an_operator_enrolls_pairs_revokes_and_leaves(relay, make_server):
    server, address = make_server(relay.trust).start(), unique("home")
    host, token = f"{address}.{relay.zone}:{relay.port}", relay.organization[1]
    pairings = f"/v1/gateways/{address}/pairings"

    def enroll(address=address, token=token, url=relay.url):
        return server.cli(
            "relay", "enroll", url, address, stdin=token + "\r\n")

    def pair(name):
        return server.cli("device", "pair", name, "--relay", "--json")

    assert "no relay" in server.cli("relay", "status").stdout
    assert "has no relay" in pair("a").stderr
    for why, wrong in {
        "refused the organization's token": {"token": "wrong"},
        "lower-case": {"address": "My Home"},
        "keeps the address": {"address": "app"},
        "must be like": {"url": "ftp://relay"},
    }.items():
        assert why in enroll(**wrong).stderr
    done = enroll()
    assert (done.stderr, done.stdout.split()[2]) == ("", f"{host}.")
    assert "connected" in server.cli("relay", "status").stdout
    assert "relay leave" in enroll(unique("home")).stderr

    pairing = json.loads(pair("a").stdout)
    secret, credential = pairing["chatToken"], pairing["relayCredential"]
    assert pairing == {
        "v": 2, "host": host, "secure": True, "mgmtToken": secret,
        "chatToken": secret, "relayCredential": credential}
    assert "already paired" in pair("a").stderr
    [record] = relay.control().get(pairings).expect(200)["pairings"]
    assert (record["deviceLabel"], record["credentialHash"]) == (
        "a", hashlib.sha256(credential.encode()).hexdigest())
    phone = Phone(relay, address, secret, credential)
    phone.api.get("/agents").expect(200)
    server.restart()
    await_state(server, "connected")
    assert server.lan_port is None

    assert server.cli("relay", "leave", "--keep-address").returncode == 0
    until(lambda: phone.api.get("/agents").status == 502, "the tunnel's end")
    assert enroll().returncode == 0
    chat = phone.chat()
    chat.pending()
    assert server.cli("device", "revoke", "a").stderr == ""
    assert chat.until_closed()[1].code in (4001, 4401)
    assert "relay credential" in phone.api.get("/agents").expect(401)["error"]

    pair("b"), pair("c")
    server.set_credential("relay-organization-token", "revoked")
    assert "still has" in server.cli("device", "revoke", "b").stderr
    assert "--keep-address" in server.cli("relay", "leave").stderr
    assert enroll().returncode == 0
    assert "retired" in server.cli("relay", "leave").stdout
    assert server.admin.get("/api/v1/devices").json["items"] == []
    assert server.admin.get("/credentials").json == []
    assert "never given out again" in enroll().stderr
    assert token not in server.log


def test_a_phone_has_the_mobile_surface_and_no_more(
        relay, server, provider, agent, phone):
    events = phone.events()
    conversation = phone.api.post("/conversations", {
        "agentId": agent["id"], "requestId": "r"}).expect(201)
    assert events.until(conversationId=conversation["id"])
    ticket = phone.api.post("/ws-ticket").expect(200)["ticket"]
    provider.reply(*["Ünïcode " * 4000] * 40)
    frames = phone.chat(f"?ticket={ticket}").turn(conversation, "é" * 300000)
    assert text_of(frames) == "Ünïcode " * 160000
    assert "é" * 300000 in provider.requests[0].text("user")
    history = f"/conversations/{conversation['id']}/messages"
    assert phone.api.get(history).json == server.mobile.get(history).json
    assert phone.api.request("HEAD", "/health").status == 200

    assert phone.chat("?token=wrong").until_closed()[1].code == 4001
    as_admin = Phone(
        relay, phone.address, server.admin_token, phone.credential)
    as_admin.api.get("/agents").expect_error(401, "unauthorized")
    as_admin.at("").get("/credentials").expect(404)
    until(lambda: "the relay" in server.cli("audit").stdout, "its record")


def test_the_relays_web_app_may_call(relay, phone):
    def allowed(origin):
        reply = Phone(relay, phone.address, None, None).api.request(
            "OPTIONS", "/agents", headers={"Origin": origin})
        assert reply.status == 204
        return reply.headers["Access-Control-Allow-Origin"]

    app = f"https://app.{relay.zone}:{relay.port}"
    assert (allowed(app), allowed("https://other.test")) == (app, None)


def test_a_stalled_phone_holds_up_nobody_and_misses_nothing(
        server, provider, conversation, phone):
    stalled, other = phone.chat(receive_buffer=4096), phone.chat()
    provider.reply(*["x" * 50000] * 140)
    turn = stalled.start(conversation)
    until(lambda: provider.requests, "the turn's start")
    other.resume(conversation, turn, 0)
    frames = other.finish()
    assert outcome(frames) == "completed" and len(text_of(frames)) == 7000000
    assert stalled.finish() == frames


@pytest.mark.parametrize("replace", [
    ("upgrade",), ("daemon", "restart", "channeld")])
def test_replacing_channeld_cuts_no_turn(
        server, provider, conversation, phone, replace):
    gate = provider.hold("Before. ", then=["After."])
    chat, opened = phone.chat(), phone.relay.log.count("tunnel opened")
    chat.start(conversation)
    frames = chat.until_event("text_delta")
    assert server.cli(*replace).returncode == 0
    until(lambda: phone.relay.log.count("tunnel opened") > opened, "a dial")
    assert phone.chat().pending() == []
    gate.release()
    assert text_of(frames + chat.finish()) == "Before. After."
    assert chat.until_closed()[1].code == 1012
    until(lambda: len(server.processes("channeld")) == len(
        server.processes("proxy")) == 1, "the old processes to end")


@pytest.mark.parametrize("role", ["channeld", "proxy"])
def test_the_tunnel_returns_after_a_kill(
        server, provider, conversation, phone, role):
    gate = provider.hold("Before. ", then=["After."])
    chat = phone.chat()
    turn = chat.start(conversation)
    frames = chat.until_event("text_delta")
    server.kill_child(role)
    frames += chat.until_closed()[0]
    gate.release()
    until(lambda: phone.api.get("/health").status == 200, "the tunnel")
    chat = phone.chat()
    chat.resume(conversation, turn, frames[-1]["seq"])
    frames += chat.finish()
    assert sequences(frames) == list(range(1, len(frames) + 1))


def test_the_token_is_renewed_by_time_at_start_and_after_a_refusal(
        make_server):
    with contextlib.closing(Relay("--token-seconds", 3000)) as relay:
        server = make_server(
            relay.start().trust | {"relay.renew_seconds": 1}).start()
        address, saved = relay.enroll(server), server.data / TOKEN_FILE
        first = saved.read_text()
        until(lambda: saved.read_text() != first, "a renewal")
        until(lambda: "relay: token renewed" in server.log, "its log line")
        assert relay.log.count("tunnel opened") == 1
        assert server.log.count("relay: connected") == 1

        relay.flags = ()
        for expiry in 1, claims_of(first)["exp"] + 86400:
            server.stop()
            relay.stop()
            saved.write_text(Key().sign(gatewayId=address, exp=expiry))
            if expiry == 1:
                server.start()
                assert "cannot reach" in await_state(
                    server, "failing")["problem"]
                relay.start()
            else:
                relay.start()
                server.start()
            await_state(server, "connected")
            assert "cnf" in claims_of(saved.read_text())

        relay.ok("server", "remove", address)
        until(lambda: "removed" in relay_status(server).get("problem", ""),
              "the reason to show")


def test_dashs_flags_reach_this_relay(relay, make_server):
    server, address = make_server(relay.trust).start(), unique("home")
    key = server.admin.get("/identity").expect(200)["publicKey"]
    server.flags += [
        "--relay-url", f"wss://{address}.{relay.zone}:{relay.port}",
        "--control-plane-url", relay.url, "--gateway-id", address,
        "--relay-token", relay.ok("server", "create", relay.organization[0],
                                  address, "--public-key", key)]
    server.restart()
    assert await_state(server, "connected")["source"] == "settings"
    assert "--relay-url" in server.cli("relay", "leave").stderr
    server.set_credential("relay-organization-token", relay.organization[1])
    relay.pair(server).api.get("/agents").expect(200)


def test_an_address_that_is_ours_is_taken_up_again_as_dash_lists_it(
        make_server):
    server = make_server().start()
    ours = {"gatewayId": "home", "subdomain": "home.zone.localhost",
            "publicKey": server.admin.get("/identity").json["publicKey"],
            "status": "active"}

    def answer(status, **body):
        return lambda visit: (
            visit.body(), visit.answer(status, json.dumps(body).encode()))

    def enroll(listed):
        control.scripts += answer(409, error="subdomain taken"), listed
        return server.admin.put("/api/v1/relay", {
            "controlUrl": control.url, "address": "home", "token": "t",
            "url": control.url})

    with WebServer() as control:
        for other in ({"status": "revoked"}, {"publicKey": Key().public},
                      {"gatewayId": "away"}):
            refusal = enroll(answer(200, gateways=[ours | other]))
            assert "subdomain taken" in refusal.expect(409)["error"]
        assert "subdomain taken" in enroll(answer(500)).expect(409)["error"]
        host = enroll(answer(200, gateways=[ours])).expect(200)["host"]
        assert host == f"home.zone.localhost:{control.server_port}"
        assert control.seen[1].headers["Authorization"] == "Bearer t"
        server.stop()


def test_a_relay_that_cannot_be_trusted_is_not_dialled(relay, make_server):
    server = make_server(flags=[
        "--relay-url", f"wss://home.{relay.zone}:{relay.port}",
        "--relay-token", "secret"]).start()
    assert "ca_file" in await_state(server, "failing")["problem"]
    assert "cannot reach the relay" in server.cli("doctor").stdout


def test_a_relay_that_forwards_anything_reaches_nothing_more(by_hand):
    server, fake, tunnel = by_hand
    for stream, path in enumerate([
        "/credentials", "/api/v1/status", "/v1/models", "/health",
        "/mobile/v1/../../credentials", "/mobile/v1/%2e%2e/%2e%2e/credentials",
        "/mobile/v1/health HTTP/1.1\r\n\r\nGET /mobile/v1/health", None,
    ]):
        fetch(tunnel, stream, path, server.admin_token)
        assert status_of(tunnel) == 404
    fetch(tunnel, 20, "/mobile/v1/agents", server.admin_token)
    assert status_of(tunnel) == 401
    fetch(tunnel, 21, "/mobile/v1/agents", "", method="GET /x")
    assert status_of(tunnel) == 404
    tunnel.send("open", 22, kind="http", method="POST",
                path="/mobile/v1/agents", headers=7)
    tunnel.send("data", 22, chunk=bytes(2 ** 20 + 1))
    assert status_of(tunnel) == 413

    tunnel.send("open", 23, kind="ws", path="/ws/chat", headers={
        "Authorization": f"Bearer {server.chat_token}"})
    tunnel.send("data", 23, chunk=b"early")
    assert tunnel.receive() == {
        "t": "head", "streamId": 23, "status": 101, "headers": {}}
    assert json.loads(tunnel.receive()["chunk"])["type"] == "error"
    tunnel.send("open", 24, kind="ws", path="/ws/chat", headers={})
    assert [tunnel.receive(), tunnel.receive()][1] == {
        "t": "close", "streamId": 24, "code": 4001, "reason": "Unauthorized"}


def test_all_of_a_relays_streams_can_open_at_once(by_hand):
    server, fake, tunnel = by_hand
    token = server.admin.post("/api/v1/devices", {
        "name": "phone"}).expect(201)["pairing"]["chatToken"]
    [journald] = server.processes("journald")
    os.kill(journald["pid"], signal.SIGSTOP)
    try:
        for stream in range(256):
            fetch(tunnel, stream, "/mobile/v1/agents", token)
        frames = tunnel.pending() + tunnel.pending()
    finally:
        os.kill(journald["pid"], signal.SIGCONT)
    while sum(frame["t"] in ("end", "close") for frame in frames) < 256:
        frames.append(tunnel.receive())
    assert [f["status"] for f in frames if "status" in f] == [200] * 256


def test_a_reply_waits_for_credit(by_hand, provider):
    server, fake, tunnel = by_hand
    conversation = server.create_conversation(
        server.create_agent(server.add_provider(provider)))
    provider.reply(*["x" * 50000] * 20)
    server.chat().turn(conversation)
    path = f"/conversations/{conversation['id']}/messages"
    fetch(tunnel, 1, f"/mobile/v1{path}", server.chat_token)
    assert tunnel.receive()["status"] == 200
    body = b""
    while len(body) < WINDOW:
        body += tunnel.receive()["chunk"]
    fetch(tunnel, 2, "/mobile/v1/health", "")
    assert status_of(tunnel) == 200
    assert tunnel.pending() == []
    tunnel.send("credit", 1, bytes=len(body))
    while (frame := tunnel.receive())["t"] == "data":
        body += frame["chunk"]
        tunnel.send("credit", 1, bytes=len(frame["chunk"]))
    assert json.loads(body) == server.mobile.get(path).json

"""muster-relayd, with servers and phones that are played by hand."""
import contextlib
import http.client
import json
import signal
import time

import pytest
from websocket import ABNF

from support.chat import Closed
from support.relay import CREDENTIAL, Gateway, Key, Phone, Relay, claims_of
from support.server import unique
from support.wait import until

WINDOW = 256 * 1024


@pytest.fixture(scope="module")
def relay():
    with contextlib.closing(Relay()) as running:
        yield running.start()


@pytest.fixture
def make_relay():
    with contextlib.ExitStack() as stack:
        yield lambda *flags: stack.enter_context(
            contextlib.closing(Relay(*flags))).start()


@pytest.fixture
def gateway(relay):
    return Gateway(relay)


def closing_of(chat):
    return chat.until_closed()[1].code


def test_the_commands_create_list_and_remove(relay):
    name, key, address = unique("org"), Key(), unique("home")
    relay.ok("org", "create", name)
    token = relay.ok("token", "create", name, "ann@example.org")
    dial = relay.ok("server", "create", name, address,
                    "--public-key", key.public)
    assert claims_of(dial).items() >= {
        "gatewayId": address, "cnf": key.public}.items()
    control = relay.control(token)
    credential = control.post(f"/v1/gateways/{address}/pairings", {
        "deviceLabel": "Zoë's; DROP"}).expect(200)["credential"]
    assert {"name": name, "tokens": 1, "servers": 1}.items() <= next(
        row for row in json.loads(relay.ok("org", "list", "--json"))
        if row["name"] == name).items()
    assert "ann@example.org" in relay.ok("token", "list", name)
    assert relay.ok("server", "list", name).split()[:7] == [
        "ADDRESS", "ORGANIZATION", "DEVICES", "CREATED", "REMOVED",
        address, name]
    assert relay.ok("device", "list", address).endswith("Zoë's; DROP")
    stored = b"".join(
        file.read_bytes() for file in (relay.home / "data").iterdir())
    assert token.encode() not in stored and credential.encode() not in stored

    relay.ok("token", "remove", name, "ann@example.org")
    assert "revoked" in control.get("/v1/gateways").expect(401)["error"]
    relay.ok("org", "remove", name)
    assert name not in relay.ok("org", "list")
    assert not relay.control().get(
        f"/v1/subdomains/{address}").expect(200)["available"]


@pytest.mark.parametrize("words, status, why", [
    (("org", "create", "two words"), 1, "a name is"),
    (("token", "create", "nobody", "ann"), 1, "no organization nobody"),
    (("server", "remove", "nowhere"), 1, "no server has"),
    (("org", "create"), 2, "usage"),
    (("org", "delete", "acme"), 2, "no such command"),
    (("--zone", "a.test", "--key", "none"), 2, "--certificate is missing"),
    (("--zone", "a.test", "--certificate", "none", "--key", "none",
      "--address", "home"), 1, "--address is an IP address"),
    (("--port", "99999"), 2, "0 to 65535"),
    (("--zone", "a.test", "--certificate", "none", "--key", "none"),
     1, "none"),
])
def test_a_wrong_command_says_why(relay, words, status, why):
    result = relay.run(*words)
    assert result.returncode == status and why in result.stderr


def test_a_mistyped_directory_is_not_made(relay):
    typo = relay.home / "typo"
    result = relay.run("--data-dir", typo, "server", "list")
    assert result.returncode == 1 and "--data-dir" in result.stderr
    assert not typo.exists()


def test_an_address_is_claimed_for_good(relay, gateway):
    def claim(control, address=gateway.address, key=gateway.key.public):
        return control.post(
            "/v1/gateways", {"subdomain": address, "publicKey": key})

    other = relay.control(relay.add_organization()[1])
    path = f"/v1/gateways/{gateway.address}"
    assert claim(gateway.control).expect(200)["subdomain"] == (
        f"{gateway.address}.{relay.zone}")
    claim(gateway.control, key=Key().public).expect(409)
    claim(other).expect(409)
    for address in "relay", "app", "Upper", "a.b", "-a", "a" * 64, "":
        claim(other, address).expect(400)
    claim(other, unique("home"), "A" * 43).expect(400)
    assert other.get("/v1/gateways").expect(200) == {"gateways": []}
    other.delete(path).expect(404)
    other.post(f"{path}/pairings").expect(404)
    other.get(f"{path}/pairings").expect(404)

    tunnel, phone = gateway.dial(), gateway.pair()
    gateway.control.delete(path).expect(200)
    assert tunnel.receive()[0] == 4401
    assert "removed" in gateway.refusal()
    phone.api.get("/agents").expect(502)
    for control in gateway.control, other:
        assert "never given out again" in claim(control).expect(409)["error"]


def test_a_dial_needs_the_token_and_a_fresh_proof(relay, gateway):
    key, address, other = gateway.key, gateway.address, Gateway(relay)
    used = key.prove(address)
    tunnel = gateway.dial(proof=used)
    forged = Key().sign(**claims_of(gateway.token))
    for why, credentials in [
        ("not signed with", {"proof": Key().prove(address)}),
        ("not signed with", {"proof": "none"}),
        ("expired", {"proof": key.prove(address, age=61)}),
        ("lasts too long", {"proof": key.prove(address, age=-3600)}),
        ("used before", {"proof": used}),
        ("another address or purpose", {"proof": key.prove(other.address)}),
        ("another address or purpose",
         {"proof": key.prove(address, "cp-dial-token")}),
        ("for another address",
         {"token": other.token, "proof": other.key.prove(address)}),
        ("not this relay's", {"token": forged}),
    ]:
        assert why in gateway.refusal(**credentials)
    assert tunnel.pending() == []
    gateway.dial()
    assert tunnel.receive()[0] == 1000


def test_a_token_expires_and_is_renewed_and_a_restart_forgets_no_proof(
        make_relay):
    relay = make_relay("--token-seconds", 2)
    gateway = Gateway(relay)

    def renew(assertion):
        return relay.control(assertion).post("/gw/dial-token")

    until(lambda: time.time() >= claims_of(gateway.token)["exp"], "its end")
    assert "token has expired" in gateway.refusal()
    renew(Key().prove(gateway.address, "cp-dial-token")).expect(401)
    renew(gateway.key.prove(gateway.address)).expect(401)
    assertion = gateway.key.prove(gateway.address, "cp-dial-token")
    relay.flags = ()
    relay.stop()
    relay.start()
    gateway.token = renew(assertion).expect(200)["dialToken"]
    proof = gateway.key.prove(gateway.address)
    gateway.dial(proof=proof)
    relay.stop(signal.SIGKILL)
    relay.start()
    assert "used before" in gateway.refusal(proof=proof)
    assert "used before" in renew(assertion).expect(401)["error"]
    gateway.dial()


def test_a_request_and_a_socket_are_carried(gateway):
    phone = gateway.pair()
    phone.api.get("/agents").expect(502)
    tunnel = gateway.dial()
    request = phone.api.send("PUT", "/agents/a%20b?x=1", b"[]")
    opened = tunnel.receive()
    assert opened | {"headers": 0} == {
        "t": "open", "streamId": 1, "target": "mgmt", "kind": "http",
        "method": "PUT", "path": "/mobile/v1/agents/a%20b?x=1", "headers": 0}
    assert opened["headers"] == {
        "accept-encoding": "identity", "authorization": "Bearer any",
        "content-length": "2", "content-type": "application/json"}
    assert tunnel.pending() == [
        {"t": "data", "streamId": 1, "chunk": b"[]"},
        {"t": "end", "streamId": 1}]
    for garbage in "{", "[]", '{"t":"data","streamId":1,"chunk":"?"}':
        tunnel.socket.send(garbage)
    tunnel.send("head", 1, status=418, headers={
        "x-a": "b", "x-c": "d\r\nx-e: f", "content-length": "1",
        "set-cookie": "a=b"})
    tunnel.send("data", 1, chunk=b"tea")
    tunnel.send("end", 1)
    with contextlib.closing(request), request.getresponse() as response:
        assert (response.status, response.read()) == (418, b"tea")
        assert [name for name in response.headers
                if name.startswith(("x-", "set-"))] == ["x-a"]

    chat = phone.chat(headers={"Sec-WebSocket-Protocol": (
        f"dash.v1, dash.relay-credential.{phone.credential}")})
    assert chat.socket.getheaders()["sec-websocket-protocol"] == "dash.v1"
    chat.send(b"\xff")
    opened = tunnel.receive()
    assert (opened["kind"], opened["headers"]) == ("ws", {})
    assert tunnel.receive() == {
        "t": "data", "streamId": 2, "binary": True, "chunk": b"\xff"}
    tunnel.send("data", 2, chunk=b'{"early":true}')
    tunnel.send("close", 2, code=4001, reason="é" * 100)
    frames, closed = chat.until_closed()
    assert (frames, closed.code, closed.reason) == (
        [{"early": True}], 4001, "é" * 61)


def test_a_reply_that_is_cut_does_not_look_whole(gateway):
    tunnel, phone = gateway.dial(), gateway.pair()
    begun, unanswered = (phone.api.send("GET", "/events") for _ in range(2))
    until(lambda: {"t": "end", "streamId": 2} in tunnel.pending(), "both")
    tunnel.send("head", 1, status=200, headers={})
    tunnel.send("data", 1, chunk=b"some")
    with contextlib.closing(begun), contextlib.closing(unanswered):
        response = begun.getresponse()
        tunnel.socket.shutdown()
        with pytest.raises(http.client.IncompleteRead):
            response.read()
        assert unanswered.getresponse().status == 502


@pytest.mark.parametrize("path", [
    "/agents", "/api/v1/status", "/v1/gateways", "/mobile/v1x/agents",
    "/mobile/v1/../../credentials", "/mobile/v1/%2e%2e/%2E%2E/credentials",
    "/mobile/v1/..%2f..%2fcredentials", "/mobile/v1/%252e%252e/x",
    "/mobile/v1/..%5c..%5cx", "/mobile/v1/a/..", "/%6dobile/v1/agents",
    "//mobile/v1/agents", "http://relay/mobile/v1/agents", "/ws/chat",
])
def test_only_the_mobile_surface_is_forwarded(gateway, path):
    tunnel = gateway.dial()
    assert "only /mobile/v1" in gateway.pair().at("").get(path).expect(404)[
        "error"]
    assert tunnel.pending() == []


def test_a_device_needs_a_credential_of_that_server(relay, gateway):
    tunnel, phone, kept = gateway.dial(), gateway.pair(), gateway.pair()
    for credential in None, "wrong", Gateway(relay).pair().credential:
        stranger = Phone(relay, gateway.address, "any", credential)
        stranger.api.get("/health").expect(401)
        assert closing_of(stranger.chat(headers={
            CREDENTIAL: credential or ""})) == 4401
    assert tunnel.pending() == []

    chat, other = phone.chat(), kept.chat()
    relay.ok("device", "remove", gateway.address, phone.name)
    phone.api.get("/health").expect(401)
    assert closing_of(chat) == 4401
    assert tunnel.pending()[2:] == [{"t": "close", "streamId": 1}]
    gateway.control.delete(
        f"/v1/gateways/{gateway.address}/pairings/{kept.name}").expect(200)
    assert closing_of(other) == 4401


def test_streams_and_rates_are_limited(make_relay):
    relay = make_relay("--streams", 3, "--rate", 3)
    gateway, neighbour = Gateway(relay), Gateway(relay)
    tunnel, phone = gateway.dial(), gateway.pair()
    neighbour.dial()
    chats = [phone.chat() for _ in range(3)]
    assert closing_of(phone.chat()) == 4429
    refusal = phone.api.get("/health")
    assert "too many streams" in refusal.expect(429)["error"]
    assert refusal.headers["Retry-After"] == "1"
    for chat in chats:
        chat.drop()

    def is_too_fast():
        tunnel = gateway.dial()
        chat = phone.chat()
        if not tunnel.pending():
            return "too many requests" in chat.until_closed()[1].reason

    until(lambda: tunnel.pending()[-1:] == [], "the streams to close")
    assert any(is_too_fast() for _ in range(50))
    neighbour.pair().chat().send("Hello")


def test_credit_is_given_only_for_what_a_phone_takes(gateway):
    tunnel, phone = gateway.dial(), gateway.pair()
    stalled, other = phone.chat(receive_buffer=4096), phone.chat()
    piece = json.dumps("x" * 65534).encode()
    sent = credit = 0
    frames = []
    while {"t": "close", "streamId": 1} not in frames:
        assert sent < 64 * 2 ** 20
        tunnel.send("data", 1, chunk=piece)
        sent += len(piece)
        frames = tunnel.pending()
        credit += sum(frame.get("bytes", 0) for frame in frames)
    assert 4 * 2 ** 20 < sent - credit < 4 * 2 ** 20 + WINDOW
    tunnel.send("data", 2, chunk=b"1")
    assert other.receive() == 1
    assert closing_of(stalled) == 1013


def test_small_pieces_for_a_stalled_phone_are_held_as_one(gateway):
    """Each by itself would cost the relay a buffer."""
    tunnel, api = gateway.dial(), gateway.pair().api
    api.connect = lambda: api.route.connect(receive_buffer=4096)
    with contextlib.closing(api.send("GET", "/events")) as request:
        assert [tunnel.receive()["t"] for _ in range(2)] == ["open", "end"]
        tunnel.send("head", 1, status=200, headers={})
        for piece in b"", b"x" * 2 ** 23, *[b"y"] * 1000:
            tunnel.send("data", 1, chunk=piece)
        tunnel.send("end", 1)
        tunnel.pending()
        with request.getresponse() as response:
            assert response.read(2 ** 23 + 1) == b"x" * 2 ** 23 + b"y"
            assert (response.chunk_left, response.read()) == (999, b"y" * 999)


@pytest.mark.parametrize("method, status", [("HEAD", 200), ("GET", 204)])
def test_a_reply_that_can_have_no_body_ends_with_its_head(
        gateway, method, status):
    tunnel = gateway.dial()
    with contextlib.closing(gateway.pair().api.send(method, "/x")) as request:
        assert [tunnel.receive()["t"] for _ in range(2)] == ["open", "end"]
        tunnel.send("head", 1, status=status, headers={})
        tunnel.send("data", 1, chunk=bytes(100000))
        tunnel.send("end", 1)
        with request.getresponse() as response:
            assert (response.status, response.read()) == (status, b"")
        request.request("GET", "/health")
        assert request.getresponse().status == 200


def test_unfinished_messages_share_one_limit(gateway):
    tunnel, phone = gateway.dial(), gateway.pair()
    chats = [phone.chat() for _ in range(4)]

    def begin(chat, size):
        chat.socket.sock.sendall(
            b"\x02\xff" + size.to_bytes(8, "big") + bytes(4 + size))
        chat.socket.ping()
        return chat.socket.recv_data(control_frame=True)

    for chat in chats[:2]:
        assert begin(chat, 23 * 2 ** 20) == (ABNF.OPCODE_PONG, b"")
    opcode, said = begin(chats[2], 23 * 2 ** 20)
    assert (opcode, int.from_bytes(said[:2], "big")) == (
        ABNF.OPCODE_CLOSE, 1013)
    chats[2].drop()
    chats[3].send("small")
    until(lambda: {"t": "data", "streamId": 4, "chunk": b"small"}
          in tunnel.pending(), "a small message to pass")
    chats[0].drop()
    until(lambda: {"t": "close", "streamId": 1} in tunnel.pending(), "its end")
    assert begin(chats[3], 23 * 2 ** 20) == (ABNF.OPCODE_PONG, b"")


def test_a_message_in_countless_fragments_is_too_big(gateway):
    tunnel, fragment = gateway.dial(), b"\x81" + bytes(4) + b"x"
    tunnel.socket.sock.sendall(
        b"\x01" + fragment + (b"\x00" + fragment) * 600000)
    assert tunnel.receive() == (1009, "The message has too many fragments")


def test_a_leaving_tunnel_keeps_its_streams(gateway):
    old, phone = gateway.dial(), gateway.pair()
    first = phone.chat()
    old.send("leaving")
    old.pending()
    new = gateway.dial()
    second = phone.chat()
    old.send("data", 1, chunk=b"1")
    new.send("data", 1, chunk=b"2")
    assert (first.receive(), second.receive()) == (1, 2)
    gateway.dial()
    with pytest.raises(Closed):
        second.receive()
    old.socket.close()
    assert closing_of(first) == 1012


def test_a_certificate_is_reloaded_under_open_tunnels(relay, gateway):
    def served():
        with relay.route().connect() as link:
            return link.getpeercert()["serialNumber"]

    def reload(names, said, **options):
        count = relay.log.count(said)
        relay.authority.issue(*names, **options).replace(relay.certificate)
        relay.process.send_signal(signal.SIGHUP)
        until(lambda: relay.log.count(said) > count, said)

    tunnel, first = gateway.dial(), served()
    reload([f"relay.{relay.zone}"], "is not a certificate for *.")
    reload([f"*.{relay.zone}"], "has expired", days=-0.5)
    assert served() == first
    reload([f"*.{relay.zone}"], "certificate reloaded")
    assert served() != first
    assert tunnel.pending() == []


def test_a_silent_tunnel_is_dropped(make_relay):
    relay = make_relay("--ping-seconds", 1)
    gateway = Gateway(relay)
    gateway.dial()
    gateway.pair().api.get("/health").expect(502)
    assert "tunnel closed" in relay.log

"""The LAN listener, and the devices that are paired with it."""
import contextlib
import datetime
import grp
import hashlib
import http.client
import ipaddress
import json
import os
import socket
import ssl

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec

from support.api import Api
from support.chat import new_id, outcome, text_of
from support.network import Authority
from support.phone import Pin
from support.script import ToolCall
from support.server import unique
from support.wait import until

pytestmark = pytest.mark.shared

APP = "https://app.example.org"
SETTINGS = {"server.web_origins": APP}
DEVICES = "/api/v1/devices"
IDENTITY = "identity/lan-tls-identity.json"


@pytest.fixture
def phone(server):
    return server.pair()


def revoke(server, phone):
    server.admin.delete(f"{DEVICES}/{phone.name}").expect(200)


def names(server):
    return [d["name"] for d in server.admin.get(DEVICES).expect(200)["items"]]


def is_refused(chat):
    closed = chat.until_closed()[1]
    return (closed.code, closed.reason) == (4001, "Unauthorized")


def await_end(stream):
    with contextlib.suppress(http.client.IncompleteRead):
        until(stream.has_ended, "the end of the event stream")


def ticket_query(api):
    return "?ticket=" + api.post("/ws-ticket").expect(200)["ticket"]


def test_the_commands_pair_list_and_revoke(server):
    name = unique("Zoë's phone/100% ")
    pairing = json.loads(server.cli(
        "device", "pair", name, "--host", "muster.example.org", "--json"
    ).stdout)
    token = pairing["chatToken"]
    assert pairing == {
        "v": 3, "host": "muster.example.org", "secure": True,
        "mgmtToken": token, "chatToken": token,
        "mgmtPort": server.lan_port, "chatPort": server.lan_port,
        "tlsCertificateSha256":
            server.admin.get("/lan-tls").expect(200)["certificateSha256"],
    }
    api = Api(server.lan_port, token, "/mobile/v1",
              Pin(pairing["tlsCertificateSha256"]))
    api.get("/agents").expect(200)

    listed = server.cli("device", "list").stdout
    assert name in listed and token not in listed
    until(lambda: server.admin.get(DEVICES).json["items"][-1]["lastSeenAt"],
          "the device to have been seen")
    assert "already paired" in server.cli("device", "pair", name).stderr
    assert f"127.0.0.1:{server.lan_port}" in server.cli("status").stdout

    assert server.cli("device", "revoke", name).returncode == 0
    api.get("/agents").expect_error(401, "unauthorized")
    assert "no device named" in server.cli("device", "revoke", name).stderr
    drawn = server.cli("device", "pair", name)
    assert "▀" in drawn.stdout and "only this host" in drawn.stderr
    api.get("/agents").expect_error(401, "unauthorized")


@pytest.mark.parametrize("body", [
    {"name": ""}, {"name": " a"}, {"name": "a\x1b[2J"}, {"name": "é" * 65},
    {"name": 1}, {"admin": True}, {"token": ""}, {"token": "a b"},
    {"token": "x" * 1025}, {"host": ""}, {"host": "https://a.example"},
    {"host": "a.example:9400"}, {"host": "a/b"}, {"host": "[a]"},
], ids=lambda body: str(body)[:30])
def test_a_bad_request_pairs_nothing(server, body):
    before = names(server)
    reply = server.admin.post(DEVICES, {"name": "bad"} | body)
    reply.expect_error(400, "validation_failed")
    assert names(server) == before


@pytest.mark.parametrize("host, in_code", [
    (None, "127.0.0.1"), ("fd00::1", "[fd00::1]"), ("[fd00::1]", "[fd00::1]"),
])
def test_the_host_in_the_code_fits_a_url(server, host, in_code):
    fields = {"host": host} if host else {}
    assert server.pair(**fields).pairing["host"] == in_code


def test_an_existing_token_can_be_registered_and_is_not_stored(server):
    token = f"from-dash-{new_id()}"
    phone = server.pair(token=token)
    assert phone.token == token
    phone.api.get("/identity").expect(200)
    again = {"name": phone.name, "token": token}
    assert server.admin.post(DEVICES, again).expect(200)["token"] == token
    for taken in token, server.admin_token, server.chat_token:
        server.admin.post(
            DEVICES, {"name": "other", "token": taken}).expect(409)
    for path in (server.data / "journal").glob("muster.db*"):
        assert token.encode() not in path.read_bytes()
    assert token not in server.log


def test_the_certificate_has_dashs_form(server, phone):
    der = phone.connect().getpeercert(binary_form=True)
    stored = json.loads((server.data / IDENTITY).read_text())
    assert stored.keys() == {"privateKey", "certificate"}
    assert ssl.PEM_cert_to_DER_cert(stored["certificate"]) == der
    assert (server.data / IDENTITY).stat().st_mode & 0o777 == 0o600

    certificate = x509.load_der_x509_certificate(der)
    extension = {type(e.value): e.value for e in certificate.extensions}
    assert certificate.subject.rfc4514_string() == "CN=Dash Gateway"
    assert certificate.issuer == certificate.subject
    assert isinstance(certificate.public_key().curve, ec.SECP256R1)
    assert certificate.signature_hash_algorithm.name == "sha256"
    made = certificate.not_valid_before + datetime.timedelta(minutes=5)
    assert made <= datetime.datetime.utcnow()
    assert (certificate.not_valid_after - made) / datetime.timedelta(1) in (
        3652, 3653)
    assert extension[x509.BasicConstraints].ca is False
    assert list(extension[x509.ExtendedKeyUsage]) == [
        x509.ExtendedKeyUsageOID.SERVER_AUTH]
    assert [name.value for name in extension[x509.SubjectAlternativeName]][
        :3] == ["localhost", *map(ipaddress.ip_address, ["127.0.0.1", "::1"])]


@pytest.mark.parametrize("path", [
    "/health", "/agents", "/credentials", "/lan-tls", "/metrics", DEVICES,
    "/v1/models", "/mobile/v1x", "/mobile/v1/credentials",
    "/mobile/v1/../../credentials", "/mobile/v1/api/v1/devices",
])
def test_only_the_mobile_routes_are_mounted(server, phone, path):
    Api(phone.port, phone.token, tls=phone.pin).get(path).expect(404)


def test_each_token_opens_only_its_own(server, phone):
    phone.api.with_token(None).get("/health", {"Host": "pi.local"}).expect(200)
    phone.api.with_token(server.chat_token).get("/agents").expect(200)
    assert phone.chat(f"?token={server.chat_token}").pending() == []
    server.mobile.with_token(phone.token).get("/agents").expect(200)
    for token in None, server.admin_token, phone.token[:-1]:
        reply = phone.api.with_token(token).get("/agents")
        reply.expect_error(401, "unauthorized")
    assert is_refused(phone.chat(f"?token={server.admin_token}"))
    for path in "/agents", "/credentials", "/lan-tls", DEVICES:
        reply = server.admin.with_token(phone.token).get(path)
        reply.expect_error(401, "unauthorized")


def test_a_web_origin_has_cors_and_no_other_does(phone):
    for origin, allowed in (APP, APP), ("https://foreign.example", None):
        reply = phone.api.with_token(None).request(
            "OPTIONS", "/agents", headers={"Origin": origin})
        assert reply.status == 204
        assert reply.headers["Access-Control-Allow-Origin"] == allowed


def test_a_phone_manages_agents_without_an_admins_rights(server, phone, model):
    body = {"name": unique("agent"), "model": model, "systemPrompt": "Hi."}
    agent = phone.api.post("/agents", body).expect(201)
    path = f"/agents/{agent['id']}"
    for more in ({"workspace": "/"}, {"tools": ["bash"]}, {"tier": "full"},
                 {"mounts": ["/"]}, {"providerApiKeys": {"a": "b"}}):
        phone.api.post("/agents", body | {"name": "x"} | more).expect(400)
        phone.api.put(path, more).expect(400)
    phone.api.put(path, {"systemPrompt": "é" * 20_000}).expect(200)
    raw = "---\nname: aide\ndescription: Helps.\n---\n" + "x" * 200_000
    definition = f"{path}/subagent-definitions/aide"
    phone.api.put(definition, {"raw": raw}).expect(200)
    assert phone.api.get(definition).expect(200)["raw"] == raw
    types = phone.api.get(f"{path}/subagent-types").expect(200)["types"]
    assert "aide" in [each["name"] for each in types]
    phone.api.delete(path).expect(200)

    def last_entry():
        entry = server.admin.get("/api/v1/audit?kind=admin").json["items"][0]
        return entry["actor"], entry["action"], entry["outcome"]

    until(lambda: last_entry() == (
        f"device:{phone.name}", f"DELETE {path}", "done"), "its audit entry")


def test_a_phones_list_of_models_follows_the_admins_changes(
        server, phone, provider, model):
    def listed():
        return [m["value"] for m in phone.api.get("/models").json["models"]]

    assert model in listed()
    server.admin.delete(f"/credentials/{model.split('/')[0]}-api-key:default")
    until(lambda: model not in listed(), "the list to be dropped")


def test_a_turn_and_its_news_stream_over_tls(
        server, phone, provider, conversation):
    stream, pieces = phone.events(), ["é" * 5000] * 60
    provider.reply(*pieces)
    frames = phone.chat().turn(conversation, "x" * 200_000)
    assert text_of(frames) == "".join(pieces)
    stream.until(conversationId=conversation["id"])
    path = f"/conversations/{conversation['id']}/messages"
    assert phone.api.get(path).json == server.mobile.get(path).json


def test_an_approval_names_the_device(server, phone, provider, model):
    agent = server.create_agent(model, askTools=["bash"])
    provider.reply(ToolCall("bash", {"command": "true"}))
    chat = phone.chat()
    turn = chat.start(server.create_conversation(agent))
    question = chat.until_event("question")[-1]["event"]
    chat.send({"type": "answer", "id": turn, "questionId": question["id"],
               "answer": "Deny"})
    chat.finish()
    entry = server.admin.get("/api/v1/audit?kind=approval").json["items"][0]
    assert entry["actor"] == f"device:{phone.name}"


def test_a_ticket_admits_once_on_either_listener(server, phone):
    for api, first, second in ((phone.api, server, phone),
                               (server.mobile, phone, server)):
        query = ticket_query(api)
        assert first.chat(query).pending() == []
        assert is_refused(second.chat(query))


def test_revoking_ends_all_that_the_device_has_and_nothing_else(server, phone):
    other = server.pair()
    sockets = [
        phone.chat(), server.chat(ticket_query(phone.api)),
        phone.chat("", {"Authorization": f"Bearer {phone.token}"})]
    streams = [
        phone.events(), server.events(server.mobile.with_token(phone.token))]
    spared = [other.chat(), server.chat()]
    unspent = ticket_query(phone.api)
    assert all(chat.pending() == [] for chat in sockets)

    revoke(server, phone)
    server.pair(phone.name)
    assert all(map(is_refused, sockets))
    for stream in streams:
        await_end(stream)
    assert is_refused(phone.chat(unspent))
    assert all(chat.pending() == [] for chat in spared)


@pytest.mark.own_server({"server.group": grp.getgrgid(os.getgid()).gr_name})
def test_the_port_and_the_devices_outlast_every_replacement(
        server, provider, conversation):
    assert server.lan_port is None
    server.admin.get("/lan-tls").expect(404)
    assert not (server.data / IDENTITY).exists()
    phone, doomed = server.pair(), server.pair()

    server.kill_child("channeld", replaced=False)
    phone.api.get("/agents").expect(200)

    gate = provider.hold("Before ", then=["after"])
    chat, watcher, stream = phone.chat(), doomed.chat(), phone.events()
    turn = chat.start(conversation)
    frames = chat.until_event("text_delta")
    watcher.resume(conversation, turn, 0)
    watcher.until_event("text_delta")
    server.chat_token = server.admin.post(
        "/api/v1/tokens/chat/rotate").expect(200)["token"]
    assert server.cli("upgrade").returncode == 0
    await_end(stream)
    assert "draining" in [p["state"] for p in server.processes("channeld")]
    revoke(server, doomed)
    assert is_refused(watcher)
    gate.release()
    frames += chat.finish()
    assert (text_of(frames), outcome(frames)) == ("Before after", "completed")
    assert chat.until_closed()[1].code == 1012
    phone.api.get("/agents").expect(200)

    backup = server.home / "backup.tar.zst"
    assert server.cli("backup", backup).returncode == 0
    server.stop()
    server.data = server.home / "restored"
    assert server.cli("restore", backup).returncode == 0
    phone.port = doomed.port = server.start().lan_port
    phone.api.get("/agents").expect(200)
    doomed.api.get("/agents").expect(401)
    assert (server.data / "ports").stat().st_mode & 0o777 == 0o640

    revoke(server, phone)
    server.restart()
    assert server.lan_port is None


def test_the_flag_opens_it_and_dashs_certificate_is_taken(
        make_server, tmp_path):
    server = make_server(flags=["--lan-port", "0"]).start()
    assert server.lan_port
    server.admin.get("/lan-tls").expect(200)

    (server.data / IDENTITY).write_text('{"privateKey": "SECRET')
    server.admin.post("/api/v1/daemons/channeld/restart").expect(200)
    assert "restore it" in server.status()["lanProblem"]
    assert "restore it" in server.cli("device", "pair", "a").stderr
    assert "SECRET" not in server.log and names(server) == []

    pem = Authority(tmp_path).issue("localhost").read_text()
    certificate, key = pem.replace("-\n-", "-\n|-").split("|")
    (server.data / IDENTITY).write_text(
        json.dumps({"privateKey": key, "certificate": certificate}, indent=2))
    server.admin.post("/api/v1/daemons/channeld/restart").expect(200)
    pin = hashlib.sha256(ssl.PEM_cert_to_DER_cert(certificate)).hexdigest()
    assert server.admin.get("/lan-tls").json == {"certificateSha256": pin}
    assert "lanProblem" not in server.status()
    Api(server.lan_port, server.chat_token, "/mobile/v1", Pin(pin)).get(
        "/agents").expect(200)


def test_a_port_that_cannot_be_had_is_never_silent(make_server):
    with socket.create_server(("127.0.0.1", 0)) as holder:
        port = holder.getsockname()[1]
        server = make_server({"lan.port": port})
        assert f"port {port}" in server.run("--lan-port", port).stderr
        server.start()
        assert f"port {port}" in server.cli("device", "pair", "a").stderr
        assert names(server) == []

        server.reload({"lan.port": 0})
        phone = server.pair()
        server.settings["lan.port"] = phone.port = port
        server.write_config()
        server.restart()
        assert f"port {port}" in server.status()["lanProblem"]
        assert "the listener for phones" in server.cli("doctor").stdout
    server.reload()
    phone.api.get("/agents").expect(200)

    server.reload({"lan.mode": "off"})
    with pytest.raises(ConnectionRefusedError):
        phone.api.get("/agents")
    assert "lan.mode is off" in server.cli("device", "pair", "b").stderr

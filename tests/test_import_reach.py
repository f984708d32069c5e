"""muster import dash: Telegram chats and paired phones go on as they were."""
import json

import pytest
from cryptography.hazmat.primitives.asymmetric import ec

from support.api import Api
from support.channel import echo, rule
from support.dash_home import (
    DashHome, answered, import_home, left_out, private_pem, said)
from support.phone import Pin
from support.server import unique
from support.telegram import FakeTelegram
from support.wait import until

pytestmark = pytest.mark.shared

TOKEN = "dash-chat-token"


@pytest.fixture
def home(tmp_path):
    return DashHome(tmp_path)


def test_a_chat_goes_on_even_with_a_message_that_has_waited(
        server, provider, model, home):
    provider.otherwise = echo
    agent, name = home.agent(model), unique("tg")
    with FakeTelegram(rates=False) as telegram:
        ann, bob = telegram.private("Ann"), telegram.private("Bob")
        home.credentials({f"channel:{name}:token": telegram.token,
                          "channel:wa:whatsapp-auth": "{}"})
        home.channel(name, agent, apiBaseUrl=telegram.url)
        home.channel("wa", agent, "whatsapp")
        home.session(agent, f"{name}:{ann.id}",
                     said("user", "I keep bees"), answered("Noted"))
        home.session(agent, "wa:1@s.whatsapp.net", said("user", "Hello"))
        ann.say("What do I keep?")

        report = import_home(server, home)

        assert left_out(report).keys() == {
            "channel wa", "credential channel:wa:whatsapp-auth",
            "chat wa:1@s.whatsapp.net"}
        assert f"Channel {name} is public" in report["notes"][0]
        until(lambda: provider.requests, "the waiting message")
        assert provider.requests[0].parts("user")[0] == "I keep bees"

        home.session(agent, f"{name}:{bob.id}", said("user", "I keep goats"))
        assert import_home(server, home)["imported"] == {
            "conversation": 1, "chat": 1}
        bob.say("And I?")
        until(lambda: len(provider.requests) == 2, "the second message")
        assert "I keep goats" in provider.requests[1].text("user")

        server.admin.delete(f"/channels/{name}").expect(200)
        assert import_home(server, home)["imported"] == {}
        assert server.admin.get(f"/channels/{name}").status == 404


def test_a_channel_is_public_only_if_it_was_open_to_all(server, home):
    agent = home.agent()
    lists = {unique("closed"): fields for fields in (
        {"allowedUsers": ["@ann"]},
        {"routing": [rule(agent, allowList=["1"], denyList=[])]},
        {"routing": [rule(agent, "sender", ["1"])], "globalDenyList": ["2"]})}
    with FakeTelegram() as telegram:
        home.credentials({f"channel:{name}:token": telegram.token
                          for name in lists})
        for name, fields in lists.items():
            home.channel(name, agent, apiBaseUrl=telegram.url, **fields)
        home.channel("tokenless", agent, apiBaseUrl=telegram.url)
        assert left_out(import_home(server, home)).keys() == {
            "channel tokenless"}
        for name, fields in lists.items():
            channel = server.admin.get(f"/channels/{name}").json
            server.admin.delete(f"/channels/{name}")
            assert channel["public"] is False
            for key in "allowedUsers", "globalDenyList":
                assert channel[key] == fields.get(key, [])


def phone(server, pin, token=TOKEN):
    return Api(server.lan_port, token, "/mobile/v1", Pin(pin))


@pytest.mark.own_server
def test_paired_phones_keep_working(server, home, tmp_path):
    identity, pin = home.identity(), home.certificate()
    conversation = home.conversation(home.agent())
    own = server.admin.get("/identity").json
    (tmp_path / "token").write_text(f"\ufeff{TOKEN}\r\n")
    with_token = "--chat-token-file", tmp_path / "token"
    assert import_home(server, home, "--dry-run", *with_token)[
        "imported"]["device"] == 1
    assert server.admin.get("/identity").json == own

    assert "--chat-token-file" in left_out(
        import_home(server, home))["device dash"]
    assert server.lan_port is None
    report = import_home(server, home, *with_token)

    assert report["imported"] == {"device": 1}
    assert TOKEN not in json.dumps(report)
    assert phone(server, pin).get("/identity").json == identity
    phone(server, pin).get(f"/conversations/{conversation['id']}").expect(200)
    [kept] = (server.data / "identity").glob("relay-gateway-id.*")
    assert kept.read_text() == own["gatewayId"]

    server.admin.delete("/api/v1/devices/dash").expect(200)
    assert import_home(server, home, *with_token)["imported"] == {}
    assert server.admin.get("/api/v1/devices").json["items"] == []


@pytest.mark.own_server
def test_an_identity_in_use_is_replaced_only_on_request(server, home):
    identity, pin = home.identity(), home.certificate(in_two_files=True)
    mine = server.pair()
    own = mine.api.get("/identity").json
    with_token = "--chat-token-file", "-"

    reasons = left_out(import_home(server, home, *with_token, stdin=TOKEN))
    assert "--replace-identity" in reasons["identity of the gateway"]
    assert "device dash" in reasons
    assert mine.api.get("/identity").json == own

    import_home(server, home, "--replace-identity", *with_token, stdin=TOKEN)
    assert phone(server, pin).get("/identity").json == identity


@pytest.mark.parametrize("name", ["relay-gateway-key", "lan-tls-key.pem"])
def test_nothing_is_taken_of_an_identity_with_a_wrong_key(server, home, name):
    home.identity()
    home.certificate(in_two_files=True)
    home.write(name, private_pem(ec.generate_private_key(ec.SECP256R1())))
    own = server.admin.get("/identity").json
    assert "key" in left_out(import_home(server, home, status=1))[
        "identity of the gateway"]
    assert server.admin.get("/identity").json == own

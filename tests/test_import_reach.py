"""muster import dash: Telegram chats and paired phones go on as they were."""
import hashlib
import http.client
import json
import ssl

import pytest

from support.channel import echo, rule
from support.dash_home import DashHome, answered, import_home, left_out, said
from support.server import unique
from support.telegram import FakeTelegram
from support.wait import PATIENCE, until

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
            state = server.admin.get(f"/api/v1/channels/{name}").json
            server.admin.delete(f"/channels/{name}")
            assert not (channel | state).get("public")
            for key in "allowedUsers", "globalDenyList":
                assert channel[key] == fields.get(key, [])


def as_phone(port, pin, token):
    """What /identity says to a phone that has pinned a certificate."""
    context = ssl.create_default_context()
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    phone = http.client.HTTPSConnection(
        "127.0.0.1", port, context=context, timeout=PATIENCE)
    try:
        phone.connect()
        assert hashlib.sha256(phone.sock.getpeercert(True)).hexdigest() == pin
        phone.request("GET", "/mobile/v1/identity",
                      headers={"Authorization": f"Bearer {token}"})
        return json.load(phone.getresponse())
    finally:
        phone.close()

"""The routes and commands for channels, and whom a channel answers."""
import json
import re

import pytest

from support.channel import joined, rule
from support.server import unique
from support.telegram import FakeTelegram
from support.wait import until
from support.whatsapp import FakeWhatsApp

pytestmark = pytest.mark.shared
SETTINGS = {"webhook.port": 0}


@pytest.fixture
def channel(server, provider, agent):
    with joined("telegram", server, provider, agent) as channel:
        yield channel


def code_in(message):
    return re.search(r"code: `?(\w{8})", message.text)[1]


def test_the_routes_are_dashs(server, agent, model):
    stream, name = server.events(), unique("Bot é/")
    path = "/channels/" + name.replace("é/", "%C3%A9%2F").replace(" ", "%20")
    with FakeTelegram() as telegram:
        body = {"name": name, "adapter": "telegram", "routing": [rule(agent)],
                "apiBaseUrl": telegram.url + "/"}

        def refusal(status, **changes):
            return server.admin.post(
                "/channels", body | changes).expect(status)["error"]

        assert "store the credential" in refusal(400)
        server.set_credential(f"channel:{name}:token", "1:wrong")
        assert "check the token" in refusal(500)
        assert server.admin.get(path).expect(404).keys() == {"error"}
        server.set_credential(f"channel:{name}:token", telegram.token)
        for changes, cause in [
            ({"name": " "}, "name"), ({"name": "a\nb"}, "name"),
            ({"adapter": "fax"}, "telegram, whatsapp"),
            ({"adapter": "whatsapp"}, "phoneNumberId"),
            ({"routing": None}, "routing"),
            ({"routing": [rule({"id": "0" * 8})]}, "no agent"),
            ({"routing": [rule(agent, "sender")]}, "condition"),
            ({"allowedUsers": "ann"}, "allowedUsers"),
            ({"apiBaseUrl": "file:///etc"}, "apiBaseUrl"),
            ({"globalDenyList": ["x" * 200] * 1000}, "128 KiB"),
        ]:
            assert cause in refusal(400, **changes)
        assert server.admin.post("/channels", body).expect(201) == {"ok": True}
        stream.until(type="channel:created", channel=name)
        assert "exists" in refusal(409)

        made = server.admin.get(path).expect(200)
        assert made in server.admin.get("/channels").expect(200)
        assert made == body | {
            "apiBaseUrl": telegram.url, "allowedUsers": [],
            "globalDenyList": [], "registeredAt": made["registeredAt"],
            "routing": [rule(agent, allowList=[], denyList=[])]}
        assert server.mobile.get("/channels").status == 404
        assert server.mobile.get("/health").json["channels"] == 1

        other = server.create_agent(model)
        assert server.admin.put(path, {"routing": {}}).status == 400
        assert server.admin.put("/channels/none", {}).status == 404
        changed = server.admin.put(path, {
            "globalDenyList": [7],
            "routing": [rule(other, "group", ["-1"]), rule(agent)]})
        assert changed.expect(200)["globalDenyList"] == ["7"]
        stream.until(type="channel:config-changed", channel=name,
                     fields=["globalDenyList", "routing"])
        server.set_credential(f"channel:{name}:token", telegram.token)
        stream.until(type="channel:restarted", reason="token-rotation")

        server.admin.delete(f"/agents/{other['id']}").expect(200)
        assert server.admin.get(path).json["routing"] == made["routing"]
        server.admin.delete(f"/agents/{agent['id']}").expect(200)
        stream.until(type="channel:removed", channel=name)
        assert server.admin.delete(path).status == 404


def test_an_operator_adds_a_bot_and_lets_a_stranger_in(
        server, provider, agent):
    name = unique("bot")
    with FakeTelegram() as telegram:
        add = ("channel", "add", name, "--adapter", "telegram", "--agent",
               agent["name"], "--api-base-url", telegram.url,
               "--message-gap", "0")
        assert "check the token" in server.cli(*add, stdin="1:typo").stderr
        added = server.cli(*add, stdin=f"\ufeff{telegram.token}\r\n")
        assert added.returncode == 0, added.stderr

        ann = telegram.private("Ann \x1b[31m")
        ann.say("let me in")
        ann.say("please")
        code = code_in(ann.wait_for("code"))
        telegram.wait_until_confirmed()
        shown = server.cli("channel", "show", name).stdout
        assert code in shown and "\x1b" not in shown
        assert telegram.mention in server.cli("channel", "list").stdout
        assert "nobody waits" in server.cli(
            "channel", "allow", name, "AAAAAAAA").stderr
        assert server.cli(
            "channel", "allow", name, code.lower()).returncode == 0
        ann.wait_for("accepted. Please")
        assert (len(ann.texts), provider.requests) == (2, [])
        ann.say("hello")
        ann.wait_for("ok")

        server.cli("channel", "revoke", name, ann.id)
        ann.say("again")
        assert code_in(ann.wait_for_messages(4)[-1]) != code
        assert len(provider.requests) == 1

        rules = json.dumps([rule({"id": agent["name"]}, "sender", [ann.id])])
        assert server.cli("channel", "edit", name, "--routing", "-", "--deny",
                          "9", stdin=rules).returncode == 0
        assert "allowlist" in server.cli(
            "channel", "edit", name, "--routing", "-",
            stdin=json.dumps([rule(agent, allowlist=[])])).stderr
        edited = json.loads(
            server.cli("channel", "show", name, "--json").stdout)
        assert edited["routing"][0]["agentId"] == agent["id"]
        assert edited["globalDenyList"] == ["9"]

        assert server.cli("channel", "remove", name).returncode == 0
        assert name not in server.cli("credential", "list").stdout
        assert telegram.token not in server.log and not telegram.violations


def test_whatsapp_is_added_with_a_verify_token_made_up(server, agent):
    name = unique("line")
    with FakeWhatsApp() as whatsapp:
        add = ("channel", "add", name, "--adapter", "whatsapp", "--agent",
               agent["name"], "--api-base-url", whatsapp.url,
               "--phone-number-id", whatsapp.phone_number_id)
        assert "app-secret" in server.cli(*add, stdin=whatsapp.token).stderr
        added = server.cli(
            *add, stdin=f"{whatsapp.token}\n{whatsapp.app_secret}\n")
        path, whatsapp.verify_token = re.search(
            r"path (\S+) and the verify token (\w+)", added.stdout).groups()
        assert whatsapp.webhook.subscribe(
            f"http://127.0.0.1:{server.webhook_port}{path}")
        ann = whatsapp.user()
        ann.say("hello")
        ann.wait_for("code")
        server.cli("channel", "remove", name)


def test_rules_choose_the_agent_from_the_next_message(
        server, provider, model, agent, channel):
    other = server.create_agent(model, systemPrompt="I am the other.")
    ann, bob, eve = (channel.fake.private(n) for n in ("Ann", "Bob", "Eve"))
    channel.edit(public=True, globalDenyList=[eve.id],
                 routing=[rule(other, "sender", [bob.id]), rule(agent)])
    for person in eve, ann, bob:
        person.say(person.user["first_name"])
    channel.settle()
    assert (ann.texts, bob.texts, eve.texts) == (["re: Ann"], ["re: Bob"], [])
    assert {(c["title"], c["agentId"]) for c in channel.conversations()} == {
        (f"{channel.name}: Ann", agent["id"]),
        (f"{channel.name}: Bob", other["id"])}


def test_a_crowd_of_strangers_gets_only_so_many_codes(channel):
    for n in range(105):
        channel.fake.private(f"Stranger {n}").say("hello")
    channel.fake.wait_until_confirmed()
    assert len(channel.state()["strangers"]) == 100


def test_a_chat_can_be_given_a_conversation(
        server, provider, conversation, chat, channel):
    ann = channel.friend()
    chat.start(conversation, "from a terminal")
    chat.finish()
    server.admin.put(f"/api/v1{channel.path}/chats/{ann.id}",
                     {"conversationId": conversation["id"]}).expect(200)
    ann.say("from a phone")
    ann.wait_for("re: from a phone")
    assert "from a terminal" in provider.requests[-1].text("user")

    # What the operator says there is not for the chat.
    chat.start(conversation, "private")
    chat.finish()
    channel.settle()
    assert ann.texts == ["re: from a phone"]

    revision = server.summary(conversation)["revision"]
    server.admin.delete(f"/conversations/{conversation['id']}",
                        {"If-Match": f'"{revision}"'}).expect(200)
    ann.say("afresh")
    ann.wait_for("re: afresh")
    assert provider.requests[-1].parts("user") == ["afresh"]


def test_a_bad_token_is_shown_and_a_new_one_sends_what_waited(
        server, provider, channel):
    ann, gate = channel.friend(), provider.hold(then=["late"])
    ann.say("hello")
    gate.wait()
    channel.fake.token += "x"
    gate.release()
    until(lambda: "check the channel's token" in (
        channel.state()["problem"] or ""), "the problem")
    server.set_credential(f"channel:{channel.name}:token", channel.fake.token)
    ann.wait_for("late")
    until(lambda: channel.state()["state"] == "running", "the recovery")

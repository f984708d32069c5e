"""No message of a chat is lost or answered twice, whatever fails."""
import pytest

from support.api import Api, if_match
from support.channel import REPEAT, joined
from support.script import ToolCall
from support.wait import until

pytestmark = pytest.mark.shared
SETTINGS = {"webhook.port": 0}


@pytest.fixture
def platform():
    return "telegram"


@pytest.fixture
def channel(platform, server, provider, agent):
    with joined(platform, server, provider, agent) as channel:
        yield channel


whatsapp = pytest.mark.parametrize("platform", ["whatsapp"])


def test_an_update_that_comes_again_is_answered_once(provider, channel):
    ann = channel.friend()
    said = ann.say("once")
    channel.settle()
    channel.fake.restart_ids()
    channel.fake.push("message", said.wire())
    channel.fake.push("message", {"of": "no known kind"})
    ann.say("twice")
    channel.settle()
    assert ann.texts == ["re: once", "re: twice"]


@pytest.mark.own_server(SETTINGS)
def test_a_stop_is_told_and_the_backlog_answered_in_order(
        server, provider, channel):
    ann, gate = channel.friend(), provider.hold()
    ann.say("cut")
    ann.say("0")
    gate.wait()
    channel.fake.wait_until_confirmed()
    server.kill()
    for n in range(1, 4):
        ann.say(str(n))
    server.start()
    ann.wait_for("re: 3")
    assert "server stopped" in ann.texts[0]
    assert [text[-1] for text in ann.texts[1:]] == list("0123")


@pytest.mark.own_server(SETTINGS)
def test_a_send_in_doubt_is_repeated_and_marked(server, channel):
    ann = channel.friend()
    for role in "channeld", "egressd":
        gate = channel.fake.hold("sendMessage", accepted=True)
        ann.say(role)
        gate.wait()
        server.kill_child(role)
        ann.wait_for(f"{REPEAT}re: {role}")
    channel.fake.cut("sendMessage")
    ann.say("cut")
    ann.wait_for(f"{REPEAT}re: cut")

    # journald is told again how it went, so nothing is in doubt.
    gate = channel.fake.hold("sendMessage", accepted=True)
    ann.say("journald")
    gate.wait()
    server.kill_child("journald", replaced=False)
    gate.release()
    channel.settle()
    assert [text.removeprefix(REPEAT)[4:] for text in ann.texts] == [
        "channeld", "channeld", "egressd", "egressd", "cut", "cut", "journald"]


@pytest.mark.own_server(SETTINGS)
def test_a_rate_limit_outlasts_a_restart(server, channel):
    ann = channel.friend()
    channel.fake.throttle("sendMessage", retry_after=5)
    ann.say("wait")
    until(lambda: "429" in (channel.state()["problem"] or ""), "the refusal")
    server.restart()
    ann.wait_for("re: wait")
    assert ann.texts == ["re: wait"]
    assert len(channel.fake.calls_to("sendMessage")) == 2


@pytest.mark.own_server(SETTINGS)
def test_what_a_backup_held_is_marked_after_a_restore(
        server, make_server, channel):
    ann, file = channel.friend(), server.home / "backup.tar.gz"
    channel.fake.fail("sendMessage", 401)
    ann.say("hello")
    until(lambda: channel.state()["problem"], "the refusal")
    assert server.cli("backup", file).returncode == 0
    server.stop()
    channel.server = restored = make_server()
    assert restored.cli("restore", file).returncode == 0
    restored.start().set_credential(
        f"channel:{channel.name}:token", channel.fake.token)
    ann.wait_for(f"{REPEAT}re: hello")


@pytest.mark.own_server(SETTINGS)
def test_an_upgrade_hands_a_channel_over(server, provider, agent, channel):
    ann, gate = channel.friend(), provider.hold("Half", then=[" and half"])
    ann.say("go")
    ann.wait_for("Half")
    assert server.cli("upgrade").returncode == 0
    gate.release()
    ann.say("more")
    channel.settle()
    assert ann.texts == ["Half and half", "re: more"]
    assert channel.fake.conflicts == 0


def test_a_file_is_sent_once_though_its_agent_restarts(
        server, provider, agent, channel):
    ann, gate = channel.friend(), provider.hold(then=["late"])
    gate.release()
    ann.say("start")
    ann.wait_for("late")
    provider.reply(ToolCall("bash", {"command": "echo hello > a.txt"}),
                   ToolCall("send_file", {"path": "a.txt"}))
    gate = provider.hold()
    ann.say("go")
    gate.wait()
    server.cli("agent", "restart", agent["name"], "--now")
    ann.wait_for("on its way")
    assert [m.file.data for m in ann.shown if m.file] == [b"hello\n"]


def test_the_platforms_own_rates_are_kept(server, provider, agent):
    with joined("telegram", server, provider, agent,
                messageGapMs=None) as channel:
        ann = channel.friend()
        for _ in range(4):
            ann.say("/status")
        ann.wait_for_messages(4)
        assert len(channel.fake.calls_to("sendMessage")) == 4


def test_an_undeliverable_reply_is_shown(server, channel):
    ann, bob = channel.friend(), channel.friend("Bob")
    ann.blocked = True
    ann.say("hello")
    bob.say("hello")
    channel.settle()
    assert bob.texts == ["re: hello"]
    [failure] = channel.state()["failures"]
    assert failure["chat"] == str(ann.id)
    assert "blocked by the user" in server.cli(
        "channel", "show", channel.name).stdout


def test_one_chat_waits_alone_and_its_deleted_reply_is_shown(server, channel):
    ann, bob = channel.friend(), channel.friend("Bob")
    channel.fake.throttle("sendMessage", retry_after=3600)
    ann.say("held")
    until(lambda: channel.state()["problem"], "the refusal")
    [held] = channel.conversations()
    bob.say("hello")
    bob.wait_for("re: hello")

    server.admin.delete(f"/conversations/{held['id']}",
                        if_match(held["revision"])).expect(200)
    [failure] = channel.state()["failures"]
    assert failure["conversationId"] == held["id"]


def test_a_rival_poller_is_reported_and_outlasted(channel):
    ann = channel.friend()
    channel.fake.wait_for_poll()
    channel.fake.webhook = "https://elsewhere.example"
    until(lambda: "409" in (channel.state()["problem"] or ""), "the conflict")
    ann.say("hello")
    ann.wait_for("re: hello")


def test_outages_that_are_over_do_not_lengthen_the_next_wait(channel):
    ann = channel.friend()
    # Doubled each time, the last wait would outlast any patience.
    for n in range(6):
        channel.fake.break_down("getUpdates")
        until(lambda: channel.state()["problem"], "the outage")
        ann.say("/status")
        ann.wait_for_messages(n + 1)


def test_a_file_that_is_gone_does_not_silence_the_channel(channel):
    ann = channel.friend()
    channel.fake.fail("file", 404)
    ann.send_document(b"hello", "a.txt")
    assert "token" not in ann.wait_for("could not be had").text


@whatsapp
@pytest.mark.own_server(SETTINGS)
def test_the_answer_to_a_press_is_marked_if_repeated(server, channel):
    ann = channel.friend()
    gate = channel.fake.hold("messages", accepted=True)
    ann.send("interactive", {"button_reply": {"id": "old"}})
    gate.wait()
    server.kill_child("channeld")
    first, second = ann.wait_for_messages(2)
    assert second.text == REPEAT + first.text


@whatsapp
def test_a_strangers_press_that_comes_again_is_refused_once(channel):
    eve = channel.fake.user("Eve")
    with channel.fake.webhook.together(copies=2):
        eve.send("interactive", {"button_reply": {"id": "old"}})
    eve.say("hello")
    eve.wait_for("code")
    assert eve.texts[:-1] == ["You may not answer this."]


@whatsapp
def test_only_a_signed_webhook_is_believed(server, provider, channel):
    ann, hook = channel.friend(username="ann"), channel.fake.webhook
    assert hook.verify("<b>1")[0] == 200
    assert hook.verify("1", token="wrong")[0] == 403
    assert hook.verify("1", mode="other")[0] == 403
    said = ann.say("hello")
    channel.settle()
    said.value["messages"][0]["id"] += "2"
    body = hook.body(said.value)
    for signature in ("", "sha256=", hook.signature(body, "wrong"),
                      hook.signature(body + b" ")):
        assert hook.post(body, signature) == 403
    assert hook.post(b"{") == 400
    said.value["metadata"]["phone_number_id"] = "1"
    assert hook.post(hook.body(said.value)) == 200
    assert hook.post(b'{"entry": [1, {"changes": 2}]}') == 200
    assert Api(server.webhook_port, None).post(
        "/webhooks/other", body).status == 404
    channel.settle()
    assert ann.texts == ["re: hello"]
    ann.wait_for_typing()


@whatsapp
def test_late_and_repeated_webhooks_are_put_in_order(channel):
    ann = channel.friend()
    with channel.fake.webhook.together(batch=False, copies=2, reverse=True):
        for n in range(3):
            ann.say(str(n), age=600 - n)
    ann.wait_for("re: 2")
    channel.settle()
    assert ann.texts == ["re: 0", "re: 1", "re: 2"]


@whatsapp
def test_whatsapp_is_waited_for_and_its_late_failure_shown(channel):
    ann = channel.friend()
    channel.fake.fail("messages", 130429)
    ann.say("slowly")
    assert ann.wait_for("slowly").text == "re: slowly"
    channel.fake.fail_later(131047)
    ann.say("too late")
    [failure] = until(lambda: channel.state()["failures"], "the failure")
    assert "later than a day" in failure["problem"]

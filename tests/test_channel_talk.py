"""What people can do in a chat, on each platform."""
import pytest

from support.channel import PNG, joined
from support.script import Cut, Status, ToolCall
from support.wait import until

pytestmark = pytest.mark.shared
SETTINGS = {"webhook.port": 0}
TOUCH = ToolCall("bash", {"command": "echo '```<b>' >> log"})

both = pytest.mark.parametrize("platform", ["telegram", "whatsapp"])


@pytest.fixture
def platform():
    return "telegram"


@pytest.fixture
def channel(platform, server, provider, agent):
    with joined(platform, server, provider, agent) as channel:
        yield channel


def configure(server, agent, **changes):
    server.admin.put(f"/agents/{agent['id']}", changes).expect(200)


@both
def test_markdown_arrives_whole_in_valid_pieces(provider, channel):
    ann = channel.friend()
    lines = [f"line {n} 😀 a<b & c" for n in range(500)]
    provider.reply("**Bold** words\n\n```c\n" + "\n".join(lines) + "\n```")
    ann.say("go")
    ann.wait_for("line 499 ")
    assert len(ann.shown) > 2
    assert [line for text in ann.texts
            for line in text.replace("```", "").splitlines()
            if line.startswith("line")] == lines
    first = ann.shown[0]
    assert (first.raw.startswith("<b>Bold</b>") if channel.telegram
            else first.text.startswith("*Bold*"))


def test_refused_markup_goes_as_plain_text(provider, channel):
    ann = channel.friend()
    channel.fake.fail("sendMessage", reason="can't parse entities: odd")
    ann.say("**a < b**")
    message = ann.wait_for("a < b")
    assert (message.parse_mode, len(ann.shown)) == (None, 1)


def test_a_reply_that_shows_nothing_is_not_silence(provider, channel):
    ann = channel.friend()
    provider.reply("\N{ZERO WIDTH SPACE}")
    ann.say("go")
    ann.wait_for("…")


def test_a_reply_grows_in_one_message(provider, channel):
    ann = channel.friend()
    gate = provider.hold("Taken **back", then=[Cut()])
    provider.reply("The whole answer")
    ann.say("go")
    ann.wait_for_typing()
    draft = ann.wait_for("Taken")
    gate.release()
    channel.settle()
    assert ann.shown == [draft] and draft.text == "The whole answer"


def test_a_deleted_draft_is_sent_anew(provider, channel):
    ann, gate = channel.friend(), provider.hold("Half", then=[" and half"])
    ann.say("go")
    ann.wait_for("Half").deleted = True
    gate.release()
    assert ann.wait_for("and half").text == "Half and half"


@both
def test_photos_and_files_go_both_ways(server, provider, agent, channel):
    ann, data = channel.friend(), bytes(range(256)) * 2000
    (ann.send_photo if channel.telegram else ann.send_image)(
        PNG, caption="look")
    ann.send_document(data, '../we"ird\n.pdf', caption="read")
    ann.say("and then")
    ann.wait_for("re: and then")
    assert len(provider.requests[0].parts("image")) == 1
    assert "look" in provider.requests[0].text("user")
    [saved] = (server.data / "homes" / agent["id"]).rglob("*.pdf")
    assert (saved.name, saved.read_bytes()) == ("we_ird_.pdf", data)

    (server.workspace(agent) / "plot.png").write_bytes(PNG)
    provider.reply(
        "Here:", ToolCall("send_file", {"path": "plot.png", "caption": "<P>"}),
        ToolCall("send_file", {"path": f"~/attachments/{saved.parent.name}/"
                               + saved.name}),
        ToolCall("send_file", {"path": "missing"}))
    provider.reply("That is all.")
    ann.say("send them")
    ann.wait_for("That is all.")
    assert ann.texts[-4:] == ["Here:", "<P>", "", "That is all."]
    photo, document = ann.shown[-3:-1]
    assert (photo.text, photo.file.data) == ("<P>", PNG)
    assert photo.kind in ("photo", "image")
    assert (document.file.name, document.file.data) == (saved.name, data)
    assert "No such file" in provider.requests[-1].parts("tool_result")[-1]


def test_only_a_chat_offers_send_file(provider, conversation, chat):
    chat.start(conversation)
    chat.finish()
    assert "send_file" not in provider.requests[-1].tools


def test_an_attachment_that_cannot_be_had_is_said_so(provider, channel):
    ann = channel.friend()
    ann.say("", kind="document", media={"file_id": "x", "file_size": 1 << 30})
    ann.wait_for("over the limit of 20 MiB")
    ann.send_sticker()
    ann.wait_for("re: [A sticker: 👍]")
    assert len(provider.requests) == 1


def test_a_group_is_answered_on_a_mention_and_by_topic(provider, channel):
    telegram = channel.fake
    ann = channel.friend().user
    group = telegram.group(user=ann, forum=True)
    topic = group.topic(user=telegram.bot)
    for text in ("chatter", "/new@other_bot", "/weather",
                 f"{telegram.mention}_2 hi", f"me{telegram.mention}"):
        topic.say(text)
    group.say(f"{telegram.mention.upper()} one")
    topic.say(f"two, {telegram.mention}")
    channel.settle()
    group.say("three", reply_to=group.shown[0])
    topic.say(f"/status{telegram.mention}")
    channel.settle()
    assert [text.split()[-1] for text in group.texts] == ["one", "three"]
    assert topic.texts[0] == f"re: Ann: two, {telegram.mention}"
    assert "idle" in topic.texts[1] and len(provider.requests) == 3
    assert "two" not in provider.requests[-1].text("user")


@both
def test_people_are_listed_as_one_writes_them(provider, channel):
    if channel.telegram:
        ann, eve = (channel.fake.private(n, n) for n in ("ann", "eve"))
        channel.edit(allowedUsers=[ann.id, eve.id], globalDenyList=["@Eve"])
    else:
        ann, eve = channel.fake.user("Ann"), channel.fake.user("Eve")
        users = [f"+1 (555) 555-{user.phone[-4:]}" for user in (ann, eve)]
        channel.edit(allowedUsers=users, globalDenyList=[
            f"+{eve.phone}", f"+{ann.phone}0", f"+{ann.phone[:-1]}"])
    eve.say("hello")
    ann.say("hello")
    channel.settle()
    assert (ann.texts, eve.texts) == (["re: hello"], [])


def test_a_command_may_follow_a_mention(provider, channel):
    group = channel.fake.group(user=channel.friend().user)
    group.say(f"{channel.fake.mention} /stop")
    group.wait_for("Nothing is running")
    assert not provider.requests


@pytest.mark.parametrize("announced", [True, False])
def test_a_group_keeps_its_conversation_under_a_new_id(
        provider, agent, channel, announced):
    telegram = channel.fake
    group = telegram.group(user=channel.friend().user, basic=True)
    channel.edit(routing=[{"agentId": agent["id"], "condition": {
        "type": "group", "ids": [group.id]}}])
    gate = provider.hold(then=["moved"])
    group.say(f"{telegram.mention} before")
    gate.wait()
    larger = group.migrate(announced)
    gate.release()
    larger.wait_for("moved")
    larger.say(f"{telegram.mention} after")
    larger.wait_for("after")
    assert "before" in provider.requests[-1].text("user")


@both
def test_an_approval_is_a_button(server, provider, agent, channel):
    configure(server, agent, askTools=["bash"])
    ann, log = channel.friend(), server.workspace(agent) / "log"
    provider.reply("First this.", TOUCH)
    provider.reply(TOUCH)
    ann.say("go")
    asked = ann.wait_for_buttons()
    assert ann.texts[0] == "First this." and "<b>' >> log" in asked.text
    deny = asked.buttons["Deny"]
    ann.press(asked, "Allow")
    second = ann.wait_until(
        lambda m: "Deny" in m.buttons and m is not asked, "more buttons")
    if channel.telegram:
        assert "already" in ann.press(asked, data=deny).wait()["text"]
        assert list(asked.buttons) == ["✓ Allow"]
    else:
        ann.press(asked, "Deny")
        ann.wait_for("already allowed")
    ann.press(second, "Deny")
    ann.wait_for("The user denied")
    assert log.read_text() == "```<b>\n"


def test_only_an_allowed_sender_of_that_chat_may_press(
        server, provider, agent, channel):
    configure(server, agent, askTools=["bash"])
    telegram = channel.fake
    ann, bob, guest = (telegram.private(n) for n in ("Ann", "Bob", "Eve"))
    channel.edit(public=True, routing=[
        {"agentId": agent["id"],
         "condition": {"type": "sender", "ids": [ann.id, bob.id]}},
        {"agentId": agent["id"], "condition": {"type": "default"}}])
    group = telegram.group(user=ann.user)
    provider.reply(TOUCH)
    group.say(f"{telegram.mention} go")
    asked = group.wait_for_buttons()
    for public in True, False:
        channel.edit(public=public)
        assert "may not" in group.press(
            asked, "Allow", user=guest.user).wait()["text"]
    bob.say("/status")
    assert "no longer" in bob.press(
        bob.wait_for("idle"), data=asked.buttons["Allow"]).wait()["text"]
    assert len(provider.requests) == 1
    group.press(asked, "Allow", user=bob.user)
    group.wait_for("re: ")


@both
def test_a_question_takes_a_button_or_words(provider, channel):
    ann = channel.friend()
    options = [f"{'A long option ' * 5}{n}" for n in range(5)]
    provider.reply(ToolCall("ask_user", {"question": "Q", "options": options}))
    provider.reply(ToolCall("ask_user", {"question": "Your name?"}))
    ann.say("go")
    asked = ann.wait_for_buttons()
    assert options[4] in asked.text
    ann.press(asked, list(asked.buttons)[3])
    ann.wait_for("Your name?")
    ann.say("Ann")
    ann.wait_for("re: Ann")
    assert provider.requests[-1].parts("tool_result") == [options[3], "Ann"]


@both
def test_messages_queue_and_stop_drops_them(provider, channel):
    ann, gate = channel.friend(), provider.hold()
    for text in "one", "two", "three", "/status":
        ann.say(text)
    assert "Queued messages: 2" in ann.wait_for("working").text
    gate.wait()
    ann.say("/stop")
    ann.wait_for("dropped with it: 2")
    ann.say("/stop")
    ann.wait_for("Nothing is running")
    assert len(provider.requests) == 1


def test_a_backlog_longer_than_a_queue_is_stopped_whole(provider, channel):
    ann, gate = channel.friend(), provider.hold()
    for n in range(110):
        ann.say(f"message {n}")
    gate.wait()
    ann.say("/stop")
    ann.say("after")
    ann.wait_for("re: after")
    assert [text[-4:] for text in ann.texts[:2]] == ["100.", ": 9."]


def test_commands_keep_their_place(server, provider, model, agent, channel):
    second = model.replace("model-one", "model-two")
    configure(server, agent, fallbackModels=[second])
    ann = channel.friend()
    for text in ("one", "two", f"/model {second}", "three", "/new", "four",
                 "/model other/x", "/skills"):
        ann.say(text)
    ann.wait_for("re: four")
    assert [(r.model, r.parts("user")) for r in provider.requests] == [
        ("model-one", ["one"]), ("model-one", ["one", "two"]),
        ("model-two", ["one", "two", "three"]), ("model-one", ["four"])]
    assert f"/model {second}" in ann.wait_for("not one of").text
    ann.wait_for("no skills")
    ann.say("/help")
    listed = ann.wait_for("/help").text
    assert all(f"/{c['command']}:" in listed for c in channel.fake.commands)


@both
def test_a_failure_is_told(server, provider, agent, channel):
    ann = channel.friend()
    provider.reply(Status(400, "no such *model*"))
    ann.say("go")
    ann.wait_for("The turn failed")
    server.admin.post(f"/agents/{agent['id']}/disable").expect(200)
    ann.say("later")
    ann.wait_for("disabled")
    server.admin.post(f"/agents/{agent['id']}/enable").expect(200)
    ann.wait_for("re: ")


def schedules(server, agent):
    return [each for each in server.admin.get(
        "/api/v1/schedules").json["items"] if each["agentId"] == agent["id"]]


HOURLY = ToolCall("schedule", {"action": "add", "prompt": "p", "every": "1h"})


def test_a_schedule_follows_new_and_pauses_for_a_denied_sender(
        server, provider, agent, channel):
    ann = channel.friend()
    provider.reply(HOURLY)
    ann.say("remind me")
    ann.say("/new")
    ann.wait_for("new conversation")
    [schedule], [current] = schedules(server, agent), channel.conversations()
    assert (schedule["conversationId"], current["lastSeq"]) == (
        current["id"], 0)

    gate = provider.hold()
    ann.say("one")
    ann.say("two")
    gate.wait()
    channel.fake.wait_until_confirmed()
    channel.edit(globalDenyList=[ann.id])
    channel.settle()
    assert schedules(server, agent)[0]["state"] == "paused"
    assert "two" not in provider.requests[-1].text("user")


def test_a_guest_cannot_schedule_or_stop_a_group(provider, channel):
    telegram, ann = channel.fake, channel.friend()
    channel.edit(public=True)
    group, guest = telegram.group(user=ann.user), telegram.user("Eve")
    group.say(f"{telegram.mention} hello", user=guest)
    group.say(f"{telegram.mention} hello")
    group.say("/new", user=guest)
    group.wait_for("may not")
    channel.settle()
    assert ["schedule" in r.tools for r in provider.requests] == [False, True]


def test_a_reply_to_a_photo_brings_the_photo(provider, channel):
    group = channel.fake.group(user=channel.friend().user)
    group.say(f"{channel.fake.mention} what?", reply_to=group.send_photo(PNG))
    group.wait_for("re: ")
    assert len(provider.requests[0].parts("image")) == 1


def test_stop_drops_what_waits_for_a_disabled_agent(server, agent, channel):
    ann = channel.friend()
    server.admin.post(f"/agents/{agent['id']}/disable").expect(200)
    ann.say("later")
    ann.say("/stop")
    ann.wait_for("dropped: 1")


def test_a_huge_reply_is_cut_with_a_note(provider, channel):
    ann = channel.friend()
    provider.reply("start ", "word " * 60000)
    ann.say("go")
    ann.wait_for("too long for a chat")
    assert ann.texts[0].startswith("start word word")


def test_a_notification_turn_is_sent_too(provider, channel):
    ann = channel.friend()

    def answer(request):
        if "the errand" in request.parts("user")[0]:
            until(lambda: ann.texts, "the first reply")
            return ["errand done"]
        return ["Report: done" if "Automated" in request.parts("user")[-1]
                else "Started"]

    provider.otherwise = answer
    provider.reply(ToolCall("agent", {
        "prompt": "the errand", "description": "d",
        "run_in_background": True}))
    ann.say("go")
    ann.wait_for("Report: done")
    assert ann.texts == ["Started", "Report: done"]

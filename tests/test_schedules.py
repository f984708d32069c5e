"""Turns that begin at set times. tests/unit/journald has the calendar's cases
and those that need a clock to set."""
import contextlib
import datetime
import json
import sqlite3
import zoneinfo

import pytest

from support.api import if_match
from support.channel import joined
from support.chat import events, message
from support.script import Status, ToolCall
from support.wait import until

pytestmark = pytest.mark.shared

SCHEDULES = "/api/v1/schedules"


def add(server, conversation, prompt="Report.", **timing):
    return server.admin.post(SCHEDULES, {
        "conversationId": conversation["id"], "prompt": prompt,
    } | (timing or {"every": "1d"})).expect(201)


def path(schedule, verb=""):
    return f"{SCHEDULES}/{schedule['id']}{verb}"


def listed(server, agent):
    return server.admin.get(
        f"{SCHEDULES}?agentId={agent['id']}").expect(200)["items"]


def last_run(server, schedule, status):
    def found():
        run = server.admin.get(path(schedule)).expect(200)["lastRun"]
        return run and run["status"] == status and run
    return until(found, f"a run that is {status}")


def muster(server, *words, **options):
    result = server.cli("schedule", *words, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def offered(provider):
    return "schedule" in provider.requests[-1].tools


@pytest.fixture
def use(provider, chat, conversation):
    """Has the model call the tool once for each input; gives the results."""
    def run(*inputs, within=conversation):
        provider.reply(*[ToolCall("schedule", each) for each in inputs])
        return events(chat.turn(within), "tool_result")
    return run


def test_an_operator_adds_one_and_reads_its_result(server, provider, agent):
    provider.reply("All is well.")
    prompt = "Check the 'café' %s.\n\x1b[2JBe brief."
    said = muster(server, "add", agent["name"], "--in", "1s",
                  "--prompt-file", "-", stdin=f"\ufeff{prompt}\r\n")
    [schedule] = listed(server, agent)
    assert schedule["id"] in said
    run = last_run(server, schedule, "completed")
    heard = provider.requests[-1].text("user")
    assert prompt in heard and "The operator wrote" in heard
    assert "It is now " in heard and "approves nothing" not in heard
    conversation = {"id": schedule["conversationId"]}
    asked, _ = server.messages(conversation)
    assert (asked["origin"], asked["turnId"]) == (
        "notification", run["turnId"])
    assert server.summary(conversation)["title"].startswith("Schedule: Check")
    assert "All is well." in server.cli(
        "conversation", "show", conversation["id"]).stdout
    for shown in (muster(server, "show", schedule["id"]),
                  muster(server, "list", agent["name"])):
        assert "finished" in shown and "completed" in shown
        assert "'café' %s" in shown and "\x1b" not in shown
    muster(server, "remove", schedule["id"])
    assert listed(server, agent) == []
    assert len(server.messages(conversation)) == 2


def test_cron_goes_by_the_named_zone_or_the_local_one(
        server, agent, conversation):
    for flags, zone in (((), "Asia/Kathmandu"),
                        (("--time-zone", "Europe/Oslo"), "Europe/Oslo")):
        schedule = json.loads(muster(
            server, "add", agent["name"], "Go", "--cron", "30 9 29 feb *",
            "--conversation", conversation["id"][:8], "--json", *flags,
            env={"TZ": "Asia/Kathmandu"}))
        assert schedule["conversationId"] == conversation["id"]
        assert datetime.datetime.fromisoformat(schedule["nextAt"]).astimezone(
            zoneinfo.ZoneInfo(zone)).strftime("%m-%d %R") == "02-29 09:30"


def test_it_is_paused_run_by_hand_and_resumed(server, conversation):
    schedule = add(server, conversation)
    muster(server, "pause", schedule["id"])
    muster(server, "run", schedule["id"])
    last_run(server, schedule, "completed")
    assert server.admin.get(path(schedule)).json["nextAt"] is None
    muster(server, "resume", schedule["id"])
    assert server.admin.get(path(schedule)).json["nextAt"] == (
        schedule["nextAt"])


def test_a_slow_run_is_not_overlapped(server, provider, conversation):
    gate = provider.hold()
    schedule = add(server, conversation, every="1s")
    gate.wait()
    until(lambda: last_run(server, schedule, "running")["skipped"], "a skip")
    assert server.admin.get(
        f"/api/v1/conversations/{conversation['id']}/queue"
    ).json["items"] == []
    gate.release()
    until(lambda: len(provider.requests) > 1, "the next run")
    server.admin.delete(path(schedule)).expect(200)


def test_a_waiting_run_can_be_edited_in_the_queue(
        server, provider, conversation, chat):
    gate = provider.hold()
    chat.start(conversation)
    gate.wait()
    schedule = add(server, conversation)
    run = server.admin.post(path(schedule, "/run")).expect(200)["lastRun"]
    text = "Instead. " * 40_000
    server.admin.put(
        f"/api/v1/conversations/{conversation['id']}/queue/{run['turnId']}",
        {"text": text}).expect(200)
    gate.release()
    last_run(server, schedule, "completed")
    assert text in provider.requests[-1].text("user")


def test_capped_and_failed_runs_are_shown(
        server, provider, agent, conversation):
    schedule = add(server, conversation)
    provider.reply(Status(400, "no such thing"))
    server.admin.post(path(schedule, "/run")).expect(200)
    last_run(server, schedule, "failed")
    server.admin.put(f"/agents/{agent['id']}", {"dailyTokens": 1}).expect(200)
    server.admin.post(path(schedule, "/run")).expect(200)
    last_run(server, schedule, "failed")
    shown = muster(server, "show", schedule["id"])
    assert "no such thing" in shown and "the daily cap of 1" in shown
    assert len(provider.requests) == 1


def test_a_disabled_agents_run_waits_for_it(server, agent, conversation):
    server.admin.post(f"/agents/{agent['id']}/disable").expect(200)
    schedule = add(server, conversation, **{"in": "1s"})
    assert "disabled" in last_run(server, schedule, "waiting")["reason"]
    server.admin.post(f"/agents/{agent['id']}/enable").expect(200)
    last_run(server, schedule, "completed")


def test_it_goes_with_its_conversation_or_agent(server, agent, conversation):
    other = server.create_conversation(agent)
    add(server, conversation)
    kept = add(server, other)
    server.admin.delete(f"/conversations/{conversation['id']}",
                        if_match(conversation["revision"])).expect(200)
    assert [each["id"] for each in listed(server, agent)] == [kept["id"]]
    server.admin.delete(f"/agents/{agent['id']}").expect(200)
    server.admin.get(path(kept)).expect(404)
    assert "archived" in server.admin.post(SCHEDULES, {
        "conversationId": other["id"], "prompt": "p", "in": "1h",
    }).expect(409)["error"]


@pytest.mark.own_server
def test_runs_missed_while_the_server_was_down_make_one(
        server, provider, conversation):
    schedule = add(server, conversation, every="1h")
    server.kill()
    week = 7 * 86_400_000
    with contextlib.closing(
            sqlite3.connect(server.data / "journal/muster.db")) as db, db:
        db.execute("UPDATE due SET at = at - ?", [week])
        db.execute("UPDATE schedule SET at = at - ?1, next_at = next_at - ?1,"
                   " holds_from = holds_from - ?1", [week])
    server.start()
    last_run(server, schedule, "completed")
    after = server.admin.get(path(schedule)).json
    assert after["nextAt"] == schedule["nextAt"]
    assert len(after["runs"]) == len(provider.requests) == 1


def test_bad_input_is_refused_and_makes_nothing(server, model, agent):
    foreign = server.create_conversation(server.create_agent(model))
    good = {"agentId": agent["id"], "prompt": "p", "every": "1h"}
    for change, status, reason in [
            ({"prompt": " "}, 400, "prompt must be"),
            ({"prompt": "p" * 32769}, 400, "32768 bytes"),
            ({"prompt": "p" * 400_000}, 400, "32768 bytes"),
            ({"every": 60}, 400, "Expected string"),
            ({"in": "1h"}, 400, "one of at, in"),
            ({"zone": "UTC"}, 400, "zone"),
            ({"timeZone": "Europe/Atlantis"}, 400, "no time zone"),
            ({"agentId": "absent"}, 404, "no agent"),
            ({"conversationId": "absent"}, 404, "no conversation"),
            ({"conversationId": foreign["id"]}, 400, "another agent's")]:
        assert reason in server.admin.post(
            SCHEDULES, good | change).expect(status)["error"]
    assert server.admin.get(
        f"/conversations?agentId={agent['id']}").json["items"] == []
    longest = "\x01" * 32768
    assert server.admin.post(SCHEDULES, good | {"prompt": longest}).expect(
        201)["prompt"] == longest


def test_an_agent_sets_a_reminder(server, provider, agent, use):
    [added] = use({"action": "add", "prompt": "Say: tea!", "in": "1s",
                   "cron": "", "timeZone": None})
    [schedule] = listed(server, agent)
    assert added["content"].startswith(f"Added {schedule['id']}: once, by you")
    last_run(server, schedule, "completed")
    heard = provider.requests[-1].text("user")
    assert "approves nothing" in heard and "You left yourself" in heard


def test_a_run_reaches_its_chat_even_after_a_new_start(
        server, provider, agent):
    with joined("telegram", server, provider, agent) as channel:
        ann = channel.friend()
        provider.reply(ToolCall(
            "schedule", {"action": "add", "prompt": "Tea", "every": "1d"}))
        ann.say("Remind me daily")
        ann.wait_for("Added ")
        ann.say("/new")
        ann.wait_for("a new conversation")
        provider.reply("Time for tea.")
        [schedule] = listed(server, agent)
        muster(server, "run", schedule["id"])
        ann.wait_for("Time for tea.")


def test_an_agent_removes_only_its_own_in_its_conversation(
        server, agent, conversation, use):
    add(server, conversation, "The operator's")
    use({"action": "add", "prompt": "Mine", "cron": "0 9 1 1 *",
         "timeZone": "Asia/Tokyo"})
    theirs, mine = [{"action": "remove", "id": each["id"]}
                    for each in listed(server, agent)]
    nothing, absent = use({"action": "list"}, mine,
                          within=server.create_conversation(agent))
    assert "has no schedules" in nothing["content"] and absent["isError"]
    both, refused, removed = use({"action": "list"}, theirs, mine)
    assert "every 1d, by the operator" in both["content"]
    assert "01-01 09:00:00 +0900 (Asia/Tokyo): Mine" in both["content"]
    assert refused["isError"] and not removed["isError"]
    assert [each["id"] for each in listed(server, agent)] == [theirs["id"]]


def test_who_is_offered_the_tool(server, provider, model, conversation, chat):
    provider.reply(ToolCall("agent", {"prompt": "p", "description": "d"}))
    chat.turn(conversation)
    assert ["schedule" in request.tools for request in provider.requests] == [
        True, False, True]
    chat.send(message(conversation, resumable=False))
    assert chat.finish()[-1]["type"] == "done" and not offered(provider)
    for tools in ["read"], ["schedule"]:
        chat.turn(server.create_conversation(
            server.create_agent(model, tools=tools)))
        assert offered(provider) == ("schedule" in tools)

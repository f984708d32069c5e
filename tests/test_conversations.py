"""Conversations over HTTP: revisions, paging, tombstones, messages, replay."""
import base64
import concurrent.futures
import json

import pytest

from support.api import if_match
from support.chat import events, new_id, outcome
from support.script import Status

pytestmark = pytest.mark.shared


def path_of(conversation):
    return f"/conversations/{conversation['id']}"


def replay_path(agent_id, conversation_id):
    return f"/agents/{agent_id}/conversations/{conversation_id}/events"


def cursor(**fields):
    encoded = base64.urlsafe_b64encode(json.dumps(fields).encode())
    return encoded.decode().rstrip("=")


def pages(api, path, parameter):
    found = [api.get(path).expect(200)]
    while following := found[-1]["nextCursor"]:
        assert len(found) < 20, "the pages never end"
        found.append(api.get(f"{path}&{parameter}={following}").expect(200))
    return found


def change(server, method, conversation, revision):
    return server.mobile.request(
        method, path_of(conversation), {"title": "Changed"},
        if_match(revision))


@pytest.mark.parametrize("mount", ["admin", "mobile"])
def test_a_new_conversation(server, agent, mount):
    api = getattr(server, mount)
    created = api.post(
        "/conversations", {"agentId": agent["id"], "requestId": new_id()})
    summary = created.expect(201)
    assert summary == {
        "id": summary["id"], "agentId": agent["id"],
        "agentName": agent["name"], "title": "New Conversation",
        "revision": 1, "status": "idle", "kind": "user", "lastSeq": 0,
        "activeTurnId": None, "owningIssueId": None, "projectId": None,
        "lastMessagePreview": None,
        "createdAt": summary["createdAt"], "updatedAt": summary["createdAt"],
    }
    fetched = api.get(path_of(summary))
    assert fetched.expect(200) == summary
    assert created.headers["ETag"] == fetched.headers["ETag"] == '"1"'


def test_body_strings_are_trimmed(server, agent):
    summary = server.create_conversation(
        agent, agentId=f" {agent['id']} ", title="\t Plans \n",
        owningIssueId=" I-1 ", projectId=" P ")
    assert summary.items() >= {
        "title": "Plans", "owningIssueId": "I-1", "projectId": "P"}.items()


def test_a_title_may_have_a_thousand_characters(server, agent):
    title = "é" * 1000
    assert server.create_conversation(agent, title=title)["title"] == title


@pytest.mark.parametrize("fields", [
    {"agentId": ...}, {"requestId": ...}, {"agentId": " "}, {"agentId": 7},
    {"requestId": ""}, {"requestId": None}, {"requestId": "r" * 1001},
    {"title": " \n"}, {"title": None}, {"title": "t" * 1001},
    {"projectId": None}, {"owningIssueId": ""}, {"colour": "red"},
], ids=lambda fields: str(fields)[:30])
def test_a_bad_creation_is_refused(server, agent, fields):
    body = {"agentId": agent["id"], "requestId": new_id()} | fields
    reply = server.mobile.post(
        "/conversations", {k: v for k, v in body.items() if v is not ...})
    reply.expect_error(400, "validation_failed")


def test_a_conversation_needs_a_known_agent(server):
    reply = server.mobile.post(
        "/conversations", {"agentId": "00000000", "requestId": new_id()})
    reply.expect_error(404, "not_found")


def test_a_reused_request_id_returns_the_row_as_it_stands(
        server, agent, model):
    def repeat(by=agent):
        return server.create_conversation(by, requestId=request, title="Late")

    request = new_id()
    first = server.create_conversation(agent, requestId=request)
    assert repeat() == first
    assert repeat(by=server.create_agent(model)) == first
    for revision, method in enumerate(["PATCH", "DELETE"], 1):
        changed = change(server, method, first, revision).expect(200)
        assert repeat() == changed


@pytest.mark.parametrize("method, tail", [
    ("GET", ""), ("GET", "/messages"), ("PATCH", ""), ("DELETE", ""),
])
def test_an_unknown_conversation_is_404(server, method, tail):
    reply = server.mobile.request(
        method, f"/conversations/{new_id()}{tail}", {"title": "T"},
        if_match(1))
    reply.expect_error(404, "not_found")


def test_a_patch_changes_only_what_it_names(server, conversation):
    expected = conversation
    for fields in ({"title": "New"}, {"owningIssueId": "I", "projectId": "P"},
                   {"projectId": None}, {"owningIssueId": None}):
        revision = expected["revision"]
        reply = server.mobile.patch(
            path_of(conversation), fields, if_match(revision))
        summary = reply.expect(200)
        assert summary["updatedAt"] >= expected["updatedAt"]
        expected = expected | fields | {
            "revision": revision + 1, "updatedAt": summary["updatedAt"]}
        assert summary == expected == server.summary(conversation)
        assert reply.headers["ETag"] == f'"{revision + 1}"'


@pytest.mark.parametrize("body", [
    {}, {"title": " "}, {"title": None}, {"title": 7}, {"projectId": ""},
    {"title": "T", "status": "idle"},
], ids=str)
def test_a_bad_patch_is_400_even_for_an_unknown_conversation(
        server, conversation, body):
    for target in conversation, {"id": new_id()}:
        reply = server.mobile.patch(path_of(target), body, if_match(1))
        reply.expect_error(400, "validation_failed")


@pytest.mark.parametrize("method", ["PATCH", "DELETE"])
def test_if_match_must_be_one_quoted_revision(server, conversation, method):
    malformed = ["1", '"01"', 'W/"1"', "*", '""', '"-1"', '"+1"', '"1", "2"']
    for headers in [{}] + [{"If-Match": value} for value in malformed]:
        reply = server.mobile.request(
            method, path_of(conversation), {"title": "T"}, headers)
        reply.expect_error(400, "validation_failed")
    assert server.summary(conversation) == conversation


@pytest.mark.parametrize("method", ["PATCH", "DELETE"])
@pytest.mark.parametrize("revision", [0, 1, 3, 2 ** 32 + 2])
def test_a_stale_revision_conflicts(server, conversation, method, revision):
    current = change(server, "PATCH", conversation, 1).expect(200)
    reply = change(server, method, conversation, revision)
    error = reply.expect_error(409, "revision_conflict")
    assert error["details"] == {"current": current}


def test_one_of_twenty_parallel_patches_wins(server, conversation):
    with concurrent.futures.ThreadPoolExecutor(20) as pool:
        statuses = pool.map(
            lambda _: change(server, "PATCH", conversation, 1).status,
            range(20))
    assert sorted(statuses) == [200] + [409] * 19


def test_deleting_leaves_only_a_tombstone(server, agent, conversation, chat):
    chat.turn(conversation)
    reply = change(server, "DELETE", conversation, 3)
    tombstone = reply.expect(200)
    assert (tombstone["status"], tombstone["revision"]) == ("deleted", 4)
    assert tombstone["deletedAt"] == tombstone["updatedAt"]
    assert reply.headers["ETag"] == '"4"'
    assert server.summary(conversation) == tombstone
    assert server.replay(conversation) == []
    server.mobile.get(path_of(conversation) + "/messages").expect_error(
        404, "not_found")
    listing = server.mobile.get(f"/conversations?agentId={agent['id']}")
    assert listing.expect(200) == {"items": [], "nextCursor": None}
    for method in "PATCH", "DELETE":
        change(server, method, conversation, 1).expect_error(410, "not_found")


def test_deleting_the_agent_archives_its_conversations(
        server, agent, conversation, chat):
    chat.turn(conversation)
    server.mobile.delete(f"/agents/{agent['id']}").expect(200)
    summary = server.summary(conversation)
    assert (summary["status"], summary["revision"]) == ("archived", 4)
    assert summary["agentName"] == agent["name"]
    assert summary in server.mobile.get("/conversations").json["items"]
    assert len(server.messages(conversation)) == 2
    assert len(server.replay(conversation)) == summary["lastSeq"]
    for method in "PATCH", "DELETE":
        change(server, method, conversation, 1).expect_error(
            409, "validation_failed")


def test_a_running_conversation_can_be_patched_but_not_deleted(
        server, provider, conversation, chat):
    gate = provider.hold()
    turn = chat.start(conversation)
    gate.wait()
    busy = change(server, "DELETE", conversation, 1)
    assert busy.expect_error(409, "conversation_busy")["details"] == {
        "activeTurnId": turn}
    assert change(server, "PATCH", conversation, 2).json["status"] == "running"
    gate.release()
    chat.finish()
    summary = server.summary(conversation)
    assert (summary["title"], summary["revision"]) == ("Changed", 4)


def test_a_turn_raises_the_revision_at_its_start_and_end_only(
        server, provider, conversation, chat):
    gate = provider.hold("Partly")
    turn = chat.start(conversation)
    accepted, *_, last = chat.until_event("text_delta")
    assert accepted["revision"] == 2
    assert server.summary(conversation).items() >= {
        "revision": 2, "status": "running", "activeTurnId": turn,
        "lastSeq": last["seq"]}.items()
    reply = server.messages(conversation)[1]
    assert reply["status"] == "streaming"
    assert reply["content"]["events"] == [last["event"]]

    gate.release()
    last = chat.finish()[-1]
    assert server.summary(conversation).items() >= {
        "revision": 3, "status": "idle", "activeTurnId": None,
        "lastSeq": last["seq"]}.items()


@pytest.mark.parametrize("text, preview", [
    ("  two\n\t words  ", "two words"),
    ("🦀" * 130, "🦀" * 120),
    ("a" + " " * 500 + "b", "a b"),
], ids=["collapsed", "cut at a code point", "collapsed before the cut"])
def test_the_preview_is_the_latest_user_text(
        server, conversation, chat, text, preview):
    chat.turn(conversation, "An earlier message")
    chat.turn(conversation, text)
    assert server.summary(conversation)["lastMessagePreview"] == preview


@pytest.mark.parametrize("limit, sizes", [
    (3, [3, 3]), (4, [4, 2]), (6, [6]), (100, [6]),
])
def test_conversations_are_paged_newest_first(
        server, agent, model, limit, sizes):
    mine = [server.create_conversation(agent) for _ in range(6)]
    server.create_conversation(server.create_agent(model))
    mine[0] = change(server, "PATCH", mine[0], 1).expect(200)
    found = pages(
        server.mobile, f"/conversations?agentId={agent['id']}&limit={limit}",
        "cursor")
    assert [len(page["items"]) for page in found] == sizes
    assert [item for page in found for item in page["items"]] == sorted(
        mine, key=lambda c: (c["updatedAt"], c["id"]), reverse=True)


def test_a_page_holds_fifty_conversations_by_default(server, agent):
    # Made at once, so that many share a time and the id must break the tie.
    with concurrent.futures.ThreadPoolExecutor(17) as pool:
        made = list(pool.map(server.create_conversation, [agent] * 51))
    found = pages(
        server.mobile, f"/conversations?agentId={agent['id']}", "cursor")
    assert [len(page["items"]) for page in found] == [50, 1]
    assert found[0]["items"] + found[1]["items"] == sorted(
        made, key=lambda c: (c["updatedAt"], c["id"]), reverse=True)


@pytest.mark.parametrize("route, queries", [
    ("/conversations", [
        "limit=0", "limit=101", "limit=-1", "limit=1.5", "limit=ten", "limit=",
        "limit=" + "9" * 30, "limit=1&limit=1", "agentId=", "colour=red",
        "cursor=", "cursor=!!", "cursor=bnVsbA", "cursor=" + cursor(v=1),
        "cursor=" + cursor(v=2, updatedAt="2026-01-01T00:00:00.000Z", id="a"),
        "cursor=" + cursor(v=1, updatedAt="yesterday", id="a"),
        "cursor=" + cursor(v=1, ordinal=1, id="a"),
    ]),
    ("/conversations/{id}/messages", [
        "limit=0", "limit=201", "limit=", "limit=1&limit=2", "before=",
        "before=!!", "before=" + cursor(v=1, ordinal="1", id="a"), "cursor=a",
    ]),
    ("/agents/{agentId}/conversations/{id}/events", [
        "sinceSeq=-1", "sinceSeq=a", "sinceSeq=0.5", "sinceSeq=", "sinceSeq",
        "sinceSeq=0&sinceSeq=0", "sinceSeq=1", "limit=1",
    ]),
], ids=["list", "messages", "replay"])
def test_a_bad_query_is_refused(server, conversation, route, queries):
    for query in queries:
        reply = server.mobile.get(f"{route.format(**conversation)}?{query}")
        reply.expect_error(400, "validation_failed")


def test_a_turn_is_two_messages(server, provider, conversation, chat):
    provider.reply("Hi ", "there")
    frames = chat.turn(conversation, " Hello \n")
    accepted = frames[0]
    common = {"conversationId": conversation["id"], "turnId": accepted["id"],
              "origin": "user"}
    user, assistant = server.messages(conversation)
    assert user.items() >= (common | {
        "id": accepted["userMessageId"], "ordinal": 1, "role": "user",
        "status": "accepted", "content": {"type": "user", "text": " Hello \n"},
    }).items()
    assert assistant.items() >= (common | {
        "id": accepted["assistantMessageId"], "ordinal": 2,
        "role": "assistant", "status": "completed",
        "content": {"type": "assistant", "events": events(frames)},
    }).items()


def test_messages_and_replay_say_how_each_turn_ended(
        server, provider, conversation, chat):
    provider.reply(Status(400))
    frames = chat.turn(conversation)
    assert server.summary(conversation)["status"] == "idle"
    gate = provider.hold()
    turn = chat.start(conversation)
    gate.wait()
    chat.cancel(turn)
    frames += chat.finish() + chat.turn(conversation)

    assert [m["status"] for m in server.messages(conversation)] == [
        "accepted", "failed", "accepted", "cancelled", "accepted", "completed"]
    entries = server.replay(conversation)
    own = server.admin.get(
        f"/api/v1/conversations/{conversation['id']}/messages").expect(200)
    assert "scripted failure" in own["items"][1].pop("error")
    assert own["items"] == server.messages(conversation)
    assert {entry["agentId"] for entry in entries} == {conversation["agentId"]}
    assert frames == [
        entry["payload"] | {"id": entry["msgId"], "seq": entry["seq"],
                            "conversationId": entry["conversationId"]}
        for entry in entries]


@pytest.mark.parametrize("limit, ordinals", [
    (3, [[4, 5, 6], [1, 2, 3]]),
    (4, [[3, 4, 5, 6], [1, 2]]),
    (200, [[1, 2, 3, 4, 5, 6]]),
])
def test_messages_are_paged_from_the_newest(
        server, conversation, chat, limit, ordinals):
    for _ in range(3):
        last = chat.turn(conversation)[-1]
    found = pages(
        server.mobile, f"{path_of(conversation)}/messages?limit={limit}",
        "before")
    assert [[m["ordinal"] for m in p["items"]] for p in found] == ordinals
    assert {page["throughSeq"] for page in found} == {last["seq"]}


def test_a_page_holds_a_hundred_messages_by_default(
        server, conversation, chat):
    for _ in range(51):
        assert outcome(chat.turn(conversation)) == "completed"
    assert [m["ordinal"] for m in server.messages(conversation)] == list(
        range(3, 103))


def test_replay_starts_after_since_seq(server, conversation, chat):
    chat.turn(conversation)
    entries = server.mobile.get(replay_path(
        conversation["agentId"], conversation["id"])).expect(200)["entries"]
    assert entries[0]["seq"] == 1
    for since in range(len(entries) + 1):
        assert server.replay(conversation, since) == entries[since:]


def test_whose_replay_may_be_read(server, model, agent, conversation):
    other = server.create_agent(model)
    for ids in (other["id"], conversation["id"]), ("00000000", new_id()):
        server.mobile.get(replay_path(*ids)).expect_error(404, "not_found")
    unknown = server.mobile.get(replay_path(agent["id"], new_id()))
    assert unknown.expect(200) == {"entries": []}

"""A journal that an earlier release wrote opens whole.

released/vN.sql is the dump of one with a turn that waits for an answer and a
queued message, and vN.json is what that release showed of it.
"""
import contextlib
import json
import sqlite3

import pytest

from support.server import ROOT
from support.wait import until


@pytest.mark.parametrize("dump", sorted(ROOT.glob("tests/released/*.sql")),
                         ids=lambda path: path.stem)
def test_a_conversation_is_the_same_and_goes_on(make_server, provider, dump):
    server, shown = make_server(), json.loads(
        dump.with_suffix(".json").read_text())
    (server.data / "journal").mkdir(parents=True)
    with contextlib.closing(
            sqlite3.connect(server.data / "journal/muster.db")) as database:
        database.executescript(dump.read_text())
    server.start()
    conversation = shown["summary"]
    assert shown == {"summary": server.summary(conversation),
                     "messages": server.messages(conversation),
                     "replay": server.replay(conversation)}
    assert server.admin.get("/api/v1/search?query=heron").json["items"]
    assert (server.data / f"journal/muster.db.{dump.stem}").exists()

    server.add_provider(provider, name="fake")
    [request] = server.admin.get("/api/v1/requests").json["items"]
    server.admin.post(f"/api/v1/requests/{request['id']}/answer",
                      {"answer": "heron"}).expect(200)
    until(lambda: len(provider.requests) == 2, "the queued message's turn")
    assert provider.requests[-1].parts("user") == [
        "Remember the word heron.", "Ask me.", "And then this."]

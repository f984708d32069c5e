"""A full disk, a database that cannot be used, and giving space back."""
import contextlib
import errno
import os
import pathlib
import signal
import sqlite3

import pytest

from support.chat import message, new_id, outcome
from support.api import if_match
from support.midway import Streaming, assert_gapless
from support.wait import until


class SmallDisk:
    """The journal's folder as a small tmpfs that only the server sees."""

    def __init__(self, server):
        self.server = server
        self.folder = server.data / "journal"
        self.folder.mkdir(parents=True)
        root = os.geteuid() == 0
        server.wrapper = [
            "/usr/bin/unshare", "--mount",
            *(() if root else ("--map-current-user", "--keep-caps")),
            "/bin/sh", "-c",
            'mount -t tmpfs -o size=16m,mode=700 disk "$0" && exec "$@"',
            self.folder,
            *(() if root else ("setpriv", "--inh-caps=-all",
                               "--ambient-caps=-all"))]

    @property
    def filler(self):
        return pathlib.Path(
            f"/proc/{self.server.process.pid}/root{self.folder}/filler")

    def fill(self):
        with pytest.raises(OSError) as raised:
            self.filler.write_bytes(bytes(16 << 20))
        assert raised.value.errno == errno.ENOSPC

        # The log is reused from its start, so its free part must go too.
        def refused():
            return self.server.admin.post("/agents", {
                "name": new_id(), "model": "demo/script",
                "systemPrompt": "x" * 20000}).status != 201

        assert any(refused() for _ in range(1000))

    def free(self):
        self.filler.unlink()


class TestFullDisk:
    @pytest.fixture
    def disk(self, make_server):
        return SmallDisk(make_server())

    @pytest.fixture
    def server(self, disk):
        return disk.server.start()

    def test_new_turns_are_refused_until_there_is_room(
            self, server, disk, provider, conversation, chat):
        frames = chat.turn(conversation, "Before")
        stored = server.replay(conversation)
        disk.fill()
        frame = message(conversation, "During " * 20000)
        refusal = chat.ask(frame)
        assert refusal["type"] == "error"
        assert "free some space" in refusal["error"]
        assert refusal["retryable"] is True
        assert server.replay(conversation) == stored
        assert len(provider.requests) == 1

        disk.free()
        chat.send(frame)
        frames += chat.finish()
        assert outcome(frames) == "completed"
        assert_gapless(frames)
        assert server.processes("journald")[0]["restarts"] == 0

    @pytest.mark.parametrize("killed", [None, "journald"])
    def test_a_running_turn_waits_and_shows_nothing_unstored(
            self, server, disk, provider, agent, killed):
        long = "after. " * 20000
        streaming = Streaming(server, provider, agent, then=long)
        disk.fill()
        streaming.gate.release()
        until(lambda: streaming.requests[0].answered, "the reply's end")
        seen = streaming.frames + streaming.chat.pending()
        assert len(server.replay(streaming.conversation)) >= len(seen)
        assert server.summary(streaming.conversation)["status"] == "running"
        if killed:
            server.kill_child(killed)
        disk.free()
        streaming.frames = seen
        streaming.finish_undisturbed()


def overwrite_pages(path):
    with path.open("r+b") as file:
        file.seek(8192)
        file.write(b"\xff" * 16384)


def change(sql):
    def run(path):
        with contextlib.closing(sqlite3.connect(path)) as database:
            database.execute(sql)
    return run


@pytest.mark.parametrize("damage, named", [
    (overwrite_pages, "corrupt"),
    (lambda path: os.truncate(path, 10000), "corrupt"),
    (lambda path: os.truncate(path, 0), "corrupt"),
    (lambda path: path.write_text("Not a database. " * 999), "corrupt"),
    (change("PRAGMA user_version = 99"), "from a newer Muster"),
    (change("PRAGMA application_id = 7"), "not Muster's"),
], ids=["overwritten", "cut short", "emptied", "text", "newer", "foreign"])
def test_an_unusable_database_stops_the_start_and_is_left_alone(
        server, conversation, chat, damage, named):
    chat.turn(conversation)
    server.stop()
    path = server.data / "journal/muster.db"
    damage(path)
    before = path.read_bytes()
    result = server.run()
    assert result.returncode == 1
    assert named in result.stderr
    assert str(path) in result.stderr
    assert path.read_bytes() == before


def test_a_corrupt_database_is_not_checkpointed_after_a_kill(
        server, conversation):
    server.restart()
    server.chat().turn(conversation)
    # Or it might see its supervisor go, and close the database first.
    os.kill(server.processes("journald")[0]["pid"], signal.SIGSTOP)
    server.kill()
    files = [server.data / f"journal/muster.db{end}" for end in ("", "-wal")]
    overwrite_pages(files[0])
    before = [path.read_bytes() for path in files]
    assert "corrupt" in server.run().stderr
    assert [path.read_bytes() for path in files] == before


def test_a_deleted_conversation_gives_its_space_back(
        server, provider, agent, conversation, chat):
    def size():
        return sum(path.stat().st_size
                   for path in (server.data / "journal").glob("muster.db*"))

    kept = server.create_conversation(agent)
    chat.turn(kept)
    before = server.replay(kept)
    for _ in range(3):
        provider.reply(*["word " * 2000] * 100)
        chat.turn(conversation, "long " * 400000)
    assert size() > 16 << 20
    server.mobile.delete(
        f"/conversations/{conversation['id']}",
        if_match(server.summary(conversation)["revision"])).expect(200)
    os.kill(server.processes("journald")[0]["pid"], signal.SIGKILL)
    until(lambda: size() < 1 << 20, "the files to shrink")
    assert server.replay(kept) == before

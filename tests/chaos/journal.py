"""The journal as SQLite itself reads it, not as the server reports it."""
import collections
import contextlib
import dataclasses
import json
import sqlite3

from .model import NOTIFIED

# Rows that last only as long as a turn, or a message on its way in.
TRANSIENT = {
    "lease": "SELECT * FROM lease",
    "open call": "SELECT * FROM open_call",
    "waiting input": "SELECT key, turn FROM input WHERE origin != 'user'"
                     " OR waiting",
    "running child": "SELECT conversation FROM child"
                     " WHERE ended_at IS NULL OR unreported",
    "waiting arrival": "SELECT * FROM arrival WHERE body NOT NULL",
    "row of the outbox": "SELECT * FROM outbox",
    "blob of no conversation": "SELECT * FROM blob WHERE conversation IS NULL",
}


@dataclasses.dataclass
class Turn:
    agent: str
    task: str  # what the model knows it by
    conversation: str
    parent: str | None
    root: str
    frames: list = dataclasses.field(default_factory=list)
    began: int = 0
    ended: int = 0


class Journal:
    """frames and contexts are lists by conversation; turns is by id."""

    def __init__(self, data):
        self.files = b"".join(
            path.read_bytes() for path in data.glob("journal/muster.db*"))
        self.frames = collections.defaultdict(list)
        self.contexts = collections.defaultdict(list)
        with contextlib.closing(sqlite3.connect(
                f"file:{data}/journal/muster.db?mode=ro", uri=True)) as db:
            db.execute("BEGIN")
            self.turns = {id: Turn(*row) for id, *row in db.execute("""
                SELECT t.id, c.agent, CASE origin WHEN 'user' THEN t.id
                  WHEN 'parent' THEN brief ->> 'prompt' ELSE ? END,
                  c.id, p.id, coalesce(r.id, c.id)
                FROM turn t JOIN conversation c ON c.key = t.conversation
                LEFT JOIN child ON child.conversation = c.key
                LEFT JOIN conversation p ON p.key = parent
                LEFT JOIN conversation r ON r.key = root""", [NOTIFIED])}
            self._name_turns_of_chats(db)
            self._read_events(db)
            self._read_contexts(db)
            self.leftovers = [(name, row) for name, query in TRANSIENT.items()
                              for row in db.execute(query)]
            self.senders = {instance for instance, in db.execute(
                "SELECT instance FROM sender")}

    def _name_turns_of_chats(self, db):
        """The server chose their ids, so the model goes by their text."""
        for turn_id, *stored in db.execute("""
                SELECT t.id, body, blob FROM message JOIN chat_conversation
                USING (conversation) JOIN turn t ON t.key = turn
                WHERE role = 'user'"""):
            self.turns[turn_id].task = _load(db, *stored)["text"]

    def _read_events(self, db):
        for conversation, turn_id, seq, at, kind, *stored in db.execute("""
                SELECT c.id, t.id, seq, at, e.kind, body, blob FROM event e
                JOIN conversation c ON c.key = e.conversation
                JOIN turn t ON t.key = e.turn ORDER BY e.conversation, seq"""):
            body = _load(db, *stored)
            frame = {"type": kind, "id": turn_id, "seq": seq,
                     "conversationId": conversation}
            frame |= {"event": body} if kind == "event" else body
            self.frames[conversation].append(frame)
            turn = self.turns[turn_id]
            turn.frames.append(frame)
            turn.began, turn.ended = turn.began or at, at

    def _read_contexts(self, db):
        for conversation, *stored in db.execute("""
                SELECT id, body, blob FROM context JOIN conversation
                ON key = conversation ORDER BY key, position"""):
            self.contexts[conversation].append(_load(db, *stored))


def _load(db, body, blob):
    if blob is not None:
        body = b"".join(piece for piece, in db.execute(
            "SELECT bytes FROM blob_piece WHERE blob = ? ORDER BY piece",
            [blob]))
    return json.loads(body)

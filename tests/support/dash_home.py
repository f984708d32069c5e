"""Makes a home as Dash lays it out."""
import base64
import datetime
import itertools
import json
import os
import secrets
import sqlite3

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from .chat import new_id
from .server import unique

DATABASE = "agent-stream-events.db"
EPOCH = datetime.datetime(2026, 7, 12)
JUNE_TABLES = """
    CREATE TABLE agent_stream_events (
        agent_id, conversation_id, seq, msg_id, payload, timestamp,
        PRIMARY KEY (agent_id, conversation_id, seq));
"""
SYNC_TABLES = """
    CREATE TABLE conversations (
        id PRIMARY KEY, create_request_id UNIQUE, agent_id,
        agent_name_snapshot, title, revision, status, active_turn_id,
        owning_issue_id, project_id, last_seq, created_at, updated_at,
        deleted_at);
    CREATE TABLE conversation_messages (
        id PRIMARY KEY, conversation_id, turn_id, ordinal, role, content,
        status, created_at, updated_at,
        UNIQUE (conversation_id, turn_id, role));
"""
SUBAGENT_TABLES = """
    ALTER TABLE conversations ADD kind DEFAULT 'user';
    ALTER TABLE conversation_messages ADD origin DEFAULT 'user';
    CREATE TABLE pending_notifications (
        id, conversation_id, kind, payload, created_at);
""" + "".join(f"ALTER TABLE conversations ADD {column};" for column in (
    "parent_conversation_id", "parent_turn_id", "depth", "subagent_type",
    "subagent_name", "subagent_status", "subagent_meta", "subagent_grant"))
ERAS = {"june": JUNE_TABLES, "july": JUNE_TABLES + SYNC_TABLES,
        "september": JUNE_TABLES + SYNC_TABLES + SUBAGENT_TABLES}


def b64(data):
    return base64.b64encode(data).decode()


def private_pem(key):
    return key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8,
        serialization.NoEncryption()).decode()


def said(role, content, **fields):
    """A session's line."""
    return {"type": "message",
            "message": {"role": role, "content": content} | fields}


def answered(*blocks, stop="stop"):
    return said("assistant", [
        {"type": "text", "text": block} if isinstance(block, str) else block
        for block in blocks], stopReason=stop)


class DashHome:
    """Its database stays open, so that what is written is in the log."""

    def __init__(self, path, era="september"):
        self.path = path
        self.data = path / "gateway"
        self.data.mkdir(parents=True)
        self.agents, self.channels = [], []
        self._clock = itertools.count()
        self.db = sqlite3.connect(self.data / DATABASE, isolation_level=None)
        self.db.row_factory = sqlite3.Row
        self.db.executescript(
            "PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL;" + ERAS[era])

    def now(self):
        time = EPOCH + datetime.timedelta(milliseconds=next(self._clock))
        return time.isoformat(timespec="milliseconds") + "Z"

    def write(self, name, content):
        file = self.data / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(
            content if isinstance(content, str) else json.dumps(content))
        return file

    def insert(self, table, **row):
        self.db.execute(
            f"INSERT INTO {table} ({', '.join(row)})"
            f" VALUES ({', '.join('?' * len(row))})",
            [json.dumps(v) if isinstance(v, dict) else v
             for v in row.values()])

    def update(self, conversation, **row):
        self.db.execute(
            f"UPDATE conversations SET {', '.join(f'{c} = ?' for c in row)}"
            " WHERE id = ?", [*row.values(), conversation["id"]])

    def row(self, conversation):
        return self.db.execute("SELECT * FROM conversations WHERE id = ?",
                               [conversation["id"]]).fetchone()

    def credentials(self, entries):
        key, iv = os.urandom(32), os.urandom(12)
        sealed = AESGCM(key).encrypt(iv, json.dumps(entries).encode(), None)
        self.write("secret.key", {"key": b64(key), "salt": b64(bytes(32))})
        self.write("credentials.enc", {
            "version": 1, "salt": b64(bytes(32)), "iv": b64(iv),
            "tag": b64(sealed[-16:]), "ciphertext": b64(sealed[:-16])})

    def agent(self, model="demo/script", status="active", **config):
        agent_id = secrets.token_hex(4)
        config = {
            "name": unique("Dash agent "), "model": model,
            "systemPrompt": "Be brief.",
            "workspace": f"/Users/ann/.dash/workspaces/{agent_id}"} | config
        (self.path / "workspaces" / agent_id).mkdir(parents=True)
        self.agents.append({
            "id": agent_id, "name": config["name"], "config": config,
            "status": status, "registeredAt": self.now()})
        self.write("agents.json", self.agents)
        return self.agents[-1]

    def channel(self, name, agent, adapter="telegram", **fields):
        self.channels.append({
            "name": name, "adapter": adapter, "globalDenyList": [],
            "registeredAt": self.now(), "routing": [{
                "condition": {"type": "default"}, "agentId": agent["id"],
                "allowList": [], "denyList": []}]} | fields)
        self.write("channels.json", self.channels)

    def conversation(self, agent, **columns):
        row = {"id": new_id(), "create_request_id": new_id(),
               "agent_id": agent["id"], "agent_name_snapshot": agent["name"],
               "title": "Plans", "revision": 1, "status": "idle",
               "last_seq": 0, "created_at": self.now(),
               "updated_at": self.now()} | columns
        self.insert("conversations", **row)
        return {"id": row["id"], "agentId": agent["id"]}

    def child(self, agent, parent, turn, status="done", **meta):
        return self.conversation(
            agent, id=f"sub_{secrets.token_hex(13).upper()}", kind="subagent",
            title="Count", parent_conversation_id=parent["id"], depth=1,
            parent_turn_id=turn, subagent_type="general-purpose",
            subagent_name="counter", subagent_status=status,
            subagent_grant={"tools": ["read"], "systemPrompt": "You count."},
            subagent_meta={
                "description": "Count", "prompt": "Count the geese",
                "model": agent["config"]["model"], "background": True,
                "startedAt": self.now(), "toolCallCount": 2,
                "oneShot": False} | meta)

    def entries(self, conversation):
        """As Dash would replay them."""
        return [{"seq": seq, "msgId": turn, "agentId": agent,
                 "conversationId": conversation["id"], "timestamp": at,
                 "payload": json.loads(payload)}
                for agent, _, seq, turn, payload, at in self.db.execute(
                    "SELECT * FROM agent_stream_events"
                    " WHERE conversation_id = ? ORDER BY seq",
                    [conversation["id"]])]

    def journal(self, conversation, turn, *payloads):
        """Returns the last seq."""
        [seq] = self.db.execute(
            "SELECT count(*) FROM agent_stream_events"
            " WHERE conversation_id = ?", [conversation["id"]]).fetchone()
        for seq, payload in enumerate(payloads, seq + 1):
            self.insert("agent_stream_events", seq=seq, msg_id=turn,
                        agent_id=conversation["agentId"], payload=payload,
                        conversation_id=conversation["id"],
                        timestamp=self.now())
        return seq

    def turn(self, conversation, text, *events, running=False, **content):
        """A string among the events is a piece of the reply."""
        turn, user, assistant = new_id(), new_id(), new_id()
        revision = self.row(conversation)["revision"] + 1
        [count] = self.db.execute(
            "SELECT count(*) FROM conversation_messages"
            " WHERE conversation_id = ?", [conversation["id"]]).fetchone()
        common = {"conversation_id": conversation["id"], "turn_id": turn,
                  "created_at": self.now(), "updated_at": self.now()}
        self.insert("conversation_messages", id=user, ordinal=count + 1,
                    role="user", status="accepted", **common,
                    content={"type": "user", "text": text} | content)
        self.insert("conversation_messages", id=assistant, ordinal=count + 2,
                    role="assistant", **common,
                    status="streaming" if running else "completed",
                    content={"type": "assistant", "events": []})
        seq = self.journal(
            conversation, turn,
            {"type": "accepted", "userMessageId": user, "revision": revision,
             "assistantMessageId": assistant},
            *({"type": "event", "event": {"type": "text_delta", "text": e}
               if isinstance(e, str) else e} for e in events),
            *[{"type": "done", "outcome": "completed"}] * (not running))
        self.update(
            conversation, last_seq=seq, revision=revision + (not running),
            status="running" if running else "idle", updated_at=self.now(),
            active_turn_id=turn if running else None)
        return turn

    def session(self, agent, folder, *lines):
        """Line n has the id n, and follows the last unless it says otherwise.
        """
        head = {"type": "session", "version": 3, "id": new_id(), "cwd": "/"}
        name = f"{self.now().replace(':', '-')}_{head['id']}.jsonl"
        return self.write(f"sessions/{agent['name']}/{folder}/{name}", "".join(
            json.dumps(line) + "\n" for line in [head] + [
                {"id": str(n), "parentId": str(n - 1) if n else None,
                 "timestamp": self.now()} | line
                for n, line in enumerate(lines)]))

    def identity(self):
        """Returns what /identity said."""
        key, gateway = ed25519.Ed25519PrivateKey.generate(), new_id()
        self.write("relay-gateway-key", private_pem(key))
        self.write("relay-gateway-id", gateway)
        return {"gatewayId": gateway, "publicKey": base64.urlsafe_b64encode(
            key.public_key().public_bytes(
                serialization.Encoding.Raw, serialization.PublicFormat.Raw)
        ).decode().rstrip("=")}

    def certificate(self, in_two_files=False):
        """Returns what phones have pinned."""
        key = ec.generate_private_key(ec.SECP256R1())
        name = x509.Name.from_rfc4514_string("CN=Dash Gateway")
        certificate = x509.CertificateBuilder(
            name, name, key.public_key(), 1, EPOCH, EPOCH.replace(year=2036)
        ).sign(key, hashes.SHA256())
        pem = certificate.public_bytes(serialization.Encoding.PEM).decode()
        if in_two_files:
            self.write("lan-tls-key.pem", private_pem(key))
            self.write("lan-tls-cert.pem", pem)
        else:
            self.write("lan-tls-identity.json",
                       {"privateKey": private_pem(key), "certificate": pem})
        return certificate.fingerprint(hashes.SHA256()).hex()


def import_home(server, home, *flags, status=0, stdin=""):
    """Runs the import, and returns its report."""
    result = server.cli(
        "--json", "import", "dash", home.path, *flags, stdin=stdin)
    assert result.returncode == status, result.stdout + result.stderr
    return json.loads(result.stdout)


def left_out(report):
    """The reasons, by "KIND NAME"."""
    return {f"{item['kind']} {item['name']}": item["why"]
            for item in report["leftOut"]}

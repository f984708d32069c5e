"""The chat socket, and ways to read what came over it."""
import contextlib
import json
import uuid

import websocket

from . import observer
from .wait import PATIENCE

# Debian's websocket-client is older than these two codes.
websocket._abnf.VALID_CLOSE_STATUS += (1012, 1013)


def new_id():
    return str(uuid.uuid4())


class Closed(Exception):
    """The server closed the socket; code is None if it just hung up."""

    def __init__(self, code, reason):
        super().__init__(code, reason)
        self.code = code
        self.reason = reason


def message(conversation, text="Hello", **fields):
    """A resumable turn for the conversation with this summary."""
    return {
        "type": "message", "id": new_id(), "channelId": "tests",
        "agentId": conversation["agentId"],
        "conversationId": conversation["id"],
        "text": text, "resumable": True,
    } | fields


class _Socket(websocket.WebSocket):
    def _send(self, data):
        # The library would copy all that is left after each partial write.
        rest = memoryview(data)
        while rest:
            rest = rest[super()._send(rest):]
        return len(data)

    def send_close(self, *arguments):
        # The server's close code must be seen even if it has since hung up.
        with contextlib.suppress(ConnectionError):
            super().send_close(*arguments)


class Chat:
    def __init__(self, port, query="", headers=None, host=None, over=None):
        """over is a socket to use, if it must be more than plain TCP."""
        self.socket = websocket.create_connection(
            f"ws://127.0.0.1:{port}/ws/chat{query}", timeout=PATIENCE,
            header=headers or {}, host=host, suppress_origin=True,
            http_no_proxy=["127.0.0.1"], skip_utf8_validation=True,
            class_=_Socket, socket=over)

    def drop(self):
        """Hang up with no closing handshake, as a lost network does."""
        self.socket.shutdown()

    def send(self, frame):
        """Send a str as it is, bytes as a binary message, the rest as JSON."""
        if isinstance(frame, bytes):
            self.socket.send_binary(frame)
        elif isinstance(frame, str):
            self.socket.send(frame)
        else:
            self.socket.send(json.dumps(frame))

    def receive(self):
        try:
            opcode, data = self.socket.recv_data()
        except (websocket.WebSocketConnectionClosedException,
                ConnectionError):
            raise Closed(None, "") from None
        if opcode == websocket.ABNF.OPCODE_CLOSE:
            raise Closed(int.from_bytes(data[:2], "big"), data[2:].decode())
        assert opcode == websocket.ABNF.OPCODE_TEXT
        frame = json.loads(data.decode())
        observer.notify("frame", frame)
        return frame

    def ask(self, frame):
        self.send(frame)
        return self.receive()

    def until(self, wanted):
        """Return the frames up to the first for which wanted() is true."""
        frames = [self.receive()]
        while not wanted(frames[-1]):
            assert not is_terminal(frames[-1]), f"ended early: {frames[-1]}"
            frames.append(self.receive())
        return frames

    def until_event(self, kind):
        return self.until(lambda frame: events([frame], kind))

    def finish(self):
        """Return the frames up to the next done or error."""
        return self.until(is_terminal)

    def until_closed(self):
        """Return the remaining frames, and how the socket was closed."""
        frames = []
        try:
            while True:
                frames.append(self.receive())
        except Closed as closed:
            return frames, closed

    def pending(self):
        """Return all that the server has to say to what was sent so far.

        This proves silence without a sleep: the server must go to the
        journal to reject a marker, so earlier answers come first. A replay
        takes two such trips.
        """
        frames = []
        for marker in new_id(), new_id():
            self.resume({"agentId": "00000000", "id": new_id()}, marker, 0)
            while (frame := self.receive())["id"] != marker:
                frames.append(frame)
        return frames

    def start(self, conversation, text="Hello", **fields):
        """Send a message, and return its turn's id."""
        frame = message(conversation, text, **fields)
        self.send(frame)
        return frame["id"]

    def turn(self, conversation, text="Hello", **fields):
        """Run a whole turn, and return its frames."""
        self.start(conversation, text, **fields)
        return self.finish()

    def resume(self, conversation, turn, since):
        self.send({
            "type": "resume", "id": turn, "sinceSeq": since,
            "agentId": conversation["agentId"],
            "conversationId": conversation["id"],
        })

    def cancel(self, turn):
        self.send({"type": "cancel", "id": turn})


def is_terminal(frame):
    return frame["type"] in ("done", "error")


def events(frames, kind=None):
    """The agent events in these frames: all, or those of one type."""
    return [frame["event"] for frame in frames if frame["type"] == "event"
            and kind in (None, frame["event"]["type"])]


def text_of(frames):
    return "".join(event["text"] for event in events(frames, "text_delta"))


def sequences(frames):
    return [frame["seq"] for frame in frames]


def outcome(frames):
    """How the turn ended: completed, cancelled, or else its last frame."""
    return frames[-1].get("outcome", frames[-1])

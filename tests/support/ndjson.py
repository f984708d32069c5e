"""Streams of JSON lines: a terminal's output, and the live stream."""
import base64
import json

from . import observer, schemas
from .api import Reply
from .server import ROOT

DOCUMENT = json.loads((ROOT / "api/openapi.json").read_text())


class Lines:
    """Holds each line to its schema."""

    def __init__(self, server, path):
        self._connection = server.admin.send("GET", path)
        self._response = self._connection.getresponse()
        server.on_hang_up(self.close)
        assert self._response.status == 200, self._response.read()
        assert self._response.headers["Content-Type"] == "application/x-ndjson"
        observer.notify(
            "http", Reply("GET", path, 200, self._response.headers, b""))
        self._schema = DOCUMENT["components"]["schemas"][
            "TerminalLine" if "/terminals/" in path else "LiveLine"]

    def close(self):
        self._response.close()
        self._connection.close()

    def next(self):
        """The next line, or None at the end. Two pings mean none is coming."""
        for _ in range(2):
            text = self._response.readline()
            if not text:
                return None
            line = json.loads(text)
            schemas.validate(line, self._schema, DOCUMENT)
            if line != {"type": "ping"}:
                return line
        raise AssertionError("the stream is silent")

    def until(self, condition):
        """The lines up to the first that meets the condition."""
        lines = []
        while not lines or not condition(lines[-1]):
            lines.append(self.next())
            assert lines[-1], f"the stream ended after {lines}"
        return lines


class Terminal:
    def __init__(self, server, **body):
        self.server = server
        self.record = server.admin.post("/api/v1/terminals", body).expect(201)
        self.path = f"/api/v1/terminals/{self.record['id']}"
        self.seq, self.unread = 0, b""
        self.reconnect()

    def reconnect(self):
        self.lines = Lines(self.server, f"{self.path}/output?since={self.seq}")

    def type(self, text):
        self.server.admin.post(f"{self.path}/input", text.encode()).expect(200)

    def expect(self, text):
        """The output up to text, which must come whole and in order."""
        while text.encode() not in self.unread:
            line = self.lines.next()
            assert line["type"] == "output", (line, self.unread)
            data = base64.b64decode(line["data"])
            assert (line["from"], line["seq"]) == (
                self.seq, self.seq + len(data))
            self.seq, self.unread = line["seq"], self.unread + data
        before, self.unread = self.unread.split(text.encode(), 1)
        return before.decode()

    def run(self, command):
        """What a command prints."""
        self.type(f"echo BE''GIN; {command}; echo E''ND\n")
        self.expect("BEGIN\r\n")
        return self.expect("END\r\n").replace("\r\n", "\n")

    def ending(self):
        last = self.lines.until(lambda line: line["type"] == "exit")[-1]
        assert self.lines.next() is None
        return last["code"], last["signal"]

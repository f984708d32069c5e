"""A toolbox's development server, reached through the management port."""
import http.client
import os

import pytest
import websocket

from support.ndjson import Terminal
from support.script import ToolCall
from support.server import ROOT
from support.wait import PATIENCE, until

PREVIEWS = "/api/v1/previews"
PORT = 5173
SOURCE = (ROOT / "tests/support/dev_server.py").read_text()


class Preview:
    def __init__(self, server, port=PORT, **toolbox):
        self.server, self.api = server, server.admin.with_token(None)
        self.name = server.admin.post(
            PREVIEWS, {"port": port} | toolbox).expect(201)["name"]
        self.path = f"{PREVIEWS}/{self.name}"
        self.host = f"{self.name}.localhost:{self.api.port}"

    def listening(self):
        return self.server.admin.get(self.path).expect(200)["listening"]

    def begin(self, method, path, body=b"", **headers):
        connection = self.api.send(
            method, path, body, {"Host": self.host} | headers)
        self.server.on_hang_up(connection.close)
        return connection.getresponse()

    def fetch(self, *arguments, **headers):
        with self.begin(*arguments, **headers) as response:
            return response.status, response.read()

    def socket(self):
        made = websocket.create_connection(
            f"ws://{self.host}/", PATIENCE, socket=self.api.connect(),
            subprotocols=["vite-hmr"])
        self.server.on_hang_up(made.shutdown)
        assert made.recv() == "connected"
        return made


def assert_cut(socket):
    with pytest.raises(websocket.WebSocketConnectionClosedException):
        socket.recv()


@pytest.fixture
def preview(server, tools):
    tools.put({"serve.py": SOURCE, "index.html": "<h1>Shop</h1>"})
    tools.ok("bash", command=f"python3 serve.py {PORT}", background=True)
    made = Preview(server, conversationId=tools.conversation["id"])
    until(made.listening, "the development server")
    return made


@pytest.mark.shared
def test_requests_streams_and_sockets_pass_beside_a_running_turn(
        server, tools, preview):
    large = os.urandom(3_000_000)
    tools.put({"large": large})
    tools.start(ToolCall("bash", {
        "command": "touch begun; until [ -e go ]; do sleep .05; done; pwd"}))
    until((tools.workspace / "begun").exists, "the call")
    assert preview.fetch("GET", "/") == (200, b"<h1>Shop</h1>")
    assert preview.fetch("GET", "/large") == (200, large)
    assert preview.fetch("HEAD", "/large") == (200, b"")
    own = {"Host": preview.host, "Origin": f"http://{preview.host}"}
    seen = preview.api.post("/a?b=c", large, own).json
    assert (seen["path"], seen["size"]) == ("/a?b=c", len(large))
    assert seen["headers"]["Origin"] == f"http://localhost:{PORT}"
    other = own | {"Origin": f"http://{preview.host}0"}
    assert preview.api.post("/", b"", other).json["headers"]["Origin"] == (
        other["Origin"])

    stream, socket = preview.begin("GET", "/stream"), preview.socket()
    assert stream.readline() == b"first\n"
    socket.send_binary(large[:300_000])
    assert socket.recv() == large[:300_000]
    preview.fetch("POST", "/release")
    assert stream.read() == b"second\n"
    tools.put({"go": ""})
    assert tools.finish()[0]["content"].strip() == str(tools.workspace)

    server.admin.post("/api/v1/daemons/mgmtd/restart").expect(200)
    assert_cut(socket)
    assert preview.fetch("GET", "/")[0] == 200


@pytest.mark.shared
def test_a_preview_and_the_api_are_kept_apart(server, agent, tools, preview):
    token = {"Authorization": f"Bearer {server.admin_token}"}
    for path in "/api/v1/status", "/health", "/icon.svg":
        status, body = preview.fetch("GET", path, **token)
        assert status == 404 and b"File not found" in body
        status, body = preview.fetch(
            "GET", path, Host=f"{'0' * 32}.localhost", **token)
        assert status == 404 and b"no such preview" in body
    assert preview.fetch("GET", "http://localhost/health")[0] == 400
    for host in f"{preview.name}.localhost.example", f"a.{preview.host}":
        assert preview.fetch("GET", "/", Host=host)[0] == 403
    for origin in f"http://{preview.host}", "null":
        server.admin.get("/api/v1/status", {"Origin": origin}).expect(403)

    # The toolbox's proxy listens, but leads out; the other has no toolbox.
    for closed in (
            Preview(server, 9380, conversationId=tools.conversation["id"]),
            Preview(server, conversationId=server.create_conversation(
                agent)["id"])):
        status, body = closed.fetch("GET", "/")
        assert status == 502 and b"Nothing answers on port" in body
        assert not closed.listening()


def test_without_a_sandbox_no_preview_leads_to_the_api(make_server, provider):
    server = make_server(flags=["--sandbox", "off"]).start()
    agent = server.create_agent(server.add_provider(provider))
    shell = Terminal(
        server, conversationId=server.create_conversation(agent)["id"])
    looped = Preview(server, server.admin.port, terminalId=shell.record["id"])
    status, body = looped.fetch("GET", "/health")
    assert status == 403 and b"own ports" in body


@pytest.mark.shared
def test_a_hostile_reply_is_refused_or_framed_anew(preview):
    ok = b"HTTP/1.1 200 OK\r\n"
    for raw in (
            b"", b"nonsense", b"HTTP/1.1 999 Odd\r\n\r\n",
            b"HTTP/1.1 101 Unasked\r\n\r\n",
            b"HTTP/1.1 100 Again\r\n\r\n" * 1000,
            ok + b"A: " + b"a" * 40_000 + b"\r\n\r\n",
            ok + b"A: b\r\n" * 300 + b"\r\n", ok + b"A: \0\r\n\r\n",
            ok + b"Content-Length: 1\r\nContent-Length: 2\r\n\r\nab"):
        status, body = preview.fetch("POST", "/raw", raw)
        assert status == 502 and b"no usable reply" in body, raw[:50]
    assert preview.fetch(
        "POST", "/raw", ok + b"Content-Length: 1\r\n\r\na" + ok) == (200, b"a")
    with pytest.raises((http.client.IncompleteRead, ConnectionError)):
        preview.fetch("POST", "/raw", ok + b"Content-Length: 9\r\n\r\na")

    moved = preview.begin("POST", "/raw", (
        "HTTP/1.1 103 Hints\r\nLink: </a>\r\n\r\nHTTP/1.1 302 Found\r\n"
        f"Location: http://localhost:{PORT}/in\r\nAlt-Svc: clear\r\n"
        "Set-Cookie: a=1\r\nSet-Cookie: b=2\r\nX-Frame-Options: DENY\r\n"
        "Transfer-Encoding: chunked\r\n\r\n1\r\na\r\n0\r\n\r\n").encode())
    assert (moved.status, moved.read()) == (302, b"a")
    assert moved.headers["Location"] == f"http://{preview.host}/in"
    assert moved.headers["Referrer-Policy"] == "same-origin"
    assert moved.headers.get_all("Set-Cookie") == ["a=1", "b=2"]
    assert not {"Alt-Svc", "Link", "X-Frame-Options"} & set(moved.headers)


def test_names_and_connections_are_bounded_and_can_be_ended(
        server, conversation, preview):
    own = {"conversationId": conversation["id"]}
    for body, status in (
            ({"port": 1}, 400), (own | {"port": 65536}, 400),
            (own | {"port": 1, "terminalId": "a"}, 400),
            ({"port": 1, "terminalId": "a"}, 404),
            ({"port": 1, "conversationId": "a"}, 404)):
        server.admin.post(PREVIEWS, body).expect(status)
    assert Preview(server, **own).name == preview.name

    sockets = [preview.socket() for _ in range(64)]
    assert preview.fetch("GET", "/")[0] == 503
    sockets.pop().shutdown()
    until(lambda: preview.fetch("GET", "/")[0] == 200, "a free place")

    def evict():
        for port in range(1, 33):
            Preview(server, port, **own)
        assert len(server.admin.get(PREVIEWS).json["items"]) == 32

    def rotate():
        server.admin.token = server.admin_token = server.admin.post(
            "/api/v1/tokens/admin/rotate").json["token"]

    for end in evict, lambda: server.admin.delete(preview.path), rotate:
        preview = Preview(server, **own)
        socket = preview.socket()
        end()
        assert_cut(socket)
        assert preview.fetch("GET", "/")[0] == 404


@pytest.mark.shared
def test_the_command_previews_a_terminals_server(server, tools):
    tools.put({"serve.py": SOURCE})
    shell = Terminal(server, conversationId=tools.conversation["id"])
    words = ("preview", "open", "--port", str(PORT), "--via", "8000",
             "--terminal", shell.record["id"][:8])
    assert "nothing listens" in server.cli(*words).stderr
    # Vite takes ::1 where there is one.
    shell.type(f"python3 serve.py {PORT} ::1 || python3 serve.py {PORT}\n")
    shell.expect("Listening")
    preview = Preview(server, terminalId=shell.record["id"])
    url, opened = f"http://{preview.name}.localhost:8000/", server.cli(*words)
    assert (opened.stdout, opened.stderr) == (f"{url}\n", "")
    assert preview.fetch("GET", "/serve.py") == (200, SOURCE.encode())
    assert url in server.cli("preview", "list", "--via", "8000").stdout
    server.admin.delete(shell.path).expect(200)
    assert preview.fetch("GET", "/")[0] == 502
    assert server.cli("preview", "close", preview.name[:8]).returncode == 0
    assert preview.fetch("GET", "/")[0] == 404

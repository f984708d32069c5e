"""A real muster-relayd, and the parties on either side of it."""
import base64
import contextlib
import json
import pathlib
import re
import shutil
import signal
import socket
import ssl
import subprocess
import tempfile
import time

import websocket
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ed25519

from .api import NO_BODY, Api
from .chat import Chat, new_id
from .network import Authority
from .server import BUILD, assert_no_sanitizer_report, unique
from .sse import EventStream
from .wait import PATIENCE, until

# libcurl takes every name under localhost for the loopback address.
ZONE = "zone.localhost"
CREDENTIAL = "x-dash-relay-credential"


class Route:
    """In place of an SSLContext: reaches one name at the relay."""

    def __init__(self, relay, name):
        self.relay, self.name = relay, name
        self.context = ssl.create_default_context(cafile=relay.authority.file)

    def connect(self, receive_buffer=None):
        plain = socket.socket()
        if receive_buffer:
            plain.setsockopt(
                socket.SOL_SOCKET, socket.SO_RCVBUF, receive_buffer)
        plain.settimeout(PATIENCE)
        plain.connect((self.relay.ip, self.relay.port))
        return self.context.wrap_socket(plain, server_hostname=self.name)


class RelayApi(Api):
    """Requests to one name at the relay, each with these headers."""

    def __init__(self, route, token, prefix="", headers=None):
        super().__init__(route.relay.port, token, prefix)
        self.route = route
        self.headers = {"Host": route.name} | (headers or {})

    def connect(self):
        return self.route.connect()

    def send(self, method, path, body=NO_BODY, headers=None):
        return super().send(method, path, body, self.headers | (headers or {}))


class Relay:
    def __init__(self, *flags, zone=ZONE, ip="127.0.0.1"):
        self.flags, self.zone, self.ip = flags, zone, ip
        self.home = pathlib.Path(tempfile.mkdtemp(prefix="muster-"))
        self.authority = Authority(self.home)
        self.certificate = self.authority.issue(f"*.{zone}")
        self.port = 0
        self.process = None
        self._log = self.home / "stderr"
        self.clients = contextlib.ExitStack()
        self.organization = self.add_organization()

    @property
    def log(self):
        return self._log.read_text(errors="replace")

    @property
    def url(self):
        return f"https://relay.{self.zone}:{self.port}"

    def command(self, *words):
        return [str(word) for word in (
            BUILD / "bin/muster-relayd", "--data-dir", self.home / "data",
            *words)]

    def run(self, *words):
        result = subprocess.run(self.command(*words), env={}, timeout=PATIENCE,
                                capture_output=True, encoding="utf-8")
        assert_no_sanitizer_report(result.stderr)
        return result

    def ok(self, *words):
        result = self.run(*words)
        assert result.returncode == 0, result.stderr
        return result.stdout.strip()

    def add_organization(self):
        """Its name, and its one member's token."""
        name = unique("org")
        self.ok("org", "create", name)
        return name, self.ok("token", "create", name, "member")

    def serving(self):
        return ("--zone", self.zone, "--address", self.ip, "--port", self.port,
                "--certificate", self.certificate, "--key", self.certificate)

    def start(self):
        """Start, on the port of the last run if there was one."""
        with self._log.open("ab") as log:
            self.process = subprocess.Popen(
                self.command(*self.serving(), *self.flags), env={},
                stdout=subprocess.PIPE, stderr=log, text=True)
        with self.process.stdout as out:
            ready = re.match(r"Relay ready on port (\d+)\n", out.readline())
        assert ready, self.log
        self.port = int(ready[1])
        return self

    def stop(self, number=signal.SIGTERM):
        process, self.process = self.process, None
        process.send_signal(number)
        assert process.wait(PATIENCE) == (
            -number if number == signal.SIGKILL else 0)

    def close(self):
        try:
            self.clients.close()
            if self.process:
                self.stop()
        finally:
            log = self.log if self._log.exists() else ""
            shutil.rmtree(self.home)
            print(log[-20000:])
            assert_no_sanitizer_report(log)

    def route(self, address="relay"):
        return Route(self, f"{address}.{self.zone}")

    def control(self, token=None):
        return RelayApi(self.route(), token or self.organization[1])

    @property
    def trust(self):
        """The settings with which a server can reach it."""
        return {"network.ca_file": self.authority.file}

    def enroll(self, server, address=None):
        """Gives the address, once the server is connected."""
        address = address or unique("home")
        server.admin.put("/api/v1/relay", {
            "controlUrl": self.url, "address": address,
            "token": self.organization[1]}).expect(200)
        await_state(server, "connected")
        return address

    def pair(self, server):
        device = server.admin.post("/api/v1/devices", {
            "name": unique("phone"), "relay": True}).expect(201)
        pairing = device["pairing"]
        return Phone(self, pairing["host"].split(".")[0], pairing["chatToken"],
                     pairing["relayCredential"], device["name"])


def relay_status(server):
    return server.admin.get("/api/v1/relay").expect(200)


def await_state(server, state):
    return until(lambda: (now := relay_status(server))["state"] == state
                 and now, f"the tunnel to be {state}")


class Phone:
    def __init__(self, relay, address, token, credential, name=None):
        self.relay, self.address, self.name = relay, address, name
        self.token, self.credential = token, credential
        self.route = relay.route(address)

    def at(self, prefix):
        return RelayApi(self.route, self.token, prefix,
                        self.credential and {CREDENTIAL: self.credential})

    @property
    def api(self):
        return self.at("/mobile/v1")

    def connect(self, **options):
        return self.relay.clients.enter_context(self.route.connect(**options))

    def chat(self, query=None, headers=None, **options):
        if headers is None:
            headers = {CREDENTIAL: self.credential}
        return Chat(self.relay.port, query or f"?token={self.token}", headers,
                    self.route.name, self.connect(**options))

    def events(self):
        stream = EventStream(self.api)
        self.relay.clients.callback(stream.close)
        return stream


def base64url(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def claims_of(token):
    return json.loads(base64.urlsafe_b64decode(token.split(".")[0] + "=="))


class Key:
    def __init__(self):
        self._key = ed25519.Ed25519PrivateKey.generate()
        self.public = base64url(self._key.public_key().public_bytes(
            serialization.Encoding.Raw, serialization.PublicFormat.Raw))

    def sign(self, **claims):
        body = base64url(json.dumps(claims).encode())
        return f"{body}.{base64url(self._key.sign(body.encode()))}"

    def prove(self, address, audience="relay-dial", age=0):
        made = int(time.time()) - age
        return self.sign(gatewayId=address, aud=audience, iat=made,
                         exp=made + 60, jti=new_id())


class Tunnel:
    """Either end, by hand. socket is a websocket.WebSocket."""

    def __init__(self, socket):
        self.socket = socket

    def send(self, t, stream=None, **members):
        if "chunk" in members:
            members["chunk"] = base64.b64encode(members["chunk"]).decode()
        if stream is not None:
            members["streamId"] = stream
        self.socket.send(json.dumps({"t": t} | members))

    def receive(self):
        """A frame, or for the tunnel's end its code and reason."""
        opcode, data = self.socket.recv_data()
        if opcode == websocket.ABNF.OPCODE_CLOSE:
            return int.from_bytes(data[:2], "big"), data[2:].decode()
        frame = json.loads(data)
        if "chunk" in frame:
            frame["chunk"] = base64.b64decode(frame["chunk"])
        return frame

    def pending(self):
        """All that the other end has to say to what was sent so far."""
        self.send("ping")
        return list(iter(self.receive, {"t": "pong"}))


class Gateway:
    """A server by hand, which has claimed an address."""

    def __init__(self, relay, token=None):
        self.relay, self.key, self.address = relay, Key(), unique("home")
        self.control = relay.control(token)
        self.token = self.control.post("/v1/gateways", {
            "subdomain": self.address, "publicKey": self.key.public,
        }).expect(200)["dialToken"]

    def knock(self, token=None, proof=None):
        route = self.relay.route(self.address)
        return Tunnel(websocket.create_connection(
            f"ws://{route.name}/gw/{self.address}", timeout=PATIENCE, header={
                "Authorization": f"Bearer {token or self.token}",
                "x-gateway-proof": proof or self.key.prove(self.address)},
            skip_utf8_validation=True,
            socket=self.relay.clients.enter_context(route.connect())))

    def dial(self, **credentials):
        tunnel = self.knock(**credentials)
        tunnel.send("ping")
        assert tunnel.receive() == {"t": "pong"}
        return tunnel

    def refusal(self, **credentials):
        code, reason = self.knock(**credentials).receive()
        assert code == 4401
        return reason

    def pair(self):
        pairing = self.control.post(
            f"/v1/gateways/{self.address}/pairings").expect(200)
        return Phone(self.relay, self.address, "any", pairing["credential"],
                     pairing["id"])


class FakeRelay:
    """Takes a server's dials on a plain port, as Dash's relay does."""

    def __init__(self):
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._listener.settimeout(PATIENCE)
        self._open = [self._listener]
        self.url = f"ws://127.0.0.1:{self._listener.getsockname()[1]}"

    def close(self):
        for each in self._open:
            each.close()

    def accept(self):
        """The next dial's head, and its tunnel."""
        link, _ = self._listener.accept()
        self._open.append(link)
        link.settimeout(PATIENCE)
        head = b""
        while not head.endswith(b"\r\n\r\n"):
            head += link.recv(1)
        link.sendall(b"HTTP/1.1 101 Switching\r\nConnection: Upgrade\r\n"
                     b"Upgrade: websocket\r\n\r\n")
        tunnel = Tunnel(_ServerSide(link))
        assert tunnel.receive() == {"t": "ping"}
        tunnel.send("pong")
        return head.decode(), tunnel


class _ServerSide(websocket.WebSocket):
    def __init__(self, link):
        super().__init__(skip_utf8_validation=True)
        self.sock, self.connected = link, True

    def send_frame(self, frame):
        frame.mask = 0
        self.sock.sendall(frame.format())

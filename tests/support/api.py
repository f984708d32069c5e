"""HTTP requests, with full control of what is sent."""
import contextlib
import dataclasses
import http.client
import json
import socket

from . import observer
from .wait import PATIENCE

NO_BODY = object()


@dataclasses.dataclass
class Reply:
    method: str
    path: str
    status: int
    headers: http.client.HTTPMessage = dataclasses.field(repr=False)
    body: bytes

    @property
    def json(self):
        return json.loads(self.body.decode())

    def expect(self, status):
        """Return the JSON of a reply that must have this status."""
        assert self.status == status, (
            f"{self.method} {self.path[:200]} gave {self.status}, "
            f"not {status}: {self.body[:500]!r}")
        return self.json

    def expect_error(self, status, code):
        """Return the error envelope that this reply must be."""
        error = self.expect(status)
        assert (error["code"], error["retryable"]) == (code, False)
        assert error["error"]
        return error


class Api:
    """The routes under one prefix, called with one token or with None.

    tls is an SSLContext, or None for plain HTTP.
    """

    def __init__(self, port, token, prefix="", tls=None):
        self.port = port
        self.token = token
        self.prefix = prefix
        self.tls = tls

    def with_token(self, token):
        return Api(self.port, token, self.prefix, self.tls)

    def connect(self):
        plain = socket.create_connection(("127.0.0.1", self.port), PATIENCE)
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if not self.tls:
            return plain
        return self.tls.wrap_socket(plain, server_hostname="localhost")

    def send(self, method, path, body=NO_BODY, headers=None):
        """Start a request, and return its connection.

        A body of bytes goes as it is, and any other as JSON.
        """
        sent = {}
        if self.token is not None:
            sent["Authorization"] = f"Bearer {self.token}"
        if body is NO_BODY:
            body = None
        else:
            sent["Content-Type"] = "application/json"
            if not isinstance(body, bytes):
                body = json.dumps(body).encode()
        connection = http.client.HTTPConnection(
            "127.0.0.1", self.port, timeout=PATIENCE)
        connection.sock = self.connect()
        # A server may answer, and close, before it has read a large body.
        with contextlib.suppress(BrokenPipeError, ConnectionResetError):
            connection.request(
                method, self.prefix + path, body, sent | (headers or {}))
        return connection

    def request(self, method, path, body=NO_BODY, headers=None):
        with contextlib.closing(self.send(method, path, body, headers)) as c:
            response = c.getresponse()
            reply = Reply(method, self.prefix + path, response.status,
                          response.headers, response.read())
        observer.notify("http", reply)
        return reply

    def get(self, path, headers=None):
        return self.request("GET", path, headers=headers)

    def post(self, path, body=NO_BODY, headers=None):
        return self.request("POST", path, body, headers)

    def put(self, path, body=NO_BODY, headers=None):
        return self.request("PUT", path, body, headers)

    def patch(self, path, body=NO_BODY, headers=None):
        return self.request("PATCH", path, body, headers)

    def delete(self, path, headers=None):
        return self.request("DELETE", path, headers=headers)


def if_match(revision):
    return {"If-Match": f'"{revision}"'}

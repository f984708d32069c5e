"""A client of the LAN listener, which knows only its pairing code."""
import hashlib
import socket
import ssl

from .api import Api
from .chat import Chat
from .sse import EventStream
from .wait import PATIENCE


class Pin:
    """In place of an SSLContext: trusts the one certificate with this hash."""

    def __init__(self, fingerprint):
        self.fingerprint = fingerprint
        self._context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        self._context.check_hostname = False
        self._context.verify_mode = ssl.CERT_NONE

    def wrap_socket(self, plain, server_hostname=None):
        secure = self._context.wrap_socket(plain)
        served = hashlib.sha256(secure.getpeercert(binary_form=True))
        assert served.hexdigest() == self.fingerprint
        return secure


class Phone:
    def __init__(self, name, pairing, cleanups):
        self.name = name
        self.pairing = pairing
        self.token = pairing["chatToken"]
        self.port = pairing["chatPort"]
        self.pin = Pin(pairing["tlsCertificateSha256"])
        self._cleanups = cleanups

    @property
    def api(self):
        return Api(self.port, self.token, "/mobile/v1", self.pin)

    def connect(self):
        return self._cleanups.enter_context(self.pin.wrap_socket(
            socket.create_connection(("127.0.0.1", self.port), PATIENCE)))

    def chat(self, query=None, headers=None):
        """Open a chat socket: with the token, unless a query is given."""
        if query is None:
            query = f"?token={self.token}"
        return Chat(self.port, query, headers, over=self.connect())

    def events(self):
        stream = EventStream(self.api)
        self._cleanups.callback(stream.close)
        return stream

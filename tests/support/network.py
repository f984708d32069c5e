"""A proxy, a TLS front and a certificate authority, all on loopback."""
import base64
import contextlib
import datetime
import ipaddress
import select
import socket
import socketserver
import ssl
import threading

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from .server import unique

# A name that only the proxy here knows.
HOST = "provider.test"
PEM = serialization.Encoding.PEM


def subject_name(name):
    if name[0].isdigit():
        return x509.IPAddress(ipaddress.ip_address(name))
    return x509.DNSName(name)


class Authority:
    def __init__(self, folder):
        self._folder = folder
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._name = unique("authority")
        self.file = folder / f"{self._name}.pem"
        self.file.write_bytes(self._sign(
            self._name, self._key, x509.BasicConstraints(True, None)))
        self.file.chmod(0o600)

    def _sign(self, subject, key, extension, days=1):
        subject, issuer = (
            x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
            for name in (subject, self._name))
        now, day = datetime.datetime.utcnow(), datetime.timedelta(days=1)
        return x509.CertificateBuilder(
            issuer, subject, key.public_key(), x509.random_serial_number(),
            now - day, now + days * day,
        ).add_extension(extension, False).sign(
            self._key, hashes.SHA256()).public_bytes(PEM)

    def issue(self, *names, days=1):
        """A file with a certificate for these names, and its key."""
        key = ec.generate_private_key(ec.SECP256R1())
        path = self._folder / unique("server")
        path.write_bytes(self._sign(
            names[0], key,
            x509.SubjectAlternativeName(map(subject_name, names)), days,
        ) + key.private_bytes(PEM, serialization.PrivateFormat.PKCS8,
                              serialization.NoEncryption()))
        return path

    def context(self, *names):
        """What a server needs to prove that it has these names."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.issue(*names))
        return context


class Relay(socketserver.ThreadingTCPServer):
    """Passes connections to a local port, after TLS if it has a context."""
    daemon_threads = True

    def __init__(self, target, context=None):
        super().__init__(("127.0.0.1", 0), None)
        self.target, self.context = target, context
        self.port = self.server_address[1]
        threading.Thread(
            target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def greet(self, client):
        """The first bytes for the target, or None to hang up."""
        return b""

    def finish_request(self, client, address):
        with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
            if self.context:
                client = stack.enter_context(
                    self.context.wrap_socket(client, server_side=True))
            if (first := self.greet(client)) is None:
                return
            target = stack.enter_context(
                socket.create_connection(("127.0.0.1", self.target)))
            target.sendall(first)
            other = {client: target, target: client}
            while True:
                for end in select.select(list(other), [], [])[0]:
                    if not (data := end.recv(65536)):
                        return
                    other[end].sendall(data)


class Proxy(Relay):
    """An HTTP proxy for which every host is the one target."""

    def __init__(self, target, context=None):
        self.login = None
        self.asked = []
        super().__init__(target, context)

    def greet(self, client):
        head = b""
        while not head.endswith(b"\r\n\r\n"):
            if not (byte := client.recv(1)):
                return None
            head += byte
        method, place, _ = head.decode().split(" ", 2)
        self.asked.append(f"{method} {place}")
        if self.login and (b"\r\nProxy-Authorization: Basic %b\r\n"
                           % base64.b64encode(self.login.encode())
                           ) not in head:
            client.sendall(b"HTTP/1.1 407 Log in\r\nContent-Length: 0\r\n\r\n")
            return None
        if method != "CONNECT":
            return head.replace(f"http://{HOST}".encode(), b"", 1)
        client.sendall(b"HTTP/1.1 200 Connected\r\n\r\n")
        return b""

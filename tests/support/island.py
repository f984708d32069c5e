"""A network of the test's own, where any address is safe to ask for."""
import contextlib
import ctypes
import os
import subprocess

import pytest

from .web_server import WebServer

CLONE_NEWNET = 0x40000000
PUBLIC, PRIVATE = "203.0.113.7", "10.1.2.3"
NAMES = {PUBLIC: "site.test www.site.test other.test", PRIVATE: "inner.test",
         "127.0.0.1": "localhost loop.test"}

libc = ctypes.CDLL(None, use_errno=True)


@contextlib.contextmanager
def _returning():
    with open("/proc/thread-self/ns/net") as before:
        try:
            yield
        finally:
            assert libc.setns(before.fileno(), CLONE_NEWNET) == 0


class Namespace:
    """A network with nothing in it but loopback."""

    def __init__(self):
        if subprocess.run(["unshare", "--net", "true"]).returncode != 0:
            pytest.skip("only root can make a network namespace here")
        with _returning():
            assert libc.unshare(CLONE_NEWNET) == 0
            self._file = open("/proc/thread-self/ns/net")
        self.path = f"/proc/{os.getpid()}/fd/{self._file.fileno()}"
        self.ip("link set lo up")

    def close(self):
        self._file.close()

    @contextlib.contextmanager
    def entered(self):
        """Moves this thread here, and all that it starts meanwhile."""
        with _returning():
            assert libc.setns(self._file.fileno(), CLONE_NEWNET) == 0
            yield

    def ip(self, *commands):
        with self.entered():
            subprocess.run(["ip", "-batch", "-"], check=True, text=True,
                           input="\n".join(commands))


@contextlib.contextmanager
def island():
    with contextlib.closing(Namespace()) as here, here.entered():
        here.ip(*(f"address add {a} dev lo" for a in (PUBLIC, PRIVATE)))
        yield


def give_names(server, names=NAMES):
    """Has a server that is not started yet resolve the island's names."""
    hosts = server.home / "hosts"
    hosts.write_text("".join(f"{a} {names}\n" for a, names in names.items()))
    server.wrapper = [
        "unshare", "--mount", "sh", "-c",
        'mount --bind "$0" /etc/hosts && exec "$@"', hosts]
    return server


class Site(WebServer):
    """Echoes a body, or says hello; it never closes, whatever it is asked."""

    def __init__(self, context=None, host=PUBLIC):
        super().__init__(context, host)
        self.port = self.server_port

    def serve(self, visit):
        visit.answer(200, visit.body() or b"hello")
        visit.close_connection = False

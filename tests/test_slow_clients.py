"""Slow or many clients cannot use up a listener that other hosts can reach."""
import contextlib
import resource
import select
import socket

import pytest

from support.api import Api
from support.wait import PATIENCE, until

pytestmark = pytest.mark.shared

SETTINGS = {"webhook.port": 0}
WAITING, WAITING_PER_ADDRESS = 512, 128
MIB = 1024 * 1024
HELLO_BEGUN = b"\x16\x03\x01\x3f\xff\x01\x00\x3f\xfb"


@pytest.fixture
def dial():
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with contextlib.ExitStack() as stack:
        yield lambda port, host=1: stack.enter_context(
            socket.create_connection(
                ("127.0.0.1", port), PATIENCE, (f"127.0.0.{host}", 0)))


def still_open(sockets):
    """Of those that expect no reply."""
    poll = select.poll()
    for each in sockets:
        poll.register(each, select.POLLRDHUP)
    closed = {fd for fd, _ in poll.poll(0)}
    return [each for each in sockets if each.fileno() not in closed]


def post_begun(size):
    return f"POST /mobile/v1/agents HTTP/1.1\r\nContent-Length: {size}\r\n\r\n"


def test_dripping_does_not_move_the_deadline(server, dial):
    phone = server.pair()
    chat, stream = phone.chat(), phone.events()
    beginnings = {
        dial(phone.port): HELLO_BEGUN,
        phone.connect(): b"GET /mobile/v1/health HTTP/1.1\r\nX: ",
        phone.connect(): post_begun(MIB).encode(),
        dial(server.webhook_port): b"POST / HTTP/1.1\r\nX: ",
        dial(server.webhook_port): b"GET / HTTP/1.1\r\n\r\nGET /",
    }
    silent = dial(phone.port)
    for each, beginning in beginnings.items():
        each.sendall(beginning)

    def all_are_cut():
        for each in still_open(beginnings):
            with contextlib.suppress(OSError):
                each.send(b"x")
        return not still_open([silent, *beginnings])

    until(all_are_cut, "the slow ones to be cut")
    assert chat.pending() == []
    server.create_agent("demo/script")
    stream.until(type="agent:config-changed")


def test_a_crowd_makes_room_at_its_own_expense(server, dial):
    phone = server.pair()
    chat, early = phone.chat(), dial(phone.port, host=2)
    one_address = [dial(phone.port) for _ in range(WAITING_PER_ADDRESS + 50)]
    phone.api.get("/agents").expect(200)
    assert len(still_open(one_address)) <= WAITING_PER_ADDRESS

    crowd = [dial(phone.port, 3 + i % 8) for i in range(WAITING + 50)]
    phone.api.get("/agents").expect(200)
    assert len(still_open(one_address + crowd)) < WAITING
    assert still_open([early]) and chat.pending() == []


def test_unfinished_bodies_share_a_few_megabytes(server, dial):
    senders = [dial(server.webhook_port, host=2) for _ in range(12)]
    for each in senders:
        with contextlib.suppress(ConnectionError):
            each.sendall(post_begun(3 * MIB).encode() + bytes(3 * MIB - 999))
    Api(server.webhook_port, None).post("/none", bytes(3 * MIB)).expect(404)
    assert len(still_open(senders)) <= 8


def test_a_body_over_the_limit_is_refused(server):
    api = server.pair().api.with_token(None)
    assert api.post("/agents", bytes(MIB)).status == 401
    assert api.post("/agents", bytes(MIB + 1)).status == 413


def test_plain_http_gets_no_reply_from_the_tls_port(server, dial):
    client = dial(server.pair().port)
    client.sendall(b"GET /mobile/v1/health HTTP/1.1\r\n\r\n")
    with contextlib.suppress(ConnectionResetError):
        assert not client.recv(100).startswith(b"HTTP")

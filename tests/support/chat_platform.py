"""What the fakes of Telegram and WhatsApp share: faults, waits and rates."""
import collections
import dataclasses
import email.parser
import email.policy
import json
import select
import socket
import threading
import time

from .script import Gate
from .wait import until
from .web_server import WebServer

GLANCE = 0.02


class Refusal(Exception):
    """An error reply. mistake is set if a correct client never earns it."""

    def __init__(self, status, body, mistake=None):
        super().__init__(body)
        self.status, self.body, self.mistake = status, body, mistake


@dataclasses.dataclass
class File:
    data: bytes = dataclasses.field(repr=False)
    name: str = None
    type: str = None


@dataclasses.dataclass
class Call:
    method: str
    params: dict
    visit: object = dataclasses.field(repr=False)
    status: int = None

    @property
    def hung_up(self):
        connection, watch = self.visit.connection, select.poll()
        if connection.fileno() < 0:
            return True
        watch.register(connection, select.POLLRDHUP)
        return bool(watch.poll(0))


@dataclasses.dataclass
class _Fault:
    refuse: object = None
    gate: Gate = None
    cut: bool = False
    accepted: bool = False


def utf16_length(text):
    return len(text.encode("utf-16-le")) // 2


def present(**fields):
    return {key: value for key, value in fields.items() if value}


def parse_body(content_type, raw):
    """The fields of a JSON or multipart body. Raises ValueError."""
    if content_type.startswith("multipart/form-data"):
        return dict(_form_fields(content_type, raw))
    if not content_type.startswith("application/json"):
        raise ValueError(f"the body's type is {content_type!r}")
    fields = json.loads(raw.decode())
    # An escaped lone surrogate gets through the decoder, but not this.
    json.dumps(fields, ensure_ascii=False).encode()
    if not isinstance(fields, dict):
        raise ValueError("the body is not an object")
    return fields


def _form_fields(content_type, raw):
    parse = email.parser.HeaderParser(policy=email.policy.HTTP).parsestr
    boundary = parse(f"Content-Type: {content_type}").get_boundary()
    _, *parts = (b"\r\n" + raw).split(f"\r\n--{boundary}".encode())
    if not parts or not parts.pop().startswith(b"--"):
        raise ValueError("the form has no last boundary")
    for part in parts:
        head, data = part.split(b"\r\n\r\n", 1)
        head = parse(head.decode().lstrip())
        name = head.get_param("name", header="Content-Disposition")
        if head.get_filename() is None:
            yield name, data.decode()
        else:
            kind = head["Content-Type"] and head.get_content_type()
            yield name, File(data, head.get_filename(), kind)


class Meter:
    """Counts calls against a rate, which is (calls, seconds) or None."""

    def __init__(self):
        self._times = collections.defaultdict(list)

    def delay(self, key, rate):
        """The seconds until another call is within the rate."""
        times = self._times[key]
        if rate is None or len(times) < rate[0]:
            return 0
        return max(0, times[-rate[0]] + rate[1] - time.monotonic())

    def count(self, key):
        self._times[key].append(time.monotonic())


class Screen:
    """What the bot has sent to one chat. Subclasses have shown."""

    @property
    def texts(self):
        return [message.text for message in self.shown]

    def wait_until(self, condition, what):
        """Return the first message that meets the condition."""
        try:
            return until(
                lambda: next(filter(condition, self.shown), None), what)
        except AssertionError as error:
            raise AssertionError(
                f"{error}; the chat shows {self.texts}; "
                f"violations: {self.fake.violations}") from None

    def wait_for(self, text):
        return self.wait_until(lambda m: text in m.text, repr(text))

    def wait_for_buttons(self):
        return self.wait_until(lambda m: m.buttons, "buttons")

    def wait_for_file(self):
        return self.wait_until(lambda m: m.file, "a file")

    def wait_for_messages(self, count):
        self.wait_until(lambda _: len(self.shown) >= count,
                        f"{count} messages")
        return self.shown


class FakePlatform(WebServer):
    """Faults queue by method, and each is used by one call.

    A subclass has method_of(call), malformed(reason), and perform(call),
    which runs under the lock and returns JSON or a File.
    """

    def __init__(self):
        self.changed = threading.Condition()
        self.calls, self.violations = [], []
        self.closed = False
        self.keep_alive = True
        self._faults = collections.defaultdict(collections.deque)
        super().__init__(host="127.0.0.1")

    def __exit__(self, *error):
        self.close()

    def close(self):
        self.closed = True
        super().__exit__()

    def take_violations(self):
        with self.changed:
            taken, self.violations = self.violations, []
        return taken

    def calls_to(self, method):
        return [call for call in self.calls if call.method == method]

    def wait_for_calls(self, method, count=1):
        """Wait until that many were answered, and return them."""
        def answered():
            return [call for call in self.calls_to(method) if call.status]
        until(lambda: len(answered()) >= count, f"{count} of {method}")
        return answered()

    def break_down(self, method, status=502):
        """Answer with a proxy's page, which is not JSON."""
        page = File(b"<html><h1>Bad Gateway</h1></html>", type="text/html")
        self.refuse(method, lambda call: Refusal(status, page))

    def hold(self, method, accepted=False):
        """Stop at the returned gate, before or after the call takes effect."""
        gate = Gate()
        self._script(method, _Fault(gate=gate, accepted=accepted))
        return gate

    def cut(self, method, accepted=True):
        """Close the connection in place of a reply."""
        self._script(method, _Fault(cut=True, accepted=accepted))

    def refuse(self, method, refusal_of_call):
        self._script(method, _Fault(refuse=refusal_of_call))

    def has_faults(self, method):
        return bool(self._faults[method])

    def clear_faults(self):
        with self.changed:
            self._faults.clear()

    def _script(self, method, fault):
        with self.changed:
            self._faults[method].append(fault)
            self.changed.notify_all()

    def handle_error(self, request, address):
        self.violations.append("the fake failed; see its traceback")
        super().handle_error(request, address)

    def serve(self, visit):
        visit.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        call = Call("request", {}, visit)
        reply = self._reply(call)
        if reply is None:
            visit.close_connection = True
            return
        call.status, body = reply
        if not isinstance(body, File):
            body = File(json.dumps(body).encode(), type="application/json")
        visit.answer(call.status, body.data, {"Content-Type": body.type} | (
            {} if self.keep_alive else {"Connection": "close"}))

    def _reply(self, call):
        """The status and body, or None to close the connection."""
        headers = call.visit.headers
        try:
            raw = call.visit.body()
            if self.closed or len(raw) < int(headers["Content-Length"] or 0):
                return None
            if raw:
                call.params = parse_body(headers["Content-Type"] or "", raw)
        except ValueError as error:
            if call.hung_up:
                return None
            return self._refused(call, self.malformed(str(error)))
        call.method = self.method_of(call)
        with self.changed:
            self.calls.append(call)
            faults = self._faults[call.method]
            fault = faults.popleft() if faults else _Fault()
            if fault.refuse:
                return self._refused(call, fault.refuse(call))
        reply = self._attempt(call) if fault.accepted else None
        if fault.cut or (fault.gate and not self._passes(fault.gate, call)):
            return None
        return reply or self._attempt(call)

    def _passes(self, gate, call):
        gate.reached.set()
        while not gate.released.wait(GLANCE):
            if self.closed or call.hung_up:
                return False
        return True

    def _attempt(self, call):
        with self.changed:
            try:
                return 200, self.perform(call)
            except Refusal as refusal:
                return self._refused(call, refusal)

    def _refused(self, call, refusal):
        if refusal.mistake:
            with self.changed:
                self.violations.append(f"{call.method}: {refusal.mistake}")
        return refusal.status, refusal.body

"""A strict, scripted model provider on loopback."""
import collections
import dataclasses
import http.server
import json
import secrets
import select
import socket
import threading
import time

from . import anthropic, gemini, openai_chat, openai_responses, rules
from .rules import Refusal, require
from .script import (
    Cut, Gate, Pause, Raw, Status, Stop, StreamError, Thinking, ToolCall)
from .wait import until

FORMATS = {wire.NAME: wire for wire in (
    anthropic, openai_chat, openai_responses, gemini)}
APIS = list(FORMATS)
CALL_PATHS = {wire.CALL_PATH: wire for wire in FORMATS.values()
              if wire is not gemini}


@dataclasses.dataclass
class Request:
    """A model call that the fake accepted."""
    api: str
    headers: object = dataclasses.field(repr=False)
    body: dict = dataclasses.field(repr=False)
    model: str
    tokens: int = rules.INPUT_TOKENS
    hung_up: bool = False
    answered: bool = False

    @property
    def key(self):
        return FORMATS[self.api].key_of(self.headers)

    @property
    def tools(self):
        return FORMATS[self.api].tool_names(self.body)

    @property
    def transcript(self):
        """The (kind, content) pairs of the request, in any format.

        The kinds are system, user, assistant, image and tool_result.
        """
        return list(FORMATS[self.api].transcript(self.body))

    def parts(self, kind):
        return [content for k, content in self.transcript if k == kind]

    def text(self, *kinds):
        return "\n".join(c for k, c in self.transcript if k in kinds)

    def wait_for_hang_up(self):
        until(lambda: self.hung_up, "the provider's client to hang up")


class FakeProvider:
    """Speaks every format. Unscripted calls get the steps in otherwise.

    That may also be a function from the Request to the steps.

    With a window, a request counts a token for four bytes, and its usage
    says so. One over the window is refused and put in overflows.

    Unless strict, it checks only a call's route, key and model: other
    programs send fields that Muster does not, and so the fake does not know.
    """

    def __init__(self):
        self.key = f"sk-test-{secrets.token_hex(16)}"
        self.other_keys = set()
        self.keyless = False
        self.strict = True
        self.models = ["model-one", "model-two"]
        self.model_list_failure = None
        self.otherwise = ["ok"]
        self.window = None
        self.overflows = []
        self.requests = []
        self.refusals = []
        self.closed = False
        self._replies = collections.deque()
        self._listener = _Listener(("127.0.0.1", 0), _Handler)
        self._listener.fake = self
        self.port = self._listener.server_port
        threading.Thread(target=self._listener.serve_forever, args=[0.02],
                         daemon=True).start()

    def base_url(self, api):
        return f"http://127.0.0.1:{self.port}{FORMATS[api].BASE_PATH}"

    def reply(self, *steps):
        """Queue the reply to one model call; see script.py."""
        self._replies.append(steps)

    def hold(self, *before, then=()):
        """Queue a reply that stops at a gate, and return the gate."""
        gate = Gate()
        self.reply(*before, gate, *then)
        return gate

    def next_reply(self):
        try:
            return self._replies.popleft()
        except IndexError:
            return self.otherwise

    def take_refusals(self):
        """Claim the refusals so far, which would else fail the test."""
        taken, self.refusals = self.refusals, []
        return taken

    def close(self):
        self.closed = True
        self._listener.shutdown()
        self._listener.server_close()
        assert not self.refusals, f"the provider refused: {self.refusals}"


class _Listener(http.server.ThreadingHTTPServer):
    request_queue_size = 256


class _Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def handle(self):
        self.fake = self.server.fake
        self.call = None
        try:
            self.handle_one_request()
        except ConnectionError:
            if self.call:
                self.call.hung_up = True

    def do_GET(self):
        self.wire = openai_chat
        if "anthropic-version" in self.headers:
            self.wire = anthropic
        elif self.path.startswith(gemini.LIST_PATH):
            self.wire = gemini
        if self._passes(self._check_listing):
            if self.fake.model_list_failure:
                self._fail(self.fake.model_list_failure)
            else:
                self._answer(200, self.wire.model_list(self.fake.models))

    def do_POST(self):
        if not self.fake.strict:
            self.path = self.path.removesuffix("?beta=true")
        self.wire = CALL_PATHS.get(self.path, gemini)
        if self._passes(self._check_call) and self._fits():
            steps = self.fake.next_reply()
            if callable(steps):
                steps = steps(self.call)
            self.fake.requests.append(self.call)
            self._play(steps)
            self.call.answered = True

    def _passes(self, check):
        try:
            check()
            return True
        except Refusal as error:
            refusal = error
        except (LookupError, TypeError, AttributeError) as error:
            refusal = Refusal(f"a field is missing or mistyped: {error!r}")
        self.fake.refusals.append(str(refusal))
        if self.wire is gemini and refusal.status == 401:
            self._answer(400, gemini.wrong_key_body())
        else:
            self._fail(Status(refusal.status, str(refusal)))
        return False

    def _fits(self):
        window = self.fake.window
        if window is None or self.call.tokens <= window:
            return True
        self.fake.overflows.append(self.call)
        self._answer(400, self.wire.overflow_body(self.call.tokens, window))
        return False

    def _check_key(self):
        keys = {self.fake.key, *self.fake.other_keys}
        require(self.fake.keyless or self.wire.key_of(self.headers) in keys,
                "the API key is wrong", 401)

    def _check_listing(self):
        path = self.path.partition("?")[0]
        require(path == self.wire.LIST_PATH, f"no route {path}", 404)
        self._check_key()

    def _check_call(self):
        length = int(self.headers["Content-Length"])
        raw = self.rfile.read(length)
        if len(raw) < length:
            raise ConnectionResetError
        model = gemini.model_in(self.path)
        require(model or self.path in CALL_PATHS, f"no route {self.path}", 404)
        self._check_key()
        require(self.headers.get_content_type() == "application/json",
                "the content type is not JSON")
        body = rules.parse(raw)
        require(model or body["stream"] is True, "this fake only streams")
        model = model or body["model"]
        require(model in self.fake.models, f"no model {model}", 404)
        if self.fake.strict:
            self.wire.check(self.headers, body)
        self.call = Request(self.wire.NAME, self.headers, body, model)
        if self.fake.window is not None:
            self.call.tokens = len(raw) // 4

    def _begin(self, status, headers):
        self.send_response(status)
        for name, value in (headers | {"Connection": "close"}).items():
            self.send_header(name, value)
        self.end_headers()

    def _answer(self, status, body, headers=None):
        if not isinstance(body, bytes):
            body = json.dumps(body).encode()
        self._begin(status, {"Content-Type": "application/json",
                             "Content-Length": len(body)} | (headers or {}))
        self.wfile.write(body)

    def _fail(self, status):
        body = status.body
        if isinstance(body, str):
            body = self.wire.error_body(status.code, body)
        self._answer(status.code, body, status.headers)

    def _write(self, data):
        if isinstance(data, str):
            data = data.encode()
        if data:
            self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))

    def _hold(self, gate):
        gate.reached.set()
        poller = select.poll()
        poller.register(self.connection, select.POLLIN)
        while not gate.released.wait(0.01):
            if self.fake.closed or poller.poll(0):
                raise ConnectionResetError

    def _play(self, steps):
        if steps and isinstance(steps[-1], Status):
            for gate in steps[:-1]:
                self._hold(gate)
            self._fail(steps[-1])
            return
        self._begin(200, {"Content-Type": "text/event-stream",
                          "Transfer-Encoding": "chunked"})
        if self._stream(steps):
            self.wfile.write(b"0\r\n\r\n")
        else:
            self.connection.shutdown(socket.SHUT_RDWR)

    def _stream(self, steps):
        """Send the body; return whether it is to end in good order."""
        stream = self.wire.Stream(
            self.call.model, self.call.tokens, self.call.body)
        framed = not any(isinstance(step, Raw) for step in steps)
        reason = None
        if framed:
            self._write(stream.start())
        for step in steps:
            match step:
                case str():
                    self._write(stream.text(step))
                case Thinking(text):
                    self._write(stream.thinking(text))
                case ToolCall(name, arguments, call_id):
                    call_id = call_id or f"call_{secrets.token_hex(8)}"
                    call = ToolCall(name, arguments, call_id)
                    self._write(stream.tool_call(call))
                case Raw(data):
                    self._write(data)
                case Gate():
                    self._hold(step)
                case Pause(seconds):
                    time.sleep(seconds)
                case Stop():
                    reason = step.reason
                case StreamError(text):
                    self._write(stream.error(text))
                    return True
                case Cut():
                    return False
                case _:
                    self.fake.refusals.append(f"unknown script step {step}")
        if framed:
            self._write(stream.end(reason))
        return True

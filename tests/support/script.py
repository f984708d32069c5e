"""The steps of a fake provider's reply. A plain str is one text delta."""
import dataclasses
import threading

from .wait import PATIENCE


@dataclasses.dataclass
class Thinking:
    text: str


@dataclasses.dataclass
class ToolCall:
    """An input of type str is sent as it is, so it can be broken JSON."""
    name: str
    input: dict | str
    id: str | None = None
    namespace: str | None = None


@dataclasses.dataclass
class Stop:
    """End for this reason, as the format spells it, not the natural one."""
    reason: str


@dataclasses.dataclass
class StreamError:
    """An overload, reported inside a stream whose status was 200."""
    message: str = "Overloaded"


@dataclasses.dataclass
class Status:
    """Answer with this status and no stream; only a Gate may come first.

    A body of type str is the message of the format's usual error.
    """
    code: int
    body: str | bytes | dict = "scripted failure"
    headers: dict = dataclasses.field(default_factory=dict)


@dataclasses.dataclass
class Raw:
    """One write. A reply with any Raw step gets no framing of its own."""
    data: bytes


@dataclasses.dataclass
class Pause:
    """Pace a stream. To order events in a test, use a Gate."""
    seconds: float


class Cut:
    """Close the connection in the middle of the body."""


class Gate:
    """Hold the reply here until released, or until the client hangs up."""

    def __init__(self):
        self.reached = threading.Event()
        self.released = threading.Event()

    def wait(self):
        assert self.reached.wait(PATIENCE), "no reply came to the gate"

    def release(self):
        self.released.set()

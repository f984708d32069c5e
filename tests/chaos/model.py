"""The model that the agents talk to, and the tool that counts its own runs.

A reply depends only on the request, so a repeated request asks for the same
calls under the same labels, and an effect repeated by any route shows.
"""
import collections
import dataclasses
import itertools
import random

from support.provider import FakeProvider
from support.script import Pause, Status, ToolCall

LEDGER = "runs"

# How the id of a turn that delegates ends, and the text of a notification.
LEAD = "lead"
NOTIFIED = "</task-notification>"

# In a chat's message: the provider refuses it; its reply takes two messages.
REFUSED, LONG = "refused", "long"

# The longest lets the toolbox release live output before the result.
TOOL_SECONDS = 0.02, 0.05, 0.1, 0.2, 0.4


@dataclasses.dataclass
class Run:
    """One execution of a call; nonce tells it from any other."""
    label: str
    nonce: str
    ended: bool = False

    @property
    def output(self):
        return f"{self.label}\n{self.nonce}\n"


def _call(label, seconds):
    command = (
        f"n=$SRANDOM; echo {label} $n >>{LEDGER}; echo {label}; "
        f"sleep {seconds}; echo {label} $n >>{LEDGER}; echo $n")
    return ToolCall("bash", {"command": command}, label)


def _spawn(task, background=False):
    return ToolCall("agent", {"prompt": task, "description": "a task",
                              "run_in_background": background}, task)


def _delegations(turn):
    """A child's turn goes by its task, which ends with its line of descent."""
    if turn.endswith(LEAD):
        return [[_spawn(f"{turn}_a"), _spawn(f"{turn}_b", background=True)]]
    return [[_spawn(f"{turn}_c")]] if turn.endswith(("_a", "_b")) else []


def _rounds(turn):
    """The tool calls of each of a turn's rounds but the last."""
    if turn == NOTIFIED or LONG in turn:
        return []
    dice = random.Random(turn)
    return _delegations(turn) + [
        [_call(f"{turn}-{step}-{place}", dice.choice(TOOL_SECONDS))
         for place in range(dice.choice((1, 1, 2)))]
        for step in range(dice.choice((0, 1, 1, 2, 3)))]


def turn_without_tools():
    ids = (f"plain{number}" for number in itertools.count())
    return next(turn for turn in ids if not _rounds(turn))


def _words(turn, step):
    if LONG in turn:
        return ["".join(f"{turn}-{part}-{n} " for n in range(60))
                for part in range(5)]
    return [f"{turn} ", "says ", "this ", "in ", f"round {step}. "]


def whole_text(turn):
    """All that the model says in a turn that completes."""
    return "".join(word for step in range(len(_rounds(turn)) + 1)
                   for word in _words(turn, step))


def _position(request):
    """The turn's id, and how many of its calls have their results."""
    # A message ends with that id, and may be joined to a cancelled one.
    for kind, content in request.transcript:
        if kind == "user":
            turn, results = content.rsplit(maxsplit=1)[-1], 0
        elif kind == "tool_result":
            results += 1
    return turn, results


def _reply(turn, results):
    if REFUSED in turn:
        return [Status(400, f"no reply to {turn}")]
    rounds, step = _rounds(turn), 0
    while results > 0:
        results -= len(rounds[step])
        step += 1
    text = [piece for word in _words(turn, step)
            for piece in (word, Pause(0.025))]
    return text + (rounds[step] if step < len(rounds) else [])


class Provider(FakeProvider):
    """Of each request it keeps only the turn's id, in asked."""

    def __init__(self):
        super().__init__()
        self.requests = collections.deque(maxlen=0)
        self.asked = []
        self.otherwise = self._answer

    def _answer(self, request):
        turn, results = _position(request)
        self.asked.append(turn)
        return _reply(turn, results)


def read_runs(workspaces):
    """Every run that these workspaces record, as lists by label."""
    runs = {}
    for ledger in (workspace / LEDGER for workspace in workspaces):
        for line in ledger.read_text().splitlines() if ledger.exists() else ():
            if line in runs:
                runs[line].ended = True
            else:
                runs[line] = Run(*line.split())
    by_label = collections.defaultdict(list)
    for run in runs.values():
        by_label[run.label].append(run)
    return dict(by_label)

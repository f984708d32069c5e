"""The promises that are judged once a run is over.

Each is a function of the evidence that yields what breaks it.
"""
import collections
import dataclasses
import json
import re

from support.chat import events, is_terminal
from support.server import SANITIZER_REPORT

from . import chat_checks, model
from .chats import Chats
from .journal import Journal
from .witness import Violation, Witness

# The watchdog may end a process this long after it was stopped.
STOP_LASTS_MS = 10_000

EGRESSD_DIED = "muster-egressd was restarted"

# The failures that muster-agentd(8) allows: the role, and how many deaths.
ALLOWED_FAILURES = {
    "the agent's process died 5 times in a row": ("agentd", 5),
    EGRESSD_DIED: ("egressd", 21),
}


@dataclasses.dataclass
class Call:
    """A tool call in a model context, and the entries that answer it."""
    label: str
    starts: list = dataclasses.field(default_factory=list)
    results: list = dataclasses.field(default_factory=list)
    asked: int = 0
    tool: str = ""

    def says(self, words):
        return any(result["isError"] and words in result["content"]
                   for result in self.results)


@dataclasses.dataclass
class Evidence:
    witness: Witness
    journal: Journal
    runs: dict
    instances: set  # of the processes that were left
    log: str
    provider_refusals: list
    requests: collections.Counter  # to the provider, by turn
    chats: Chats

    def __post_init__(self):
        self.calls = {}
        for context in self.journal.contexts.values():
            for entry in context:
                self._note(entry)

    def _call(self, label):
        return self.calls.setdefault(label, Call(label))

    def _note(self, entry):
        if entry["type"] == "tool_start":
            self._call(entry["id"]).starts.append(entry)
        elif entry["type"] == "tool_result":
            self._call(entry["id"]).results.append(entry)
        for block in entry.get("blocks", ()):
            if block["type"] == "tool_call":
                self._call(block["id"]).asked += 1
                self._call(block["id"]).tool = block["name"]


def ending(turn):
    """completed, cancelled, failed or unfinished."""
    last = turn.frames[-1]
    return last.get("outcome", "failed") if is_terminal(last) else "unfinished"


def stored(evidence):
    """Every frame that a client saw is in the journal, unchanged."""
    kept = {(conversation, frame["seq"]): frame
            for conversation, frames in evidence.journal.frames.items()
            for frame in frames}
    for frame in evidence.witness.frames:
        found = kept.get((frame.get("conversationId"), frame.get("seq")))
        if found != frame:
            yield f"a client saw {frame}, and the journal has {found}"


def sequences(evidence):
    """A conversation's sequence counts from 1 with no gap."""
    for conversation, frames in evidence.journal.frames.items():
        for expected, frame in enumerate(frames, 1):
            if frame["seq"] != expected:
                yield f"{conversation} lacks seq {expected}"
                break


def terminals(evidence):
    """A turn is one acceptance, its events and one terminal."""
    for id, turn in evidence.journal.turns.items():
        shape = " ".join(frame["type"] for frame in turn.frames)
        if not re.fullmatch("accepted( event)* (done|error)", shape):
            yield f"turn {id} is: {re.sub('( event)+', ' ...', shape)}"


def _shown_text(frames):
    """The text as a client renders it, voiding what a retry voids."""
    kept = draft = ""
    for event in events(frames):
        if event["type"] == "text_delta":
            draft += event["text"]
        elif event["type"] == "agent_retry":
            draft = ""
        elif event["type"] == "response":
            kept, draft = kept + draft, ""
    return kept + draft


def text(evidence):
    """A completed turn shows all that the model said, once."""
    for id, turn in evidence.journal.turns.items():
        shown = _shown_text(turn.frames)
        if ending(turn) == "completed" and shown != model.whole_text(
                turn.task):
            yield f"turn {id} shows {shown!r}"


def once(evidence):
    """No tool ran twice, or without its start in the journal."""
    for label, runs in evidence.runs.items():
        if len(runs) > 1:
            yield f"call {label} ran {len(runs)} times"
        if label not in evidence.calls or not evidence.calls[label].starts:
            yield f"call {label} ran, and no start is recorded"


def results(evidence):
    """Every call in a model context has exactly one result."""
    for call in evidence.calls.values():
        if (call.asked, len(call.results)) != (1, 1):
            yield (f"call {call.label} was made {call.asked} times, and has "
                   f"{len(call.results)} results")
    for refusal in evidence.provider_refusals:
        yield f"the provider refused a request: {refusal}"


def truth(evidence):
    """A result is a real run's, or says rightly that there is none."""
    for call in evidence.calls.values():
        runs = evidence.runs.get(call.label, [])
        outputs = [run.output for run in runs if run.ended]
        if call.tool == "agent" or call.says("outcome is unknown") or (
                call.says("did not run") and not runs):
            continue
        for result in call.results:
            if result["isError"] or result["content"] not in outputs:
                yield f"{runs} were reported as {result}"


def output(evidence):
    """A command's live output is the start of what it printed, once."""
    for turn in evidence.journal.turns.values():
        live = collections.defaultdict(str)
        label = None
        for event in events(turn.frames):
            if event["type"] == "tool_use_start":
                label = event["id"]
            elif event["type"] == "tool_use_delta":
                live[label] += json.loads(event["partial_json"])
        for label, shown in live.items():
            if not any(run.output.startswith(shown)
                       for run in evidence.runs.get(label, ())):
                yield f"call {label} showed {shown!r}"


def _broken_families(evidence):
    """A failed turn takes its children with it."""
    return {turn.root for turn in evidence.journal.turns.values()
            if ending(turn) == "failed"}


def reports(evidence):
    """Every child that was asked for ran, and its parent heard it once."""
    broken = _broken_families(evidence)
    turns = evidence.journal.turns.values()
    for turn in turns:
        if turn.parent and turn.root not in broken:
            heard = sum(
                entry.get("text", entry.get("content", "")).count(
                    model.whole_text(turn.task))
                for entry in evidence.journal.contexts[turn.parent])
            if heard != 1:
                yield f"the report on {turn.task} came {heard} times"
    started = collections.Counter(turn.task for turn in turns)
    for call in evidence.calls.values():
        if call.tool == "agent" and started[call.label] != 1:
            yield f"{call} started {started[call.label]} children"


def survival(evidence):
    """Only its toolbox's death or its turn's end loses a call's result."""
    struck = {strike.row.get("instance")
              for strike in evidence.witness.strikes}
    for call in evidence.calls.values():
        if (call.says("outcome is unknown") or call.says("did not run")) and (
                not call.says("The turn was stopped")
                and not any(s["toolbox"] in struck for s in call.starts)):
            yield f"no fault explains {call}"


def _strikes_during(turn, role, strikes):
    return sum(strike.row.get("role", role) == role
               and turn.began - STOP_LASTS_MS <= strike.at <= turn.ended
               for strike in strikes)


def repeats(evidence):
    """Only a death repeats a model call, and the client is told of it."""
    for id, turn in evidence.journal.turns.items():
        if (turn.agent, ending(turn)) != (
                evidence.witness.sheltered, "completed"):
            continue
        retries = events(turn.frames, "agent_retry")
        told = len(retries) + len(events(turn.frames, "response"))
        if evidence.requests[id] > told:
            yield f"turn {id} made {evidence.requests[id]} calls, not {told}"
        for retry in retries:
            if EGRESSD_DIED not in retry["reason"] or not _strikes_during(
                    turn, "egressd", evidence.witness.strikes):
                yield f"no fault explains {retry} in turn {id}"


def _is_allowed(failure, turn, strikes):
    return any(
        words in failure and deaths <= _strikes_during(turn, role, strikes)
        for words, (role, deaths) in ALLOWED_FAILURES.items())


def endings(evidence):
    """A turn completes unless it was cancelled, refused or struck often."""
    broken = _broken_families(evidence)
    for id, turn in evidence.journal.turns.items():
        last = turn.frames[-1]
        if ending(turn) == "cancelled" and not (
                id in evidence.witness.cancels
                or turn.parent and turn.root in broken):
            yield f"nobody cancelled turn {id}"
        if ending(turn) == "failed" and not (
                model.REFUSED in turn.task or _is_allowed(
                    last["error"], turn, evidence.witness.strikes)):
            yield f"too few faults explain {last}"


def completion(evidence):
    """Most turns complete, so that the other checks have met real work."""
    counts = collections.Counter(map(ending, evidence.journal.turns.values()))
    if counts["completed"] * 2 <= counts.total():
        yield f"the turns ended as {dict(counts)}"


def leases(evidence):
    """The journal keeps nothing for turns and processes that are over."""
    for name, row in evidence.journal.leftovers:
        yield f"a {name} is left: {row}"
    for instance in evidence.journal.senders - evidence.instances:
        yield f"the last batch of the dead instance {instance} is left"


def crashes(evidence):
    """Nothing died or hung but what was struck: recovery would hide it."""
    # A sandbox that was killed as it started never told its pid.
    struck = {0} | {strike.pid for strike in evidence.witness.strikes}
    for line in evidence.log.splitlines():
        end = re.search(r" pid=(\d+)(: killed by signal 9| is stopped)", line)
        if end and int(end[1]) in struck:
            continue
        if SANITIZER_REPORT.search(line) or re.search(
                " died pid=|; replacing it|; ending it|link cut", line):
            yield line


PROMISES = (stored, sequences, terminals, text, once, results, truth, output,
            reports, survival, repeats, endings, completion, leases, crashes,
            *chat_checks.PROMISES)


def check(evidence):
    return [Violation(promise.__name__, detail)
            for promise in PROMISES for detail in promise(evidence)]

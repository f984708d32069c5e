"""The promises to people in chats, judged by what their screens show."""
import collections
import dataclasses
import itertools
import re

from support.channel import REPEAT

from . import model

FAILED = "The turn failed: "
TASK = re.compile(r"s\d+p\d+t\d+[a-z]*x")


@dataclasses.dataclass
class Shown:
    """A message as it was last edited. task is the text that it answers."""
    text: str
    marked: bool
    task: str | None

    @property
    def piece(self):
        """What a draft, its final text and their repeats have in common."""
        return self.text if self.text.startswith(FAILED) else (
            self.text.split()[0])


def screen(person):
    return [Shown(text.removeprefix(REPEAT), text.startswith(REPEAT),
                  next(iter(TASK.findall(text)), None))
            for text in person.chat.texts]


def _turns_by_task(evidence):
    turns = collections.defaultdict(list)
    for turn in evidence.journal.turns.values():
        turns[turn.task].append(turn)
    return turns


def answers(evidence):
    """Each message has one turn, and its whole reply is on the screen."""
    turns = _turns_by_task(evidence)
    for person in evidence.chats.people:
        pieces = collections.defaultdict(dict)
        for shown in screen(person):
            pieces[shown.task][shown.piece] = shown.text
        for task in person.said:
            reply = " ".join(pieces[task].values())
            if len(turns[task]) != 1:
                yield f"{task} had {len(turns[task])} turns"
            elif (turns[task][0].frames[-1].get("outcome") == "completed"
                  and reply.split() != model.whole_text(task).split()):
                yield f"{task} was answered with {reply!r}"


def order(evidence):
    """Replies come in the order of their messages."""
    for person in evidence.chats.people:
        tasks = [shown.task for shown in screen(person) if shown.task]
        for first, second in itertools.pairwise(tasks):
            if person.said.index(first) > person.said.index(second):
                yield f"{first} was answered before {second}"


def marks(evidence):
    """Whatever is sent again says that it may be a repeat."""
    for person in evidence.chats.people:
        seen = set()
        for shown in screen(person):
            if shown.task and shown.piece in seen and not shown.marked:
                yield f"{shown.text!r} came again with no mark"
            seen.add(shown.piece)


def failures(evidence):
    """The sender is told of a turn that failed, and why."""
    turns = _turns_by_task(evidence)
    for person in evidence.chats.people:
        told = {shown.text for shown in screen(person)}
        for task in person.said:
            for turn in turns[task]:
                error = turn.frames[-1].get("error")
                if error and FAILED + error not in told:
                    yield f"nobody was told that {task} failed: {error}"


def platforms(evidence):
    """No rule of a platform was broken, and no reply was given up."""
    # A 429 is lost with a process that dies before the journal has it.
    excused = any(strike.row.get("role") in (None, "channeld", "egressd")
                  for strike in evidence.witness.strikes)
    for channel in evidence.chats.channels:
        yield from (violation for violation in channel.fake.violations
                    if not (excused and "before retry_after" in violation))
        yield from map(str, channel.state()["failures"])


def tokens(evidence):
    """No secret of a channel is in the log, the journal or a message."""
    for channel in evidence.chats.channels:
        places = {"the log": evidence.log.encode(),
                  "the journal": evidence.journal.files,
                  "a request": repr(channel.fake.calls).encode()}
        for name, secret in channel.secrets.items():
            for place, content in places.items():
                if secret.encode() in content:
                    yield f"the {name} of {channel.name} is in {place}"


PROMISES = answers, order, marks, failures, platforms, tokens

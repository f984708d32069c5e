"""What the tests of every driver do as the user."""
import contextlib
import sqlite3

from .chat import events, outcome

PIXEL = ("iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDw"
         "ADhgGAWjR9awAAAABJRU5ErkJggg==")
IMAGE = {"mediaType": "image/png", "data": PIXEL}


def answer(chat, turn, words):
    """Answers the next card, and gives its text."""
    card = chat.until_event("question")[-1]["event"]
    chat.send({"type": "answer", "id": turn, "answer": words,
               "questionId": card["id"]})
    return card["question"]


def steer(server, conversation, text):
    server.admin.post(f"/api/v1/conversations/{conversation['id']}/messages",
                      {"text": text, "whenBusy": "steer"}).expect(200)


def completed(chat):
    """The rest of a turn that must end well."""
    frames = chat.finish()
    assert outcome(frames) == "completed"
    return frames


def rows(frames):
    return [(event["name"], event["content"], bool(event.get("isError")))
            for event in events(frames, "tool_result")]


def thoughts(frames):
    return "".join(event["text"] for event in events(frames, "thinking_delta"))


def changed(frames):
    return [path for event in events(frames, "file_changed")
            for path in event["files"]]


def usage(frames):
    return events(frames, "response")[-1]["usage"]


def failure(chat):
    """The rest of a turn that must fail, and why it did."""
    return chat.finish()[-1]["error"]


def judgement(server, chat):
    """The same, and whether an executor would be continued after it.

    Dash's frame calls no such failure retryable, so only the journal knows.
    """
    last = chat.finish()[-1]
    with contextlib.closing(sqlite3.connect(
            server.data / "journal/muster.db")) as journal:
        [(passing,)] = journal.execute(
            "SELECT retryable FROM turn WHERE id = ?", [last["id"]])
    return last["error"], bool(passing)

"""Directions for the tests of the transcript."""
import urllib.parse


def attach_file(stage, conversation, name, text):
    reply = stage.server.admin.request(
        "POST", f"/api/v1/conversations/{conversation['id']}/files"
        f"?name={urllib.parse.quote(name)}", text.encode())
    assert reply.status < 300, reply
    return reply.json["id"]


def fill_with_turns(stage, conversation, count):
    """Each is "Question N" and "Answer N", in one of four heights."""
    chat = stage.server.chat()
    for number in range(1, count + 1):
        stage.provider.reply(f"Answer {number}" + "\n\nMore." * (number % 4))
        chat.turn(conversation, f"Question {number}")


def touch_in_workspace(stage, agent, name):
    (stage.server.workspace(agent) / name).touch()

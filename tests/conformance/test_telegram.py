"""A Telegram channel against a Bot API server that others wrote.

It has no long poll, typing or files, and checks no markup: see the fake.
"""
import contextlib
import os
import subprocess
import time

import pytest

from support import npm
from support.api import Api
from support.channel import echo, rule
from support.island import island
from support.script import ToolCall
from support.wait import PATIENCE, until

PACKAGE, VERSION = "telegram-test-api", "4.2.1"
PORT, TOKEN = 9000, "666:for-the-test-api"
ANN = {"id": 5_000_000_001, "is_bot": False, "first_name": "Ann"}
CHAT = {"id": ANN["id"], "type": "private", "first_name": "Ann"}
START = f"""
const Server = require(process.argv[1]);
new Server({{ host: "127.0.0.1", port: {PORT}, storeTimeout: 3600 }}).start();
"""


class Phone:
    """Ann's side of the server."""

    def __init__(self):
        self._api = Api(PORT, None)

    def _send(self, path, **fields):
        self._api.post(path, {"botToken": TOKEN, "from": ANN} | fields).expect(
            200)

    def say(self, text):
        self._send("/sendMessage", chat=CHAT, date=int(time.time()), text=text)

    def press(self, message, label):
        self._send("/sendCallback", data=buttons(message)[label], message={
            "message_id": message["id"], "chat": CHAT})

    def shown(self):
        history = self._api.post("/getUpdatesHistory", {"token": TOKEN})
        return [item["message"] | {"id": item["messageId"]}
                for item in history.expect(200)["result"]
                if item.get("message", {}).get("chat_id") == CHAT["id"]]

    def wait_until(self, condition, what):
        return until(lambda: next(filter(condition, self.shown()), None), what)

    def is_connected(self):
        with contextlib.suppress(ConnectionRefusedError):
            return self.shown() == []
        return False


def buttons(message):
    rows = message.get("reply_markup", {}).get("inline_keyboard", [])
    return {key["text"]: key["callback_data"] for row in rows for key in row}


@pytest.fixture(scope="module", autouse=True)
def package():
    folder = npm.install(PACKAGE, VERSION)
    with island():
        yield folder


@pytest.fixture
def phone(package):
    process = subprocess.Popen(
        ["node", "-e", START, package], env={"PATH": os.environ["PATH"]},
        stdin=subprocess.DEVNULL)
    try:
        until(Phone().is_connected, "telegram-test-api to listen")
        yield Phone()
    finally:
        process.kill()
        process.wait(PATIENCE)


def test_text_and_an_approval(server, provider, agent, phone):
    provider.otherwise = echo
    server.admin.put(
        f"/agents/{agent['id']}", {"askTools": ["bash"]}).expect(200)
    server.set_credential("channel:home:token", TOKEN)
    server.admin.post("/channels", {
        "name": "home", "adapter": "telegram", "routing": [rule(agent)],
        "apiBaseUrl": f"http://127.0.0.1:{PORT}", "allowedUsers": [ANN["id"]],
    }).expect(201)

    phone.say("**1 < 2** \N{PARTY POPPER}")
    html = "re: <b>1 &lt; 2</b> \N{PARTY POPPER}"
    reply = phone.wait_until(lambda m: m["text"] == html, "the reply")
    assert reply["parse_mode"] == "HTML"

    provider.reply(ToolCall("bash", {"command": "echo $((6 * 7)) | tee out"}))
    phone.say("Work it out")
    asked = phone.wait_until(buttons, "buttons")
    assert not (server.workspace(agent) / "out").exists()
    phone.press(asked, "Allow")
    phone.wait_until(lambda m: m["text"] == "re: 42", "the result")
    assert [list(buttons(m)) for m in phone.shown()] == [[], ["✓ Allow"], []]

    state = server.admin.get("/api/v1/channels/home").expect(200)
    assert (state["account"], state["failures"]) == ("@TestNameBot", [])

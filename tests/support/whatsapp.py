"""A strict WhatsApp Cloud API on loopback, and the sender of its webhook.

    with FakeWhatsApp() as whatsapp:
        # The bot needs .url, .token, .phone_number_id, .app_secret and
        # .verify_token.
        assert whatsapp.webhook.subscribe(url)
        ann = whatsapp.user("Ann")
        ann.say("hello")
        ann.wait_for("Hello, Ann")
        ann.press(ann.wait_for_buttons(), "Allow")
        with whatsapp.webhook.together(copies=2, reverse=True):
            ann.say("first")
            ann.say("second")
        whatsapp.fail("messages", 131056)
        assert not whatsapp.violations

Faults are fail and fail_later, and break_down, hold and cut of FakePlatform.
They name one of: messages, read (a receipt), upload, media, download, number.
"""
import base64
import dataclasses
import hashlib
import itertools
import re
import secrets
import time
import urllib.parse

from .chat_platform import (
    FakePlatform, File, Meter, Refusal, Screen, present, utf16_length)
from .wait import until
from .whatsapp_webhook import Webhook

VERSION = "v25.0"
MIB = 1024 * 1024
WINDOW = 24 * 60 * 60
ADDRESS_LIFE = 5 * 60
OFFICE = "application/vnd.openxmlformats-officedocument."
IMAGE_TYPES = ("image/jpeg", "image/png")
SIZE_MAX = dict.fromkeys(IMAGE_TYPES, 5 * MIB) | dict.fromkeys((
    "audio/aac", "audio/amr", "audio/mp4", "audio/mpeg", "audio/ogg",
    "audio/opus", "video/3gpp", "video/mp4"), 16 * MIB) | dict.fromkeys((
        "text/plain", "application/pdf", "application/msword",
        "application/vnd.ms-excel", "application/vnd.ms-powerpoint",
        OFFICE + "presentationml.presentation", OFFICE + "spreadsheetml.sheet",
        OFFICE + "wordprocessingml.document"), 100 * MIB) | {
            "image/webp": 500 * 1024}
TITLES = {
    4: "Application request limit reached",
    100: "Invalid parameter",
    190: "Invalid OAuth access token - Cannot parse access token",
    80007: "Rate limit issues",
    130429: "Rate limit hit",
    131000: "Something went wrong",
    131009: "Parameter value is not valid",
    131026: "Message undeliverable",
    131047: "Re-engagement message",
    131048: "Spam rate limit hit",
    131053: "Media upload error",
    131056: "(Business Account, Consumer Account) pair rate limit hit"}


def error(code, details=None, mistake=False, status=None):
    title = TITLES.get(code, "Error")
    body = {"message": title if code == 190 else f"(#{code}) {title}",
            "type": "OAuthException", "code": code,
            "fbtrace_id": secrets.token_urlsafe(12)}
    if details:
        body["error_data"] = {
            "messaging_product": "whatsapp", "details": details}
    return Refusal(status or {190: 401, 131000: 500}.get(code, 400),
                   {"error": body}, details if mistake else None)


def require(condition, details, code=100):
    if not condition:
        raise error(code, details, mistake=True)


def member(parent, key, kind=dict):
    value = parent.get(key) if isinstance(parent, dict) else None
    require(isinstance(value, kind), f"The parameter {key} is required.")
    return value


def string(parent, key, most, code=131009, optional=False):
    if optional and key not in parent:
        return ""
    text = member(parent, key, str)
    require(optional or text.strip(), f"The parameter {key} is required.")
    require(utf16_length(text) <= most,
            f"Param {key} must be at most {most} characters long.", code)
    return text


def new_id():
    return "wamid." + base64.b64encode(secrets.token_bytes(41)).decode()


@dataclasses.dataclass
class Message:
    """From the bot. text is the body or the caption, with its marks."""
    id: str
    kind: str  # text, image, document, button or list
    text: str
    buttons: dict = dataclasses.field(default_factory=dict)  # id by title
    file: File = None
    reply_to: str = None
    error: int = None


@dataclasses.dataclass
class Said:
    """From a user. Give it to webhook.send_again for a late duplicate."""
    id: str
    value: dict = dataclasses.field(repr=False)
    read: bool = False
    typing: bool = False

    def wait_until_read(self):
        until(lambda: self.read, "a read receipt")


class User(Screen):
    """With no phone, only the user_id is known. Set blocked to fail sends."""

    def __init__(self, fake, name, phone, user_id, username):
        self.fake, self.name, self.username = fake, name, username
        self.phone, self.user_id = phone, user_id
        self.messages = []
        self.last_spoke = 0
        self.blocked = False

    @property
    def shown(self):
        return [message for message in self.messages if not message.error]

    @property
    def failed(self):
        return [message for message in self.messages if message.error]

    def close_window(self):
        """As if a day had passed since this user spoke."""
        self.last_spoke = 0

    def wait_for_typing(self):
        until(lambda: any(
            said.typing for user, said in list(self.fake.said.values())
            if user is self), "the bot to type")

    def send(self, kind, content, age=0, reply_to=None):
        """Any kind of message, which was written age seconds ago."""
        id, at = new_id(), int(time.time() - age)
        message = present(**{"from": self.phone}) | {
            "from_user_id": self.user_id, "id": id, "timestamp": str(at),
            "type": kind, kind: content}
        if reply_to:
            message["context"] = {"from": self.fake.phone, "id": reply_to.id}
        contact = {"profile": present(name=self.name, username=self.username),
                   "user_id": self.user_id} | present(wa_id=self.phone)
        said = Said(id, self.fake.value(
            contacts=[contact], messages=[message]))
        with self.fake.changed:
            self.last_spoke = max(self.last_spoke, at)
            self.fake.said[id] = self, said
            self.fake.webhook.send(said.value)
        return said

    def say(self, text, **options):
        return self.send("text", {"body": text}, **options)

    def send_image(self, data, type="image/jpeg", caption="", **options):
        media = self.fake.store(File(data, type=type))
        return self.send("image", media | present(caption=caption), **options)

    def send_document(self, data, name, type="application/pdf", caption="",
                      **options):
        media = self.fake.store(File(data, name, type))
        return self.send("document", media | present(
            filename=name, caption=caption), **options)

    def send_sticker(self, **options):
        media = self.fake.store(File(b"RIFF", type="image/webp"))
        return self.send("sticker", media | {"animated": False}, **options)

    def press(self, message, title, id=None):
        """Choose a button or a row; with id, one that is not there."""
        kind = f"{message.kind}_reply"
        return self.send("interactive", {"type": kind, kind: {
            "id": id or message.buttons[title], "title": title}},
            reply_to=message)


class FakeWhatsApp(FakePlatform):
    """A rate is (messages, seconds), or None for no limit.

    statuses are those that the webhook reports of each delivered message.
    """

    def __init__(self, rates=True):
        self.token = f"EAA{secrets.token_hex(40)}"
        self.app_secret = secrets.token_hex(16)
        self.verify_token = secrets.token_hex(12)
        self.account_id = "102000000000001"
        self.phone_number_id = str(10 ** 14 + secrets.randbelow(10 ** 14))
        self.phone = "15555550100"
        self.pair_rate = (45, 270) if rates else None
        self.overall_rate = (80, 1) if rates else None
        self.statuses = ["sent", "delivered"]
        self.users, self.said, self.files = [], {}, {}
        self._ids = itertools.count(101)
        self._addresses, self._later = {}, []
        self._meter = Meter()
        super().__init__()
        self.webhook = Webhook(self)

    def user(self, name="Ann", username=None):
        """A username hides the phone number."""
        n = next(self._ids)
        user = User(self, name, None if username else f"1555555{n:04}",
                    f"US.{13 * 10 ** 18 + n}", username)
        self.users.append(user)
        return user

    def fail(self, method, code, status=None):
        self.refuse(method, lambda _: error(code, status=status))

    def fail_later(self, code):
        """Answer the next send with 200, and then report it failed."""
        self._later.append(code)

    def value(self, **content):
        return {"messaging_product": "whatsapp", "metadata": {
            "display_phone_number": self.phone,
            "phone_number_id": self.phone_number_id}} | content

    def store(self, file):
        """Delete its id from files to have it expire."""
        id = str(9 * 10 ** 14 + next(self._ids))
        self.files[id] = file
        digest = hashlib.sha256(file.data).digest()
        return {"id": id, "mime_type": file.type,
                "sha256": base64.b64encode(digest).decode()}

    def report(self, user, message, status):
        """Send the webhook a status of one of the bot's messages."""
        report = {"id": message.id, "status": status,
                  "timestamp": str(int(time.time())),
                  "recipient_user_id": user.user_id}
        report |= present(recipient_id=user.phone)
        if status == "failed":
            title = TITLES.get(message.error, "Error")
            report["errors"] = [{
                "code": message.error, "title": title, "message": title,
                "error_data": {"details": title}}]
        self.webhook.send(self.value(statuses=[report]))

    def method_of(self, call):
        path = call.visit.command + " " + call.visit.path.partition("?")[0]
        number = f"/{VERSION}/{self.phone_number_id}"
        if path == f"POST {number}/messages":
            return "read" if "status" in call.params else "messages"
        if path == f"POST {number}/media":
            return "upload"
        if path == f"GET {number}":
            return "number"
        if re.fullmatch(rf"GET /{VERSION}/\d+/?", path):
            return "media"
        return "download" if path == "GET /attachments/" else path

    def malformed(self, reason):
        return error(100, reason, mistake=True)

    def perform(self, call):
        authorization = call.visit.headers["Authorization"]
        require(authorization, "An access token is required.", 190)
        if authorization != f"Bearer {self.token}":
            raise error(190)
        require(call.method in METHODS, "Unsupported request.")
        if call.visit.command == "POST":
            require(call.params.get("messaging_product") == "whatsapp",
                    "The parameter messaging_product is required.")
        return METHODS[call.method](self, call)

    def _number(self, call):
        return {"id": self.phone_number_id, "verified_name": "Muster",
                "display_phone_number": "+1 555-555-0100",
                "quality_rating": "GREEN"}

    def _read(self, call):
        params = call.params
        require(params["status"] == "read", "Param status must be read.")
        require(params.get("message_id") in self.said,
                "Param message_id is not of a received message.", 131009)
        require(params.get("typing_indicator") in (None, {"type": "text"}),
                "Param typing_indicator['type'] must be text.")
        _, said = self.said[params["message_id"]]
        said.typing |= "typing_indicator" in params
        said.read = True
        return {"success": True}

    def _upload(self, call):
        file = member(call.params, "file", File)
        require(file.type in SIZE_MAX,
                "Param file must be a file with one of the following types: "
                f"{', '.join(SIZE_MAX)}. Received file of type '{file.type}'.")
        require(file.data, "Param file is empty.")
        require(len(file.data) <= SIZE_MAX[file.type], "File Too Large")
        return {"id": self.store(file)["id"]}

    def _media(self, call):
        id = call.visit.path.partition("?")[0].split("/")[2]
        if not (file := self.files.get(id)):
            raise error(100, f"Object with ID '{id}' does not exist.")
        query = urllib.parse.urlencode(
            {"mid": id, "hash": secrets.token_urlsafe(12)})
        self._addresses[query] = file, time.monotonic() + ADDRESS_LIFE
        return {"messaging_product": "whatsapp", "id": id,
                "url": f"{self.url}/attachments/?{query}",
                "mime_type": file.type, "file_size": len(file.data),
                "sha256": hashlib.sha256(file.data).hexdigest()}

    def _download(self, call):
        query = call.visit.path.partition("?")[2]
        require(query in self._addresses, "No such address was given out.")
        file, end = self._addresses[query]
        if time.monotonic() > end:
            raise error(100, status=404)
        return file

    def _addressee(self, params):
        """None if the message is to vanish. to wins over recipient."""
        if "to" not in params and "recipient" in params:
            wanted, key = member(params, "recipient", str), "user_id"
        else:
            wanted, key = member(params, "to", str).lstrip("+"), "phone"
        for user in self.users:
            if getattr(user, key) == wanted:
                return user
        require(key == "phone", "Param recipient is not a user id.", 131009)
        self.violations.append(f"messages: {wanted} is nobody's phone number")
        return None

    def _send(self, call):
        params = call.params
        require(params.get("recipient_type", "individual") == "individual",
                "Param recipient_type must be individual.")
        message = self._content(params)
        if "context" in params:
            message.reply_to = member(params["context"], "message_id", str)
        user = self._addressee(params)
        if self._meter.delay("all", self.overall_rate):
            raise error(130429)
        if self._meter.delay(user, self.pair_rate):
            raise error(131056)
        self._meter.count("all")
        self._meter.count(user)
        contact = {"input": params.get("to") or params["recipient"]}
        if user:
            self._deliver(user, message)
            contact |= ({"wa_id": user.phone} if "to" in params
                        else {"user_id": user.user_id})
        return {"messaging_product": "whatsapp", "contacts": [contact],
                "messages": [{"id": message.id}]}

    def _deliver(self, user, message):
        if self._later:
            message.error = self._later.pop(0)
        elif user.blocked:
            message.error = 131026
        elif time.time() - user.last_spoke > WINDOW:
            message.error = 131047
        user.messages.append(message)
        for status in ["failed"] if message.error else self.statuses:
            self.report(user, message, status)

    def _content(self, params):
        kind = params.get("type", "text")
        require(kind in ("text", "image", "document", "interactive"),
                f"Param type cannot be {kind}.")
        content = member(params, kind)
        if kind == "text":
            return Message(new_id(), kind, string(content, "body", 4096, 100))
        if kind == "interactive":
            return self._interactive(content)
        file = self.files.get(str(content.get("id")))
        require(file, f"Param {kind}['id'] is not a valid media id.")
        if kind == "image":
            require(file.type in IMAGE_TYPES and "filename" not in content,
                    "Param image must be a JPEG or PNG with no filename.")
        name = string(content, "filename", 240, 100, optional=True)
        return Message(
            new_id(), kind, string(content, "caption", 1024, 100, True),
            file=File(file.data, name or None, file.type))

    def _interactive(self, content):
        kind, action = content.get("type"), member(content, "action")
        require(kind in ("button", "list"), f"Param type cannot be {kind}.")
        for key in content.keys() & {"header", "footer"}:
            string(content[key], "text", 60)
        choices = _buttons(action) if kind == "button" else _rows(action)
        require(len({id for _, id in choices}) == len(choices),
                "Duplicate id", 131009)
        body = string(member(content, "body"), "text",
                      1024 if kind == "button" else 4096)
        return Message(new_id(), kind, body, dict(choices))


def _buttons(action):
    buttons = member(action, "buttons", list)
    require(1 <= len(buttons) <= 3, "Invalid buttons count.", 131009)
    replies = [member(button, "reply") for button in buttons]
    require(all(button.get("type") == "reply" for button in buttons),
            "Param type of a button must be reply.")
    choices = [(string(reply, "title", 20), string(reply, "id", 256))
               for reply in replies]
    require(len(dict(choices)) == len(choices), "Duplicate button title",
            131009)
    return choices


def _rows(action):
    string(action, "button", 20)
    sections, rows = member(action, "sections", list), []
    for section in sections:
        rows += member(section, "rows", list)
        string(section, "title", 24, optional=len(sections) == 1)
    require(1 <= len(rows) <= 10, "Invalid row count.", 131009)
    for row in rows:
        string(row, "description", 72, optional=True)
    return [(string(row, "title", 24), string(row, "id", 200)) for row in rows]


METHODS = {
    "download": FakeWhatsApp._download,
    "media": FakeWhatsApp._media,
    "messages": FakeWhatsApp._send,
    "number": FakeWhatsApp._number,
    "read": FakeWhatsApp._read,
    "upload": FakeWhatsApp._upload,
}

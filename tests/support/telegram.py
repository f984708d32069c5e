"""A strict Telegram Bot API on loopback.

    with FakeTelegram() as telegram:    # the bot needs .url and .token
        ann = telegram.private("Ann")
        ann.say("hello")
        ann.wait_for("Hello, Ann")
        ann.press(ann.wait_for_buttons(), "Allow").wait()
        topic = telegram.group(forum=True).topic()
        topic.say(f"{telegram.mention} hello", user=ann.user)
        telegram.cut("sendMessage")
        assert not telegram.violations

Faults are fail and throttle, and break_down, hold and cut of FakePlatform.
They name a method, or "file" for a download. One for getUpdates ends the poll
that is waiting, so that the next meets it.
"""
import dataclasses
import http
import itertools
import json
import math
import re
import secrets
import time
import urllib.parse

from .chat_platform import (
    GLANCE, FakePlatform, File, Meter, Refusal, Screen, present, utf16_length)
from .telegram_html import Formatted, Unparsable, parse_html
from .wait import until

MIB = 1024 * 1024
TEXT_MAX, CAPTION_MAX, MARKUP_BYTES_MAX = 4096, 1024, 32768
DOWNLOAD_MAX, PHOTO_MAX, DOCUMENT_MAX = 20 * MIB, 10 * MIB, 50 * MIB
IMAGE_STARTS = (b"\xff\xd8\xff", b"\x89PNG", b"GIF8", b"RIFF")
INVISIBLE = r"[\s\u200b-\u200f\u202e\u2800\ufeff]*"
ACTIONS = {
    "typing", "upload_photo", "record_video", "upload_video", "record_voice",
    "upload_voice", "upload_document", "choose_sticker", "find_location",
    "record_video_note", "upload_video_note"}
METERED = {"sendMessage", "sendPhoto", "sendDocument", "editMessageText",
           "editMessageReplyMarkup"}
PATH = re.compile(r"(/file)?/bot([^/]*)/(.*)")

# These are a string in a form or a query, and may be one in JSON.
STRUCTURED = {"allowed_updates": list, "commands": list, "reply_markup": dict,
              "reply_parameters": dict}


def error(status, reason=None, mistake=False, **parameters):
    text = http.HTTPStatus(status).phrase + (f": {reason}" if reason else "")
    body = {"ok": False, "error_code": status, "description": text}
    if parameters:
        body["parameters"] = parameters
    return Refusal(status, body, text if mistake else None)


def require(condition, reason):
    if not condition:
        raise error(400, reason, mistake=True)


def number(fields, key, default=None):
    value = fields.get(key)
    if value is None:
        return default
    require(re.fullmatch(r"-?\d+", str(value)), f"{key} is not a number")
    return int(value)


def is_true(value):
    return str(value).lower() in ("true", "1")


@dataclasses.dataclass
class Message:
    """text is what a reader sees, and raw what was sent; a caption too."""
    id: int
    chat: object = dataclasses.field(repr=False)
    sender: dict = dataclasses.field(repr=False)
    text: str = ""
    raw: str = ""
    parse_mode: str = None
    entities: list = dataclasses.field(default_factory=list)
    keyboard: list = dataclasses.field(default_factory=list)
    reply_to: object = dataclasses.field(default=None, repr=False)
    kind: str = "text"
    file: File = None
    media: object = dataclasses.field(default=None, repr=False)
    edits: list = dataclasses.field(default_factory=list)  # earlier texts
    deleted: bool = False
    date: int = dataclasses.field(default_factory=lambda: int(time.time()))
    update: dict = dataclasses.field(default=None, repr=False)

    @property
    def buttons(self):
        """The callback data of each label."""
        return {button["text"]: button.get("callback_data")
                for row in self.keyboard for button in row}

    def wire(self, nested=False):
        wire = {"message_id": self.id, "from": self.sender,
                "chat": self.chat.wire(), "date": self.date}
        if self.kind == "text":
            wire |= present(text=self.text, entities=self.entities)
        else:
            wire |= {self.kind: self.media} | present(
                caption=self.text, caption_entities=self.entities)
        if self.keyboard:
            wire["reply_markup"] = {"inline_keyboard": self.keyboard}
        if self.chat.thread:
            wire |= {"message_thread_id": self.chat.thread,
                     "is_topic_message": True}
        elif self.reply_to and self.chat.type == "supergroup":
            wire["message_thread_id"] = self.reply_to.id
        # In a topic, what answers nothing else answers the topic's start.
        if (answered := self.reply_to or self.chat.start) and not nested:
            wire["reply_to_message"] = answered.wire(nested=True)
        return wire


@dataclasses.dataclass
class Press:
    answer: dict = None

    def wait(self):
        """Return the parameters of answerCallbackQuery."""
        return until(lambda: self.answer, "the answer to a button")


class Chat(Screen):
    """A private chat, a group, or one topic. user speaks by default."""

    def __init__(self, fake, id, type, user, title=None, forum=False):
        self.fake, self.id, self.type, self.user = fake, id, type, user
        self.title, self.forum = title, forum
        self.thread = self.start = self.moved_to = None
        self.messages, self.actions, self.topics = [], [], {}
        self.blocked = False

    def wire(self):
        if self.type == "private":
            return {"id": self.id, "type": self.type} | present(
                first_name=self.user["first_name"],
                username=self.user.get("username"))
        return {"id": self.id, "type": self.type} | present(
            title=self.title, is_forum=self.forum)

    @property
    def shown(self):
        with self.fake.changed:
            return [m for m in self.messages
                    if m.sender is self.fake.bot and not m.deleted]

    def wait_for_typing(self):
        until(lambda: "typing" in self.actions, "the bot to type")

    def topic(self, name="Topic", user=None):
        """Delete it from topics to have sends to it refused."""
        topic = Chat(self.fake, self.id, self.type, self.user, self.title,
                     self.forum)
        with self.fake.changed:
            topic.start = Message(
                next(self.fake.ids), topic, user or self.user,
                kind="forum_topic_created",
                media={"name": name, "icon_color": 7322096})
            topic.thread = topic.start.id
            self.topics[topic.thread] = topic
        return topic

    def add(self, sender, **fields):
        with self.fake.changed:
            message = Message(next(self.fake.ids), self, sender, **fields)
            self.messages.append(message)
        return message

    def say(self, text, user=None, reply_to=None, extra=None, **fields):
        """extra is added to the message on the wire."""
        entities = [
            {"type": "mention" if found[0][0] == "@" else "bot_command",
             "offset": utf16_length(text[:found.start()]),
             "length": len(found[0])}
            for found in re.finditer(
                r"(?<![\w/])(/\w+(@\w+)?|@\w+)(?![\w/])", text, re.ASCII)]
        with self.fake.changed:
            message = self.add(user or self.user, text=text, raw=text,
                               entities=entities, reply_to=reply_to, **fields)
            if (self.type == "private" or not self.fake.privacy
                    or text.startswith("/")
                    or (reply_to and reply_to.sender is self.fake.bot)):
                message.update = self.fake.push(
                    "message", message.wire() | (extra or {}))
        return message

    def send_photo(self, data, caption="", **options):
        file = File(data, type="image/jpeg")
        return self.say(caption, kind="photo", file=file,
                        media=self.fake.photo_sizes(file), **options)

    def send_document(self, data, name, type="application/octet-stream",
                      caption="", **options):
        file = File(data, name, type)
        return self.say(caption, kind="document", file=file,
                        media=self.fake.document(file), **options)

    def send_sticker(self, emoji="👍", **options):
        media = self.fake.store(File(b"RIFF"), "stickers", ".webp") | {
            "type": "regular", "width": 512, "height": 512, "emoji": emoji,
            "is_animated": False, "is_video": False}
        return self.say("", kind="sticker", media=media, **options)

    def press(self, message, label=None, user=None, data=None):
        """With data, press a button that is gone or was never there."""
        with self.fake.changed:
            id = str(next(self.fake.ids))
            self.fake.presses[id] = press = Press()
            self.fake.push("callback_query", {
                "id": id, "from": user or self.user, "message": message.wire(),
                "chat_instance": str(self.id),
                "data": data or message.buttons[label]})
        return press

    def migrate(self, announce=True):
        """Make this group a supergroup, and return that."""
        with self.fake.changed:
            new = self.moved_to = self.fake.group(self.title, self.user)
            if announce:
                self.say("", kind="migrate_to_chat_id", media=new.id)
                new.say("", kind="migrate_from_chat_id", media=self.id)
        return new


class FakeTelegram(FakePlatform):
    """A rate is (messages, seconds), or None for no limit; edits count.

    Set webhook to a URL to have polls refused, and privacy to hide all of a
    group's messages but commands and replies to the bot.
    """

    def __init__(self, username="muster_test_bot", rates=True):
        self.bot = {"id": 7_000_000_000 + secrets.randbelow(10 ** 9),
                    "is_bot": True, "first_name": "Muster",
                    "username": username}
        self.token = f"{self.bot['id']}:{secrets.token_urlsafe(26)}"
        self.mention = f"@{username}"
        self.chat_rate = (3, 3) if rates else None
        self.group_rate = (20, 60) if rates else None
        self.overall_rate = (30, 1) if rates else None
        self.webhook, self.privacy = None, False
        self.allowed_updates, self.commands, self.pending = [], [], []
        self.chats, self.presses = {}, {}
        self.conflicts = 0
        self.ids = itertools.count(2)
        self._next_update = 800_000_001
        self._delivered = 0
        self._poll = None
        self._files, self._paths, self._not_before = {}, {}, {}
        self._meter = Meter()
        super().__init__()

    def user(self, name="Ann", username=None):
        return {"id": 5_000_000_000 + next(self.ids), "is_bot": False,
                "first_name": name} | present(username=username)

    def private(self, name="Ann", username=None, user=None):
        user = user or self.user(name, username)
        return self.chats.setdefault(
            user["id"], Chat(self, user["id"], "private", user))

    def group(self, title="Team", user=None, forum=False, basic=False):
        """Only a basic group can migrate."""
        id = -(4_000_000_000 if basic else 1_002_000_000_000) - next(self.ids)
        return self.chats.setdefault(id, Chat(
            self, id, "group" if basic else "supergroup", user or self.user(),
            title, forum))

    def push(self, kind, content):
        """Queue any update, unless allowed_updates leaves its kind out."""
        with self.changed:
            if self.allowed_updates and kind not in self.allowed_updates:
                return None
            update = {"update_id": self._next_update, kind: content}
            self._next_update += 1
            self.pending.append(update)
            self.changed.notify_all()
        return update

    def wait_for_poll(self):
        until(lambda: self._poll, "the bot to poll")

    def wait_until_confirmed(self):
        until(lambda: not self.pending, "the bot to confirm its updates")

    def restart_ids(self, first=1000):
        """As after an idle week."""
        self.wait_until_confirmed()
        with self.changed:
            self._next_update, self._delivered = first, 0

    def fail(self, method, status=400, reason=None, **parameters):
        """reason is what follows "Bad Request: " or the like."""
        self.refuse(method, lambda _: error(status, reason, **parameters))

    def throttle(self, method, retry_after=1):
        self.refuse(method, lambda call: self._too_many(call, retry_after))

    def store(self, file, folder, ending=""):
        n = next(self.ids)
        self._files[f"file-{n}"] = file, f"{folder}/file_{n}{ending}"
        return {"file_id": f"file-{n}", "file_unique_id": f"unique-{n}",
                "file_size": len(file.data)}

    def photo_sizes(self, file):
        return [self.store(File(b"\xff\xd8\xffthumbnail"), "photos", ".jpg")
                | {"width": 90, "height": 60},
                self.store(file, "photos", ".jpg")
                | {"width": 1280, "height": 853}]

    def document(self, file):
        return self.store(file, "documents") | present(
            file_name=file.name, mime_type=file.type)

    def method_of(self, call):
        path = PATH.fullmatch(call.visit.path.partition("?")[0])
        return "" if not path else "file" if path[1] else path[3]

    def malformed(self, reason):
        return error(400, reason, mistake=True)

    def perform(self, call):
        address = urllib.parse.urlsplit(call.visit.path)
        if not (path := PATH.fullmatch(urllib.parse.unquote(address.path))):
            raise error(404, mistake=True)
        if path[2] != self.token:
            raise error(401)
        if call.method == "file":
            if path[3] not in self._paths:
                raise error(404, mistake=True)
            return File(self._paths[path[3]].data,
                        type="application/octet-stream")
        if call.method not in METHODS:
            raise error(404, mistake=True)
        call.params |= urllib.parse.parse_qsl(address.query)
        for key, kind in STRUCTURED.items():
            if isinstance(call.params.get(key), str):
                try:
                    call.params[key] = json.loads(call.params[key])
                except ValueError:
                    pass
            require(isinstance(call.params.get(key, kind()), kind),
                    f"can't parse {key} JSON object")
        self._keep_rates(call)
        return {"ok": True, "result": METHODS[call.method](self, call)}

    def _scope(self, call):
        return (str(call.params.get("chat_id")),
                call.method in METERED or call.method)

    def _too_many(self, call, seconds, mistake=None):
        self._not_before.setdefault(
            self._scope(call), time.monotonic() + seconds)
        refusal = error(429, f"retry after {seconds}", retry_after=seconds)
        refusal.mistake = mistake
        return refusal

    def _keep_rates(self, call):
        scope = self._scope(call)
        early = self._not_before.get(scope, 0) - time.monotonic()
        if early > GLANCE:
            raise self._too_many(call, math.ceil(early),
                                 f"{early:.2f} s before retry_after")
        self._not_before.pop(scope, None)
        if call.method not in METERED:
            return
        chat = scope[0]
        delay = max(
            self._meter.delay(None, self.overall_rate),
            self._meter.delay(chat, self.chat_rate),
            self._meter.delay(chat, self.group_rate) * chat.startswith("-"))
        if delay > 0:
            raise self._too_many(call, math.ceil(delay))
        self._meter.count(None)
        self._meter.count(chat)

    def _get_me(self, call):
        return self.bot | {"can_join_groups": True,
                           "can_read_all_group_messages": not self.privacy}

    def _confirm(self, offset):
        if offset < 0:
            del self.pending[:offset]
        # The server ignores an offset that is far ahead of its queue.
        elif offset <= self._next_update + 10:
            while self.pending and self.pending[0]["update_id"] < offset:
                if (id := self.pending.pop(0)["update_id"]) > self._delivered:
                    self.violations.append(
                        f"getUpdates: confirmed {id}, which it never saw")

    def _get_updates(self, call):
        params = call.params
        deadline = time.monotonic() + min(number(params, "timeout", 0), 50)
        limit = max(1, min(number(params, "limit", 100), 100))
        self._refuse_under_webhook()
        self.allowed_updates = params.get(
            "allowed_updates", self.allowed_updates)
        self._confirm(number(params, "offset", 0))
        self._poll = call
        self.changed.notify_all()
        try:
            while not (self.pending or self.closed or call.hung_up
                       or self.has_faults(call.method)
                       or time.monotonic() >= deadline):
                self.changed.wait(5 * GLANCE)
                self._refuse_under_webhook()
                if self._poll is not call:
                    self.conflicts += not call.hung_up
                    raise error(409, "terminated by other getUpdates request; "
                                "make sure that only one bot instance is "
                                "running")
        finally:
            if self._poll is call:
                self._poll = None
        updates = self.pending[:limit]
        self._delivered = max(
            [self._delivered] + [update["update_id"] for update in updates])
        return updates

    def _refuse_under_webhook(self):
        if self.webhook:
            raise error(409, "can't use getUpdates method while webhook is "
                        "active; use deleteWebhook to delete the webhook "
                        "first")

    def _delete_webhook(self, call):
        self.webhook = None
        if is_true(call.params.get("drop_pending_updates")) and self.pending:
            self.violations.append("deleteWebhook: dropped the backlog")
            self.pending.clear()
        return True

    def _set_commands(self, call):
        commands = call.params.get("commands", [])
        require(len(commands) <= 100, "BOT_COMMANDS_TOO_MUCH")
        for entry in commands:
            require(re.fullmatch("[a-z0-9_]{1,32}", entry.get("command", "")),
                    "BOT_COMMAND_INVALID")
            require(1 <= len(entry.get("description", "")) <= 256,
                    "BOT_COMMAND_DESCRIPTION_INVALID")
        self.commands = commands
        return True

    def _chat(self, params):
        require(params.get("chat_id"), "chat_id is empty")
        chat = self.chats.get(number(params, "chat_id"))
        require(chat, "chat not found")
        if chat.moved_to:
            raise error(400, "group chat was upgraded to a supergroup chat",
                        migrate_to_chat_id=chat.moved_to.id)
        if chat.blocked:
            raise error(403, "bot was blocked by the user"
                        if chat.type == "private"
                        else f"bot was kicked from the {chat.type} chat")
        return chat

    def _destination(self, params):
        chat = self._chat(params)
        if not (thread := number(params, "message_thread_id")):
            return chat
        if thread not in chat.topics:
            # A topic may have been deleted, but General never had an id.
            raise error(400, "message thread not found",
                        mistake=not chat.forum or thread == 1)
        return chat.topics[thread]

    def _find(self, params, id, what):
        chat = self._chat(params)
        message = next((m for place in (chat, *chat.topics.values())
                        for m in place.messages if m.id == id), None)
        if message is None or message.deleted:
            raise error(400, f"message to {what} not found",
                        mistake=message is None)
        return message

    def _answered(self, params):
        reply = params.get("reply_parameters") or params | {
            "message_id": params.get("reply_to_message_id")}
        if not (id := number(reply, "message_id")):
            return None
        try:
            return self._find(params, id, "be replied")
        except Refusal:
            if is_true(reply.get("allow_sending_without_reply")):
                return None
            raise

    def _content(self, call, key):
        """The fields of a Message for the text or the caption."""
        raw, mode = call.params.get(key, ""), call.params.get("parse_mode")
        require(isinstance(raw, str), f"{key} is not a string")
        require(raw or key == "caption", "message text is empty")
        require(len(raw.encode()) <= MARKUP_BYTES_MAX, "text is too long")
        require(not mode or mode.lower() == "html", "unsupported parse_mode")
        try:
            parsed = parse_html(raw) if mode else Formatted(raw)
        except Unparsable as reason:
            raise error(400, f"can't parse entities: {reason}", mistake=True)
        if key == "caption":
            require(utf16_length(parsed.text) <= CAPTION_MAX,
                    "message caption is too long")
        else:
            require(not re.fullmatch(INVISIBLE, parsed.text),
                    "text must be non-empty")
            require(utf16_length(parsed.text) <= TEXT_MAX,
                    "message is too long" if call.method == "sendMessage"
                    else "MESSAGE_TOO_LONG")
        self.violations += [f"{call.method}: {flaw}" for flaw in parsed.flaws]
        return {"text": parsed.text.rstrip(), "raw": raw, "parse_mode": mode,
                "entities": parsed.entities}

    def _keyboard(self, params):
        rows = params.get("reply_markup", {}).get("inline_keyboard", [])
        require(isinstance(rows, list)
                and all(isinstance(row, list) for row in rows),
                'field "inline_keyboard" must be an Array of Arrays')
        require(sum(map(len, rows)) <= 100, "reply markup is too long")
        for button in itertools.chain(*rows):
            require(button.get("text"), "can't parse inline keyboard button: "
                    'Can\'t find field "text"')
            require(button.get("callback_data") or button.get("url"),
                    "can't parse inline keyboard button: Text buttons are "
                    "unallowed in the inline keyboard")
            require(len(button.get("callback_data", "").encode()) <= 64,
                    "BUTTON_DATA_INVALID")
        return [row for row in rows if row]

    def _send(self, call, key="text", **fields):
        params = call.params
        return self._destination(params).add(
            self.bot, reply_to=self._answered(params),
            keyboard=self._keyboard(params), **self._content(call, key),
            **fields).wire()

    def _upload(self, call, kind):
        file = call.params.get(kind)
        require(isinstance(file, File), f"there is no {kind} in the request")
        require(file.data, "file must be non-empty")
        if len(file.data) > DOCUMENT_MAX:
            raise error(413, mistake=True)
        return file

    def _send_photo(self, call):
        file = self._upload(call, "photo")
        require(len(file.data) <= PHOTO_MAX,
                f"file of size {len(file.data)} bytes is too big for a photo")
        if not file.data.startswith(IMAGE_STARTS):
            raise error(400, "IMAGE_PROCESS_FAILED")
        return self._send(call, "caption", kind="photo", file=file,
                          media=self.photo_sizes(file))

    def _send_document(self, call):
        file = self._upload(call, "document")
        return self._send(call, "caption", kind="document", file=file,
                          media=self.document(file))

    def _edit(self, call):
        """An edit that names no keyboard takes it away."""
        params = call.params
        message = self._find(params, number(params, "message_id"), "edit")
        require(message.sender is self.bot, "message can't be edited")
        fields = {"keyboard": self._keyboard(params)}
        if call.method == "editMessageText":
            require(message.kind == "text",
                    "there is no text in the message to edit")
            fields |= self._content(call, "text")
        if all(fields[key] == getattr(message, key)
               for key in fields.keys() - {"raw", "parse_mode"}):
            raise error(400, "message is not modified: specified new message "
                        "content and reply markup are exactly the same as a "
                        "current content and reply markup of the message")
        if "text" in fields:
            message.edits.append(message.text)
        vars(message).update(fields)
        return message.wire() | {"edit_date": int(time.time())}

    def _delete_message(self, call):
        id = number(call.params, "message_id")
        self._find(call.params, id, "delete").deleted = True
        return True

    def _send_action(self, call):
        action = call.params.get("action")
        require(action in ACTIONS, "wrong parameter action in request")
        self._destination(call.params).actions.append(action)
        return True

    def _answer_press(self, call):
        id = str(call.params.get("callback_query_id"))
        press = self.presses.get(id)
        if press is None or press.answer:
            raise error(400, "query is too old and response timeout expired "
                        "or query ID is invalid", mistake=press is None)
        require(len(call.params.get("text", "")) <= 200, "MESSAGE_TOO_LONG")
        press.answer = call.params
        return True

    def _get_file(self, call):
        id = call.params.get("file_id")
        require(id in self._files, "invalid file_id")
        file, path = self._files[id]
        if len(file.data) > DOWNLOAD_MAX:
            raise error(400, "file is too big")
        self._paths[path] = file
        return {"file_id": id, "file_unique_id": id.replace("file", "unique"),
                "file_size": len(file.data), "file_path": path}


METHODS = {
    "answerCallbackQuery": FakeTelegram._answer_press,
    "deleteMessage": FakeTelegram._delete_message,
    "deleteWebhook": FakeTelegram._delete_webhook,
    "editMessageReplyMarkup": FakeTelegram._edit,
    "editMessageText": FakeTelegram._edit,
    "getFile": FakeTelegram._get_file,
    "getMe": FakeTelegram._get_me,
    "getUpdates": FakeTelegram._get_updates,
    "sendChatAction": FakeTelegram._send_action,
    "sendDocument": FakeTelegram._send_document,
    "sendMessage": FakeTelegram._send,
    "sendPhoto": FakeTelegram._send_photo,
    "setMyCommands": FakeTelegram._set_commands,
}

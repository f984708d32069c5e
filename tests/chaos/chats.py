"""People who write from Telegram and WhatsApp, and the platforms' faults."""
import collections
import contextlib
import itertools
import random
import threading
import time

from support.channel import Channel
from support.telegram import FakeTelegram
from support.wait import until
from support.whatsapp import FakeWhatsApp

from .model import LONG, REFUSED

# How a message's text ends decides what the model does with it.
ENDINGS = "", REFUSED, "", LONG, "", ""

# The calls that may fail, the likelier ones twice.
SENDS = {True: ["sendMessage"] * 2 + ["editMessageText"], False: ["messages"]}
OTHERS = {True: ["getUpdates", "sendChatAction"], False: ["read"]}

THROUGHPUT_EXCEEDED = 130429
MEETING_SECONDS = 2
RECENT_CALLS = 200


class Person(threading.Thread):
    """Writes a few messages at once, and more when the last is answered."""

    def __init__(self, name, channel):
        super().__init__(name=name, daemon=True)
        self.channel = channel
        self.chat = channel.friend(name)
        self.said = []
        self.live = self._earlier = self._latest = None
        self.last_turn = self.abandoned = False
        self.turns_ended = 0

    def run(self):
        dice = random.Random(self.name)
        texts = (f"{self.name}t{number}{ending}x"
                 for number, ending in enumerate(itertools.cycle(ENDINGS)))
        while not (self.last_turn or self.abandoned):
            failures = self._failures()
            for text in itertools.islice(texts, dice.randint(2, 4)):
                self._say(text)
            while not (self.abandoned or self._is_answered(failures)):
                time.sleep(0.05)
            self.turns_ended += 1

    def _say(self, text):
        self.said.append(text)
        self.live = text
        self._earlier, self._latest = self._latest, self.chat.say(text)

    def _failures(self):
        """The notices of turns that the faults have ended."""
        return sum("turn failed" in text and REFUSED not in text
                   for text in self.chat.texts)

    def _is_answered(self, failures):
        # Whether a refusal is told is for the checker to say.
        return (REFUSED in self.live or self._failures() > failures
                or any(self.live in text for text in self.chat.texts))

    def drop(self):
        """There is no socket to cut."""

    def deliver_again(self):
        if not (message := self._earlier):
            return False
        if self.channel.telegram:
            self.channel.fake.push("message", message.wire())
        else:
            self.channel.fake.webhook.send_again(message)
        return True


def _is_backing_off(channel):
    """Whether a chat's last two sends have failed.

    Its next try would meet the next fault too, and so on, while its wait
    doubled past the end of the run.
    """
    failures = collections.Counter()
    for call in channel.fake.calls[-RECENT_CALLS:]:
        if call.method in SENDS[channel.telegram]:
            chat = call.params.get("chat_id") or call.params.get("to")
            failures[chat] = 0 if call.status == 200 else failures[chat] + 1
    return any(count >= 2 for count in failures.values())


class Chats(contextlib.ExitStack):
    """One channel on each platform, with count people on it."""

    def __init__(self, server, agent, seed, count):
        super().__init__()
        self.channels = []
        for make in (FakeTelegram, FakeWhatsApp) if count else ():
            fake = self.enter_context(make(rates=False))
            # A connection that is kept for later would look like a leak.
            fake.keep_alive = False
            self.channels.append(Channel(server, fake, agent))
        self.people = [
            Person(f"s{seed}p{number}", channel)
            for number, channel in enumerate(self.channels * count)]
        self._dice = random.Random(f"chats {seed}")
        if count:
            until(self._is_polling, "a long poll")

    def _is_polling(self):
        return any(call.params["timeout"] and not call.status
                   for call in self.channels[0].fake.calls_to("getUpdates"))

    def _arm(self, script, others=True):
        """Say whether a call met the fault. If not, a later one will."""
        channel = self._dice.choice(self.channels)
        fake, method = channel.fake, self._dice.choice(
            SENDS[channel.telegram] * 2 + OTHERS[channel.telegram] * others)
        if fake.has_faults(method) or _is_backing_off(channel):
            return False
        script(channel, method)
        with contextlib.suppress(AssertionError):
            until(lambda: not fake.has_faults(method), method, MEETING_SECONDS)
        return not fake.has_faults(method)

    def throttle(self):
        return self._arm(
            lambda channel, method: channel.fake.throttle(method)
            if channel.telegram
            else channel.fake.fail(method, THROUGHPUT_EXCEEDED, 429), False)

    def break_down(self):
        return self._arm(
            lambda channel, method: channel.fake.break_down(method))

    def cut(self):
        return self._arm(lambda channel, method: channel.fake.cut(method))

    def redeliver(self):
        return self._dice.choice(self.people).deliver_again()

    def calm_down(self):
        for channel in self.channels:
            channel.fake.clear_faults()

    def settle(self, witness):
        for channel in self.channels:
            try:
                channel.settle()
            except AssertionError as error:
                witness.broken("progress", f"{error}: {channel.state()}")

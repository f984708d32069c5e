"""A channel on a server, joined to a fake platform and an echoing model."""
import contextlib

from .server import unique
from .telegram import FakeTelegram
from .wait import until
from .whatsapp import FakeWhatsApp

REPEAT = "(This may be a repeat)\n"
PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256))


def echo(request):
    """For a provider's otherwise: answer a message, or a tool's result."""
    kind, content = request.transcript[-1]
    return ["re: " + (content if kind != "image" else "an image")]


def rule(agent, type="default", ids=None, **lists):
    condition = {"type": type} | ({} if ids is None else {"ids": ids})
    return {"condition": condition, "agentId": agent["id"]} | lists


class Channel:
    def __init__(self, server, fake, agent, **config):
        self.server, self.fake, self.agent = server, fake, agent
        self.name = unique("channel")
        self.path = f"/channels/{self.name}"
        self.secrets = secrets = {"token": fake.token}
        self.telegram = isinstance(fake, FakeTelegram)
        if not self.telegram:
            secrets |= {"app-secret": fake.app_secret,
                        "verify-token": fake.verify_token}
            config["phoneNumberId"] = fake.phone_number_id
        for secret, value in secrets.items():
            server.set_credential(f"channel:{self.name}:{secret}", value)
        server.admin.post("/channels", {
            "name": self.name, "apiBaseUrl": fake.url, "messageGapMs": 0,
            "adapter": "telegram" if self.telegram else "whatsapp",
            "routing": [rule(agent)]} | config).expect(201)
        if not self.telegram:
            until(lambda: fake.webhook.subscribe(self.webhook), "the webhook")

    @property
    def webhook(self):
        return (f"http://127.0.0.1:{self.server.webhook_port}"
                f"/webhooks/{self.name}")

    def edit(self, **changes):
        return self.server.admin.put(self.path, changes).expect(200)

    def state(self):
        return self.server.admin.get(f"/api/v1{self.path}").expect(200)

    def friend(self, name="Ann", **options):
        """Someone whom the channel answers."""
        if self.telegram:
            person = self.fake.private(name, **options)
            id = person.id
        else:
            person = self.fake.user(name, **options)
            id = person.phone or person.user_id
        users = self.server.admin.get(self.path).expect(200)["allowedUsers"]
        self.edit(allowedUsers=users + [id])
        return person

    def conversations(self):
        return [self.server.summary({"id": chat["conversationId"]})
                for chat in self.state()["chats"]]

    def settle(self):
        """Wait until all that the platform has is answered."""
        if self.telegram:
            self.fake.wait_until_confirmed()
        else:
            self.fake.webhook.wait_until_delivered()
        until(lambda: all(c["status"] != "running"
                          for c in self.conversations())
              and not self.state()["waiting"], "the channel to settle")


@contextlib.contextmanager
def joined(platform, server, provider, agent, **config):
    """The platform must have seen no mistake by the end."""
    provider.otherwise = echo
    make = {"telegram": FakeTelegram, "whatsapp": FakeWhatsApp}[platform]
    with make(rates=config.get("messageGapMs", 0) is None) as fake:
        channel = Channel(server, fake, agent, **config)
        try:
            yield channel
        finally:
            channel.server.admin.delete(channel.path)
        assert not fake.violations

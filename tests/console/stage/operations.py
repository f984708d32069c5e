"""Directions for the Server pages: a past, platforms, a relay and phones."""
import base64
import contextlib
import datetime
import json
import sqlite3
import subprocess

from support import phone, relay
from support.telegram import FakeTelegram
from support.whatsapp import FakeWhatsApp


def spend_past(stage, spenders, days):
    """Fill the ledger's earlier days, and price the fake's models."""
    server = stage.server
    today = datetime.datetime.now(datetime.timezone.utc).date()
    server.stop()
    server.config.with_name("prices.conf").write_text("model-one 3 15\n")
    with contextlib.closing(
            sqlite3.connect(server.data / "journal/muster.db")) as db, db:
        for ago in range(1, days + 1):
            for n, (agent, model) in enumerate(spenders, 1):
                calls = (3 + (ago * ago + 5 * n) % 11) * 12 // n
                db.execute(
                    "INSERT INTO spend VALUES"
                    " (?, ?, ?, ?, 'old', 'old', ?, 0, 0, ?, ?, ?, 0, ?)",
                    (str(today - datetime.timedelta(ago)), -100 * ago - n,
                     model, agent, calls, 2100 * calls, 640 * calls,
                     18000 * calls, 21_000_000 * calls))
    server.start()


def provider_take_refusals(stage):
    taken, stage.provider.refusals = stage.provider.refusals, []
    return taken


def platform_start(stage, name):
    make = {"telegram": FakeTelegram, "whatsapp": FakeWhatsApp}[name]
    fake = stage.things[name] = stage.own(make(rates=False))
    return {key: getattr(fake, key, None)
            for key in ("url", "token", "app_secret", "phone_number_id")}


def telegram_say(stage, name, text, awaited):
    """The bot's first message to that person which has the awaited text."""
    if ("chat", name) not in stage.things:
        stage.things["chat", name] = stage.things["telegram"].private(name)
    stage.things["chat", name].say(text)
    return stage.things["chat", name].wait_for(awaited).text


def telegram_void_token(stage):
    fake = stage.things["telegram"]
    for _ in range(20):
        fake.fail("getUpdates", 401)


def whatsapp_subscribe(stage, path, token):
    """Whether the server answers Meta's challenge."""
    fake = stage.things["whatsapp"]
    fake.verify_token = token
    return fake.webhook.subscribe(
        f"http://127.0.0.1:{stage.server.webhook_port}{path}")


def relay_start(stage):
    started = stage.things["relay"] = stage.own(relay.Relay()).start()
    stage.server.stop()
    stage.server.settings |= started.trust
    stage.server.write_config()
    stage.server.start()
    return {"url": started.url, "token": started.organization[1]}


def phone_scan(stage, png):
    picture = stage.server.home / "code.png"
    picture.write_bytes(base64.b64decode(png))
    return json.loads(subprocess.run(
        ["zbarimg", "--quiet", "--raw", "--nodbus", "-Sdisable",
         "-Sqrcode.enable", picture], check=True, capture_output=True).stdout)


def phone_status(stage, pairing):
    """What a phone gets that knows only this pairing."""
    if "relayCredential" in pairing:
        client = relay.Phone(
            stage.things["relay"], pairing["host"].split(".")[0],
            pairing["chatToken"], pairing["relayCredential"])
    else:
        client = phone.Phone(None, pairing, stage.stack)
    return client.api.get("/agents").status


def wrong_login(stage):
    stage.server.admin.with_token("wrong").get("/agents").expect(401)

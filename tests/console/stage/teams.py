"""Directions for the first run, the roles page and a lead's rounds."""
from support.provider import FakeProvider
from support.teams import add_team
from support.web_server import WebServer

from . import basics

LOGIN = """#!/bin/sh
printf 'Enter the code: '
read -r code && [ "$code" = sesame ] && echo Welcome
"""


def await_gate(stage, gate):
    stage.things[gate].wait()


def offer_models(stage, *models):
    stage.provider.models = list(models)


def staff(stage):
    """A lead's conversation. Its member has a fake of its own."""
    fake = stage.things["member_fake"] = stage.own(FakeProvider())
    member = stage.server.create_agent(
        stage.server.add_provider(fake), name="fixer")
    lead = basics.agent(stage, {"name": "captain"})
    add_team(stage.server, lead, member, name="Checkout")
    return stage.server.create_conversation(
        lead, title="Wrong totals")["id"]


def member_replies(stage, *steps):
    stage.things["member_fake"].reply(*basics.steps_of(stage, steps))


def shelve_engines(stage):
    """The engine "mine" is installed, and the registry has nothing."""
    mirror = stage.stack.enter_context(WebServer())
    mirror.serve = lambda visit: visit.answer(404, b"{}")
    stage.server.reload({
        "engines.registry": mirror.url, "engines.node_url": mirror.url,
        "engine.mine.package": "mine", "engine.mine.protocol": "plain",
        "engine.mine.login": "sign in"})
    release = stage.server.data / "engines/mine/1.2.3@1"
    release.mkdir(parents=True)
    (release / "run").write_text(LOGIN)
    (release / "run").chmod(0o755)
    release.with_name("current").symlink_to(release.name)

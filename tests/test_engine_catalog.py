"""Which engines there are, their settings, their homes and their logins."""
import json
import tarfile

import pytest

from support.chat import outcome
from support.engines import end
from support.server import unique
from support.web_server import WebServer

pytestmark = pytest.mark.shared

SETTINGS = {"engine.mine.package": "mine", "engine.mine.protocol": "plain",
            "engine.mine.login": "sign in",
            "engine.other.command": "other-agent --acp"}

PROGRAM = """#!/bin/sh
if [ "$1" = sign ]; then read -r code && echo "$code" >~/login && echo "$@"; fi
"""


class Site(WebServer):
    def serve(self, visit):
        visit.answer(200, b"welcome")


def muster(server, *words, **options):
    result = server.cli(*words, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result


def listed(server):
    return {engine["name"]: engine for engine in
            server.admin.get("/api/v1/engines").expect(200)["items"]}


def begin(server, chat, puppet):
    chat.start(server.create_conversation(puppet.agent))
    run = puppet.opened()
    run.hear(type="turn")
    return run


def finish(chat, run):
    run.say(end())
    assert outcome(chat.finish()) == "completed"


def test_the_list_has_those_built_in_and_the_operators(server):
    engines = listed(server)
    assert [name for name in engines if engines[name]["untried"]] == [
        "qoder", "codebuddy", "dsh", "zcode"]
    assert {"login", "anthropic/*"} <= set(engines["claude"]["models"])
    assert "anthropic/*" not in engines["codex"]["models"]
    assert [engines["other"][key] for key in ("protocol", "command", "state")
            ] == ["acp", ["other-agent", "--acp"], "external"]
    rows = {row.split()[0]: row for row in
            muster(server, "engine", "list").stdout.splitlines()}
    assert "missing" in rows["claude"] and "steer" in rows["claude"]
    assert "never run against the real one" in rows["qoder"]
    assert "a command that you provide" in server.cli(
        "engine", "install", "other").stderr


def test_a_bad_engine_or_option_is_refused(server):
    for members, reason in (
            ({"engine": "clyde"}, "there is no engine named clyde"),
            ({"engine": "qoder", "tier": "plan"}, "lacks the tier plan"),
            ({"engine": "pi", "model": "sonnet"}, "login:MODEL"),
            ({"engine": "plain"}, "needs engineOptions.command"),
            ({"engineOptions": {"ask": True}}, "only for an outside engine"),
            ({"engine": "pi", "engineOptions": {"provider": {}}},
             "has no option provider"),
            ({"engine": "pi", "engineOptions": {"command": "pi"}},
             "command must be an array")):
        assert reason in server.admin.post("/agents", {
            "name": unique("a"), "model": "login", "systemPrompt": ""}
            | members).expect(400)["error"]


@pytest.mark.parametrize("setting, value, reason", [
    ("engine.pi.colour", "red", "unknown setting engine.pi.colour"),
    ("engine.My Own.command", "x", "a section is [engine.NAME]"),
    ("engine.pi.apis", "soap", "engine.pi.apis must be some of"),
])
def test_a_bad_section_stops_the_start(make_server, setting, value, reason):
    assert reason in make_server({setting: value}).run().stderr


def test_a_missing_engine_is_noticed_and_fails_its_turn(server, chat):
    name, remedy = unique("coder"), "engine install codex"
    assert remedy in muster(server, "agent", "create", name, "--engine",
                            "codex", "--engine-option", "ask=true").stderr
    agent = json.loads(muster(server, "--json", "agent", "show", name).stdout)
    assert agent["config"]["model"] == "login"
    assert agent["config"]["engineOptions"] == {"ask": True}
    assert "codex" in muster(server, "agent", "list").stdout
    assert remedy in chat.turn(server.create_conversation(agent))[-1]["error"]
    assert remedy in server.cli("engine", "login", "codex").stdout
    assert "only an outside engine" in server.cli(
        "agent", "create", unique("a"), "--model", "login").stderr

    other = server.create_agent("login", engine="other")["name"]
    assert "is not found" in server.cli("engine", "login", "other").stdout
    findings = {check["detail"].split()[1]: check for check in json.loads(
        server.cli("--json", "doctor").stdout)["checks"]
        if check["check"] == "engines"}
    assert findings[name]["commands"][0].endswith(remedy)
    assert "other-agent is not found" in findings[other]["detail"]


def test_a_role_is_set_shown_and_removed(server):
    name = unique("coder")
    muster(server, "agent", "create", name, "--engine", "other",
           "--role", "Fixes bugs")
    assert "Fixes bugs" in muster(server, "agent", "show", name).stdout
    assert "200 characters" in server.cli(
        "agent", "edit", name, "--role", "x" * 201).stderr
    edited = muster(server, "--json", "agent", "edit", name, "--role", "")
    assert "role" not in json.loads(edited.stdout)["config"]


def test_the_chat_token_cannot_give_an_agent_the_login(server, model):
    path = f"/agents/{server.create_agent(model, engine='other')['id']}"
    assert "only through the admin API" in server.mobile.put(
        path, {"model": "login"}).expect(400)["error"]
    server.admin.put(path, {"model": "login"}).expect(200)
    server.mobile.put(path, {"model": "login:big"}).expect(200)


def test_a_login_is_for_that_engines_agents_without_a_key(
        server, make_puppet, model, chat):
    release = server.data / "engines/mine/1.2.3@1"
    release.mkdir(parents=True)
    (release / "run").write_text(PROGRAM)
    (release / "run").chmod(0o755)
    release.with_name("current").symlink_to(release.name)
    assert listed(server)["mine"]["version"] == "1.2.3"
    assert "sign in" in muster(
        server, "engine", "login", "mine", stdin="sesame\n").stdout

    with Site() as site:
        server.reload({"engine.mine.login_hosts": site.authority})
        for engine, name, sees in (("mine", "login:big", True),
                                   ("mine", model, False),
                                   ("plain", "login", False)):
            run = begin(server, chat, make_puppet(engine, name))
            assert ("provider" in run.spec) == (name == model)
            assert ("sesame" in run.shell("cat ~/login")[1]) == sees
            assert ("welcome" in run.shell(f"curl -s {site.url}")[1]) == sees
            assert "Read-only" in run.shell("touch /sandbox/engine/x")[1]
            finish(chat, run)

    muster(server, "backup", str(server.home / "backup"))
    with tarfile.open(server.home / "backup") as backup:
        names = backup.getnames()
    assert any(name.endswith("homes/engine.mine/login") for name in names)
    assert not any("engines" in name for name in names)

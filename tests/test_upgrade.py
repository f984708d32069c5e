"""muster upgrade, its rehearsal, and the way back."""
import os
import re
import sqlite3
import subprocess

import pytest

from support import processes, variant
from support.chat import outcome
from support.midway import Running, Streaming
from support.server import BUILD, ROOT
from support.wait import until

pytestmark = pytest.mark.long

NEWER = "99.0.0"
ADDITION = "CREATE TABLE addition (value);"


def newer(sql=None):
    return variant.build(
        variant.version(NEWER) | (variant.migration(sql) if sql else {}))


@pytest.fixture
def server(make_server):
    return make_server(build=variant.copy()).start()


def upgrade(server):
    """The muster on disk may be what a test has broken."""
    installed, server.build = server.build, BUILD
    try:
        return server.cli("upgrade")
    finally:
        server.build = installed


def pids(server):
    return {process["pid"] for process in server.processes()
            if process["role"] not in ("supervisor", "toolbox")}


def schema_version(path):
    with sqlite3.connect(f"file:{path}?immutable=1", uri=True) as database:
        return database.execute("PRAGMA user_version").fetchone()[0]


@pytest.mark.parametrize("sql", [None, ADDITION], ids=["plain", "migration"])
def test_an_upgrade_cuts_no_turn_tool_or_streaming_socket(
        server, provider, agent, conversation, chat, sql):
    turns = [Streaming(server, provider, agent),
             Running(server, provider, agent)]
    old, supervisor = pids(server), server.status()["pid"]
    variant.install(newer(sql), server.build)
    assert NEWER in upgrade(server).stdout
    assert server.status().items() >= {
        "version": NEWER, "pid": supervisor}.items()
    assert chat.until_closed()[1].code == 1012
    assert outcome(server.chat().turn(conversation)) == "completed"
    for turn in turns:
        turn.finish_undisturbed()
    until(lambda: not any(map(processes.find, old)), "the old ones' exits")


def test_until_an_upgrade_children_start_from_the_old_programs(server):
    before = server.status()["version"]
    variant.install(newer(), server.build)
    server.kill_child("journald")
    assert server.status()["version"] == before != NEWER


def break_program(role, content):
    return lambda server: variant.replace(
        variant.program(server.build, role), content)


def break_settings(server):
    server.config.write_text("[agents]\nmax_rounds = many\n")


def break_migration(server):
    variant.install(newer("DROP TABLE agent; no such statement;"),
                    server.build)


@pytest.mark.parametrize("damage, named", [
    (break_program("supervisor", b"\x7fELF, cut short"), "cannot run"),
    (break_program("supervisor", b"#!/bin/sh\n"), "without saying"),
    (break_program("journald", b"\x7fELF, cut short"), "journald"),
    (break_program("agentd", b"\x7fELF, cut short"), "agentd"),
    (break_program("toolbox", b"\x7fELF, cut short"), "toolbox"),
    (lambda server: variant.program(server.build, "egressd").unlink(),
     "muster-egressd"),
    (break_settings, "muster.conf:2"),
    (break_migration, "migration failed"),
], ids=["musterd", "another program", "journald", "agentd", "toolbox",
        "missing", "settings", "migration"])
def test_a_failed_rehearsal_leaves_the_old_version_serving(
        server, provider, agent, conversation, damage, named):
    streaming = Streaming(server, provider, agent)
    before = pids(server)
    damage(server)
    result = upgrade(server)
    assert result.returncode == 1
    assert named in result.stderr
    assert "goes on serving" in result.stderr
    assert pids(server) == before
    streaming.finish_undisturbed()
    server.kill_child("journald")
    Running(server, provider, agent).finish_undisturbed()


def test_a_failed_rehearsal_blames_the_program_at_fault(server):
    """The others, given up as they start, complain only in some runs."""
    break_program("mgmtd", b"\x7fELF, cut short")(server)
    for _ in range(10):
        assert "cannot start mgmtd" in upgrade(server).stderr


def test_a_program_that_may_not_be_run_is_not_blamed_on_the_kernel(server):
    variant.program(server.build, "mgmtd").chmod(0o644)
    result = server.run("--rehearse")
    assert result.returncode == 1
    assert "mode 755" in result.stderr
    assert "user namespaces" not in result.stderr


def test_an_upgrade_that_fails_after_its_rehearsal_says_so(
        server, provider, agent):
    start = "child_init(verbs);"
    streaming = Streaming(server, provider, agent)
    variant.install(variant.build({"channeld/main.c": [(start, start + (
        'if (*child_get("rehearsal") == \'0\') fatal("too late");'))]}),
        server.build)
    result = upgrade(server)
    assert result.returncode == 1
    assert "too late; the upgrade stopped part of the way" in result.stderr
    variant.install(BUILD, server.build)
    assert upgrade(server).returncode == 0
    streaming.finish_undisturbed()


def test_going_back_is_another_upgrade(server, provider, agent):
    before = server.status()["version"]
    running = Running(server, provider, agent)
    for build, version in (newer(), NEWER), (BUILD, before):
        variant.install(build, server.build)
        assert upgrade(server).returncode == 0
        assert server.status()["version"] == version
    running.finish_undisturbed()


def test_the_manual_s_way_back_from_a_migration(
        server, provider, conversation, chat):
    manual = (ROOT / "man/musterd.8").read_text()
    section = manual.partition(".Ss Going back")[2].partition(".Ed")[0]
    commands = re.findall(r"^\$ (.*)", section.replace(r"\(dq", '"'), re.M)
    chat.turn(conversation, "Before")
    kept = server.replay(conversation)
    variant.install(newer(ADDITION), server.build)
    assert upgrade(server).returncode == 0
    server.chat().turn(conversation, "Lost by going back")

    variant.install(BUILD, server.build)
    assert "from a newer Muster" in upgrade(server).stderr
    server.stop()
    journal = server.data / "journal"
    subprocess.run(["sh", "-ec", "\n".join(commands)], check=True, env={
        "PATH": os.defpath, "MUSTER_DATA_DIR": str(server.data)})
    assert schema_version(journal / "muster.db.newer") == schema_version(
        journal / "muster.db") + 1
    assert server.start().replay(conversation) == kept
    assert outcome(server.chat().turn(conversation, "After")) == "completed"
    assert provider.requests[-1].parts("user") == ["Before", "After"]

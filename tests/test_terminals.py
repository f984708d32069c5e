"""Shells on a PTY, each in a toolbox of its own."""
import base64
import fcntl
import json
import os
import pty
import select
import signal
import struct
import subprocess
import termios

import pytest

from support.ndjson import Lines, Terminal
from support.wait import PATIENCE, until

pytestmark = pytest.mark.shared

TERMINALS = "/api/v1/terminals"


def listed(server, conversation):
    return server.admin.get(
        f"{TERMINALS}?conversationId={conversation['id']}"
    ).expect(200)["items"]


def test_a_shell_is_confined_sized_and_outlives_the_daemons(server, model):
    server.set_credential("TOKEN", "not for terminals")
    agent = server.create_agent(model, env=["COLOUR=red"], secrets=["TOKEN"])
    conversation = server.create_conversation(agent)
    events = server.events()
    shell = Terminal(
        server, conversationId=conversation["id"], cols=100, rows=30)
    assert listed(server, conversation) == [shell.record]
    assert shell.run("pwd; stty size; echo $COLOUR$TOKEN; echo é > made") == (
        f"{server.workspace(agent)}\n30 100\nred\n")
    assert (server.workspace(agent) / "made").read_text() == "é\n"
    assert shell.run(f"ls {server.data}") == "workspaces\n"

    server.admin.post(
        f"{shell.path}/resize", {"cols": 50, "rows": 10}).expect(200)
    shell.type("sh -c 'echo ASL\"\"EEP; exec sleep 1000'\n")
    shell.expect("ASLEEP")
    shell.type("\x03")
    shell.expect("^C")

    later = server.create_conversation(agent)
    assert events.next()["conversationId"] == later["id"]
    server.admin.post("/api/v1/daemons/mgmtd/restart").expect(200)
    server.kill_child("journald")
    shell.reconnect()
    assert shell.run("stty size") == "10 50\n"

    shell.type("sleep 1000 & exit 7\n")
    assert shell.ending() == (7, None)
    until(lambda: not listed(server, conversation)[0]["running"], "its end")
    assert "has exited" in server.admin.post(
        f"{shell.path}/input", b"x").expect(409)["error"]
    server.admin.delete(shell.path).expect(200)
    assert listed(server, conversation) == []
    server.admin.get(f"{shell.path}/output").expect_error(404, "not_found")


def test_a_reader_that_is_behind_is_told_and_gets_the_rest(
        server, conversation):
    made = server.admin.post(TERMINALS, {
        "conversationId": conversation["id"],
        "command": "seq 100000; kill -9 $$"}).expect(201)
    until(lambda: not listed(server, conversation)[0]["running"], "its end")
    lines = Lines(server, f"{TERMINALS}/{made['id']}/output")
    whole = "".join(f"{n + 1}\r\n" for n in range(100000)).encode()
    kept = 256 * 1024
    assert lines.next() == {"type": "reset", "from": len(whole) - kept}
    assert base64.b64decode(lines.next()["data"]) == whole[-kept:]
    assert lines.next() == {"type": "exit", "code": None, "signal": 9}
    server.admin.delete(f"{TERMINALS}/{made['id']}").expect(200)


def test_a_terminal_is_shared_by_directory_and_ends_with_its_last_user(
        server, agent, model):
    first, second = (server.create_conversation(agent) for _ in range(2))
    elsewhere = server.create_conversation(server.create_agent(model))
    shell = Terminal(server, conversationId=first["id"])
    server.admin.post("/api/v1/projects", {
        "name": "same", "cwd": shell.record["cwd"]}).expect(201)
    assert listed(server, second) == [shell.record] == server.admin.get(
        f"{TERMINALS}?projectId=same").expect(200)["items"]
    assert listed(server, elsewhere) == []

    server.admin.post(
        f"/api/v1/conversations/{first['id']}/archive").expect(200)
    assert listed(server, first) == []
    assert "archived" in server.admin.post(
        TERMINALS, {"conversationId": first["id"]}).expect(409)["error"]
    server.admin.delete(f"/api/v1/conversations/{second['id']}").expect(200)
    assert shell.run("sleep .2; echo here") == "here\n"
    server.admin.delete("/api/v1/projects/same").expect(200)
    assert shell.ending() == (None, None)


def test_a_terminal_reaches_only_the_hosts_that_it_was_given(
        server, conversation, provider):
    url = provider.base_url("anthropic")
    port = url.rsplit(":", 1)[1]
    fetch = f"curl -s --noproxy '' -w ' %{{http_code}}' {url}/none"
    closed = Terminal(server, conversationId=conversation["id"])
    assert f"--allow-host '127.0.0.1:{port}'" in closed.run(fetch)
    opened = Terminal(server, conversationId=conversation["id"],
                      allowHosts=[f"127.0.0.1:{port}"])
    assert provider.refusals == []
    opened.run(fetch)
    assert provider.refusals.pop() == "no route /none"
    for shell in closed, opened:
        server.admin.delete(shell.path).expect(200)
        assert shell.ending() == (None, None)


def test_bad_requests_and_unread_input_are_refused(server, conversation):
    site = {"conversationId": conversation["id"]}
    for body, status, words in [
            ({}, 400, "either projectId or conversationId"),
            ({"projectId": "none"}, 404, "none"),
            (site | {"cwd": "/"}, 400, "cwd"),
            (site | {"cols": 0}, 400, "from 1 to 1000"),
            (site | {"title": " "}, 400, "title"),
            (site | {"allowHosts": ["a b"]}, 400, "item 1 of allowHosts")]:
        assert words in server.admin.post(
            TERMINALS, body).expect(status)["error"]
    assert server.admin.with_token(server.mobile.token).post(
        TERMINALS, site).status == 401

    deaf = Terminal(
        server, command="stty raw -echo; echo deaf; sleep 1000", **site)
    deaf.expect("deaf")
    most = b"x" * 2 ** 20
    assert [server.admin.post(f"{deaf.path}/input", text).status
            for text in (most + b"x", most, most, most)] == [
                413, 200, 200, 409]
    server.admin.delete(deaf.path).expect(200)


def test_the_command_feeds_a_terminal_from_a_pipe(server, conversation):
    site = "--conversation", conversation["id"][:8]
    done = server.cli("terminal", "open", *site, "--command",
                      "stty -echo; wc -l; exit 3", stdin="line\n" * 3000)
    assert (done.returncode, done.stderr) == (3, "")
    assert done.stdout.split()[-1].endswith("3000")
    done = server.cli("terminal", "open", *site, stdin="echo $((6 * 7))\n")
    assert done.returncode == 0 and "42" in done.stdout
    assert listed(server, conversation) == []


def test_the_command_attaches_a_real_terminal(server, conversation):
    made = json.loads(server.cli(
        "--json", "terminal", "open", "--conversation", conversation["id"],
        "--detach", "--title", "Mine").stdout)
    assert "Mine" in server.cli("terminal", "list").stdout
    ours, its = pty.openpty()
    modes = termios.tcgetattr(its)

    def resize(rows, cols):
        fcntl.ioctl(ours, termios.TIOCSWINSZ,
                    struct.pack("4H", rows, cols, 0, 0))

    def expect(text):
        seen = b""
        while text not in seen:
            assert select.select([ours], [], [], PATIENCE)[0], seen
            seen += os.read(ours, 65536)

    resize(31, 91)
    with subprocess.Popen(
            server.cli_command("terminal", "attach", made["id"][:8]),
            stdin=its, stdout=its, stderr=its) as command:
        try:
            expect(b"$ ")
            os.write(ours, b"while sleep .05; do stty size; done\r")
            expect(b"31 91")
            resize(32, 92)
            command.send_signal(signal.SIGWINCH)
            expect(b"32 92")
            server.kill_child("mgmtd")
            os.write(ours, b"\x03")
            expect(b"$ ")
            os.write(ours, b"\x1d")
            assert command.wait(PATIENCE) == 0
        finally:
            command.kill()
    assert termios.tcgetattr(its) == modes
    os.close(ours)
    os.close(its)
    assert listed(server, conversation)[0]["running"]
    assert server.cli("terminal", "close", made["id"][:8]).returncode == 0
    assert listed(server, conversation) == []

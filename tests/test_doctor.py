"""muster doctor, and the advice on directories and on finding the server."""
import contextlib
import json
import os
import pathlib
import re
import socket
import sqlite3
import subprocess
import tempfile

import pytest

from support.provider import FakeProvider
from support.server import BUILD, Server
from support.user import IS_ROOT, USER, UserServer, give_to_user
from support.wait import PATIENCE

as_root = pytest.mark.skipif(not IS_ROOT, reason="it needs a second user")


@pytest.fixture(scope="module")
def shared_server():
    with contextlib.closing(UserServer()) as server:
        give_to_user(server.home)
        yield server.start()


@pytest.fixture(scope="module")
def stopped():
    with contextlib.closing(Server()) as server:
        server.start().stop()
        yield server


def examine(server, *words):
    """The findings, each of which has a fix if it needs one."""
    result = server.cli("doctor", "--json", *words)
    report = json.loads(result.stdout)
    checks = report["checks"]
    assert report["ok"] == (not failures(checks)) == (result.returncode == 0)
    for check in checks:
        assert ("fix" in check) == (check["status"] in ("warning", "failed"))
    return checks


def failures(checks):
    return [check for check in checks if check["status"] == "failed"]


def statuses(checks):
    return {check["check"]: check["status"] for check in checks}


def paste(commands):
    subprocess.run(["sh", "-ec", "\n".join(['sudo() { "$@"; }', *commands])],
                   check=True)


def spoil(database):
    """Overwrite the page of a table that the server has no need to read."""
    with contextlib.closing(sqlite3.connect(database)) as db:
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        [[page]] = db.execute(
            "SELECT rootpage FROM sqlite_schema WHERE name = 'note'")
    with database.open("r+b") as file:
        file.seek((page - 1) * 1024)
        file.write(b"\xff" * 1024)


@pytest.mark.shared
def test_a_sound_server_passes(server, model, agent):
    found = statuses(examine(server))
    assert found.pop("limits") in ("ok", "warning")
    assert found.pop("disk") in ("ok", "warning")
    assert found == dict.fromkeys(
        "server permissions ports keys providers workspaces engines sandbox "
        "database".split(), "ok")
    server.admin.delete(f"/agents/{agent['id']}")
    server.admin.delete(f"/api/v1/providers/{model.partition('/')[0]}")


@as_root
@pytest.mark.shared
def test_the_advice_on_a_closed_directory_opens_it(server, chat):
    inner = server.home / "private" / "it's here"
    inner.mkdir(parents=True, mode=0o700)
    inner.parent.chmod(0o700)
    create = ("agent", "create", "closed", "--model", "demo/script",
              "--workspace", inner)
    refused = server.cli(*create)
    assert refused.returncode == 1
    assert f"user {USER.pw_name}, who may not write" in refused.stderr
    assert "closed" not in server.cli("agent", "list").stdout

    paste(re.findall(r"^    (.*)", refused.stderr, re.MULTILINE))
    agent = json.loads(server.cli(*create, "--json").stdout)
    chat.turn(server.create_conversation(agent), "run touch made")
    assert (inner / "made").exists()

    edit = "agent", "edit", "closed", "--mount"
    (server.home / "shelf").mkdir(mode=0o755)
    assert "setfacl" in server.cli(*edit, server.home / "shelf").stderr
    server.cli(*edit, server.home / "shelf:ro").check_returncode()


@pytest.mark.shared
def test_an_agents_own_key_is_tried_beside_the_providers(
        server, provider, model, agent):
    name = model.partition("/")[0]
    own = server.create_agent(model, providerApiKeys={name: "stale"})
    failed = failures(examine(server))
    for made in own, agent:
        server.admin.delete(f"/agents/{made['id']}")
    server.admin.delete(f"/api/v1/providers/{name}")
    assert provider.take_refusals() == ["the API key is wrong"]
    assert [check["detail"] for check in failed] == [
        f"{name} refuses the own key of agent {own['name']} (HTTP 401)"]


@pytest.mark.shared
def test_each_fault_of_a_running_server_is_named(server, provider):
    def provide(name, key, fake=provider):
        model = server.add_provider(fake, name=name)
        server.admin.delete(f"/credentials/{name}-api-key:default")
        if key:
            server.set_credential(f"{name}-api-key:default", key)
        return model

    with contextlib.closing(FakeProvider()) as gone:
        provide("gone", gone.key, gone)
        provide("unused", None, gone)
    provide("wrong", "not-the-key")
    server.create_agent(provide("keyless", None), name="poor")
    server.create_agent(provide("own", None), name="rich",
                        providerApiKeys={"own": provider.key})
    shut = server.home / "shut"
    shut.mkdir(mode=0o500)
    server.create_agent("absent/m", name="lost", secrets=["GONE"],
                        workspace=str(shut))
    (server.data / "admin.token").chmod(0o644)
    server.config.write_text("[server]\nnonsense = 1\n")
    spoil(server.data / "journal/muster.db")

    failed = failures(examine(server))
    assert provider.take_refusals() == ["the API key is wrong"]
    expected = [
        ("permissions", "admin.token has mode 0644"),
        ("keys", "agent lost is granted GONE"),
        ("providers", "agent lost uses the provider absent"),
        ("providers", "cannot reach gone"),
        ("keys", "provider keyless has no key for agent poor"),
        ("keys", "wrong refuses its key"),
        ("workspaces", f"may not write in {shut}"),
        ("start", "muster.conf:2"),
        ("database", "it is corrupt"),
    ]
    assert [check["check"] for check in failed] == [c for c, _ in expected]
    for check, (_, words) in zip(failed, expected):
        assert words in check["detail"]
    assert failed[1]["commands"] == [
        f"muster --data-dir {server.data} credential set GONE"]
    paste(failed[0]["commands"])
    assert (server.data / "admin.token").stat().st_mode & 0o777 == 0o640


@pytest.fixture
def first_on_path():
    """Not in /tmp, which a server that root starts hides from bwrap."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        os.chmod(folder, 0o755)
        yield pathlib.Path(folder)


def test_a_running_servers_sandbox_is_blamed_for_its_own_faults_alone(
        make_server, first_on_path):
    server = make_server(env={"PATH": f"{first_on_path}:/usr/bin"}).start()
    server.config.write_text("[sandbox]\ntmp_megabytes = lots\n")
    [failed] = failures(examine(server))
    assert failed["check"] == "start" and "--sandbox" not in failed["fix"]

    server.write_config()
    bwrap = first_on_path / "bwrap"
    bwrap.write_text("#!/bin/sh\necho 'bwrap: No permissions' >&2; exit 1\n")
    bwrap.chmod(0o755)
    [failed] = failures(examine(server))
    assert failed["check"] == "sandbox"
    assert "user.max_user_namespaces" in failed["fix"]


def test_open_folders_and_an_edited_token_are_mended_as_printed(server):
    for name in "run", "workspaces":
        (server.data / name).mkdir(exist_ok=True)
        (server.data / name).chmod(0o777)
    (server.data / "chat.token").write_text("edited\n")
    failed = failures(examine(server))
    assert [check["check"] for check in failed] == [
        "permissions", "permissions", "ports"]
    paste([f"PATH={BUILD}/bin:$PATH",
           *(line for check in failed for line in check["commands"])])
    assert failures(examine(server)) == []


def test_a_stopped_server_is_examined_and_can_then_start(stopped):
    found = statuses(examine(stopped))
    assert found.pop("disk") in ("ok", "warning")
    assert found == {"server": "failed", "providers": "skipped"} | {
        check: "ok" for check in
        ("permissions", "ports", "database", "sandbox", "start")}
    stopped.start().stop()


def test_ports_are_read_from_a_settings_file_as_people_save_it(stopped):
    saved = stopped.home / "saved.conf"
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        saved.write_text("\ufeff[ Server ]\r\n  management_port = 0\r\n"
                         f"  Channel_Port = {port} # for phones\r\n")
        failed = failures(examine(stopped, "--config", saved))
    assert [check["check"] for check in failed] == ["server", "ports"]
    assert f"the channel port, {port}," in failed[1]["detail"]


def test_what_keeps_a_server_from_starting_is_named(stopped):
    spoil(stopped.data / "journal/muster.db")
    stopped.config.write_text("[server]\nnonsense = 1\n")
    with socket.create_server(("127.0.0.1", stopped.channel_port)):
        result = stopped.cli("doctor", "--config", stopped.config)
    assert result.returncode == 1
    assert re.findall(r"^FAILED +(\w+) .*\n +Fix: ", result.stdout, re.M) == [
        "server", "ports", "database", "start"]
    assert "it is corrupt: " in result.stdout
    assert re.search(r"^ok +sandbox", result.stdout, re.MULTILINE)


def confined(script, *words, env=None):
    """Run muster after a script, in namespaces that the script may change."""
    return subprocess.run(
        ["unshare", "--mount", *([] if IS_ROOT else ["--map-root-user"]),
         "sh", "-ec", f'{script} "$@"', "sh", BUILD / "bin/muster", *words],
        env={"PATH": os.environ["PATH"]} | (env or {}), text=True,
        capture_output=True, timeout=PATIENCE)


def test_a_full_disk_and_a_sandbox_that_is_off_are_shown(make_server):
    place = make_server().home
    result = confined(
        f"mount -t tmpfs -o size=1m none {place}; exec",
        "--data-dir", place / "new", "doctor", "--sandbox", "off")
    assert re.search(r"^FAILED +disk +1.0M is free", result.stdout, re.M)
    assert re.search(r"^warning +sandbox .*--sandbox off", result.stdout, re.M)


def test_a_host_that_refuses_namespaces_fails_the_sandbox_check(make_server):
    result = subprocess.run(
        ["bwrap", "--dev-bind", "/", "/", "--unshare-user", "--disable-userns",
         "--uid", "1000", "--gid", "1000",
         *make_server().cli_command("doctor")],
        env={}, text=True, capture_output=True, timeout=PATIENCE)
    assert re.search(r"^FAILED +sandbox .*namespace.*\n +Fix: ",
                     result.stdout, re.MULTILINE), result.stdout


@as_root
def test_the_packaged_directory_is_found_without_a_flag(make_server):
    home = make_server().home
    packaged = ("mount -t tmpfs none /var/lib; install -d -m 750"
                f" -g {USER.pw_gid} /var/lib/muster; exec")

    def complaint(*words, runner="", **env):
        return confined(f"{packaged} {runner}", *words,
                        env={"HOME": home} | env).stderr

    assert "sudo systemctl start muster" in complaint("status")
    assert "/var/lib/muster" in complaint("backup", home / "file")
    outsider = "setpriv --reuid=65534 --regid=65534 --clear-groups"
    assert f"sudo usermod -aG {USER.pw_name} nobody" in complaint(
        "status", runner=outsider)
    assert re.search(r"^skipped +ports", confined(
        f"{packaged} {outsider}", "doctor").stdout, re.MULTILINE)
    assert f"running on {home}/named;" in complaint(
        "status", MUSTER_DATA_DIR=home / "named")
    own = home / ".local/state/muster"
    own.mkdir(parents=True)
    (own / "ports").touch()
    assert str(own) in complaint("status")

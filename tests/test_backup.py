"""muster backup: what it keeps of a server, and what it refuses."""
import contextlib
import json
import os
import resource
import signal
import socket
import sqlite3
import stat
import subprocess
import tarfile
import threading

import pytest

from support.backup import (
    AS_USER, MIB, bash, command, complaint, contents, muster, needs_root,
    noise, running, summary)
from support.chat import outcome, sequences, text_of
from support.server import BUILD
from support.user import give_to_user
from support.wait import PATIENCE, until

pytest_plugins = ["support.backup"]


def reasons(remarks):
    return {r["path"].rpartition("/")[2]: r["reason"] for r in remarks}


def test_a_running_server_comes_back_elsewhere(
        server, make_server, provider, agent, conversation, chat, file):
    large = noise(400_000).hex()
    bash(server, provider, conversation, "echo H > ~/h; echo W > w")
    provider.reply(large)
    chat.turn(conversation, large)
    busy = server.create_conversation(agent)
    gate = provider.hold("Partly", then=[" done."])
    turn = chat.start(busy)
    seen = chat.until_event("text_delta")

    summary(server.data, "backup", file)
    gate.release()
    assert text_of(seen + chat.finish()) == "Partly done."
    copy = make_server()
    summary(copy.data, "restore", file)
    copy.start()

    assert (copy.admin_token, copy.chat_token) == (
        server.admin_token, server.chat_token)
    for route in "/identity", "/credentials":
        assert copy.admin.get(route).expect(200) == (
            server.admin.get(route).expect(200))
    assert copy.messages(conversation) == server.messages(conversation)
    assert copy.replay(conversation) == server.replay(conversation)
    assert copy.summary(busy)["status"] == "interrupted"
    chat = copy.chat()
    chat.resume(busy, turn, 0)
    assert chat.finish()[:-1] == seen
    assert outcome(chat.turn(busy)) == "completed"

    assert bash(copy, provider, conversation,
                "echo + | tee -a w >> ~/h; cat ~/h w; pwd").split() == [
        "H", "+", "W", "+", str(copy.workspace(agent))]
    assert large in provider.requests[-1].parts("assistant")
    assert provider.requests[-1].key == provider.key
    assert (server.workspace(agent) / "w").read_text() == "W\n"


def test_backups_are_consistent_while_turns_and_keys_go_on(
        server, make_server, provider, agent, file):
    provider.otherwise = ["word " * 50] * 40
    conversations = [server.create_conversation(agent) for _ in range(3)]
    outcomes, enough = [], threading.Event()

    def talk(conversation, chat):
        for n in range(300):
            outcomes.append(outcome(chat.turn(conversation)))
            server.set_credential(conversation["id"], str(n))
            if enough.is_set():
                break

    talkers = [threading.Thread(target=talk, args=[c, server.chat()])
               for c in conversations]
    for talker in talkers:
        talker.start()
    copies = [make_server() for _ in range(3)]
    try:
        for copy in copies:
            before = len(outcomes)
            until(lambda: len(outcomes) > before + 3, "more turns")
            summary(server.data, "backup", file)
            summary(copy.data, "restore", file)
    finally:
        enough.set()
        for talker in talkers:
            talker.join()
    assert set(outcomes) == {"completed"}

    for copy in copies:
        copy.start()
        for conversation in conversations:
            kept = copy.replay(conversation)
            assert sequences(kept) == list(range(1, len(kept) + 1))
            assert kept[:-1] == server.replay(conversation)[:len(kept[:-1])]
        assert outcome(copy.chat().turn(conversations[0])) == "completed"
        copy.stop()


def test_a_stalled_backup_holds_nothing_of_the_server(
        server, agent, conversation, chat):
    chat.turn(conversation, noise(400_000).hex())
    with running(server.data, "backup", "-", stdout=subprocess.PIPE) as backup:
        backup.stdout.read(1)
        server.set_credential("another", "value")
        assert outcome(chat.turn(conversation)) == "completed"
        server.restart()
        assert backup.poll() is None
        backup.communicate(timeout=PATIENCE)
        assert backup.returncode == 0


def crash(server):
    # Else journald might notice in time, and close the database.
    os.kill(server.processes("journald")[0]["pid"], signal.SIGSTOP)
    server.kill()


def test_a_killed_server_gives_its_last_commit_and_still_starts(
        server, make_server, conversation, chat, file):
    chat.turn(conversation)
    history = server.messages(conversation)
    crash(server)
    journal = server.data / "journal"
    (journal / "muster.db-shm").unlink()
    summary(server.data, "backup", file)
    assert {path.stat().st_uid for path in journal.iterdir()} == {
        journal.stat().st_uid}
    copy = make_server()
    summary(copy.data, "restore", file)
    assert copy.start().messages(conversation) == history
    assert server.start().messages(conversation) == history


@needs_root
def test_root_can_do_without_chroot(server, file):
    crash(server)
    shared = server.data / "journal/muster.db-shm"
    shared.unlink()
    result = subprocess.run(
        ["/usr/bin/setpriv", "--bounding-set=-sys_chroot",
         *command(server.data, "backup", file)],
        env={}, timeout=PATIENCE, capture_output=True, check=True)
    assert b"reading the database as root" in result.stderr
    assert shared.stat().st_uid == shared.parent.stat().st_uid


def test_a_stopped_server_is_left_untouched(data, file):
    before = contents(data)
    summary(data, "backup", file)
    assert contents(data) == before


def test_the_file_is_a_private_tar_file(data, work, file):
    (data / "muster.conf").write_text("[server]\n")
    (data / "journal/muster.db.v1").write_text("from before a migration")
    (data / "keys/credentials.enc.new").write_text("half written")
    made = summary(data, "backup", file, umask=0)
    assert list(file.parent.iterdir()) == [file]
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert subprocess.check_output(["tar", "tzf", file]).decode().split() == [
        "manifest.json", "muster.conf", "admin.token", "chat.token",
        "keys/", "keys/credentials.enc", "keys/secret.key", "identity/",
        "identity/relay-gateway-id", "identity/relay-gateway-key", "journal/",
        "journal/muster.db", "subagents/", "workspaces/", "workspaces/a/",
        "checksum"]
    with tarfile.open(file) as tar:
        manifest = json.load(tar.extractfile("manifest.json"))
    assert made.items() >= manifest.items()
    assert made.items() >= {
        "format": "muster-backup", "formatVersion": 1, "workspaces": True,
        "file": str(file), "files": 8, "skipped": [], "changed": []}.items()


def test_a_name_can_choose_zstd(data, file, target):
    file = file.with_suffix(".zst")
    made = summary(data, "backup", file)
    assert file.read_bytes().startswith(b"\x28\xb5\x2f\xfd")
    assert summary(target, "restore", file)["bytes"] == made["bytes"]


def test_workspaces_can_be_left_out(
        server, make_server, provider, conversation, file):
    bash(server, provider, conversation, "touch ~/kept left")
    made = summary(server.data, "backup", "--no-workspaces", file)
    assert made["workspaces"] is False
    copy = make_server()
    assert "without the workspaces" in muster(
        copy.data, "restore", file).stderr
    assert bash(copy.start(), provider, conversation,
                "touch new; ls; ls ~").split() == ["new", "kept"]


def test_a_pipe_carries_a_backup(data, work, target):
    (work / "file").write_bytes(noise(MIB))
    sent = muster(data, "--json", "backup", "-")
    received = summary(target, "restore", "-", input=sent.stdout)
    assert received["bytes"] == json.loads(sent.stderr)["bytes"]
    assert contents(target / "workspaces") == contents(data / "workspaces")


def test_a_redirected_backup_is_private_too(data, file):
    with file.open("wb") as out:
        assert "Backed up" in muster(data, "backup", "-", stdout=out).stderr
    assert stat.S_IMODE(file.stat().st_mode) == 0o600


@pytest.mark.parametrize("verb, stream", [
    ("backup", "stdout"), ("restore", "stdin")])
def test_a_terminal_is_refused(data, verb, stream):
    ours, theirs = os.openpty()
    with open(ours), open(theirs):
        assert "is a terminal" in complaint(
            data, verb, "-", **{stream: theirs})


def test_holes_take_no_room(data, work, file, target):
    size = 512 << 30
    layouts = {"all": [], "ends": [0, size - 4], "\udcff" * 200: [size // 2]}
    for name, offsets in layouts.items():
        with (work / name).open("wb") as sparse:
            sparse.truncate(size)
            for offset in offsets:
                os.pwrite(sparse.fileno(), b"data", offset)
    with (work / "vast").open("wb") as sparse:
        sparse.truncate(4 * size)
    made = summary(data, "backup", file)
    assert reasons(made["skipped"]) == {"vast": "it is larger than 1 TiB"}
    assert file.stat().st_size < MIB
    summary(target, "restore", file)
    for name, offsets in layouts.items():
        path = target / "workspaces/a" / name
        assert path.stat().st_size == size
        assert path.stat().st_blocks * 512 < MIB
        with path.open("rb") as sparse:
            for offset in offsets:
                assert os.pread(sparse.fileno(), 4, offset) == b"data"


def test_special_files_are_skipped_and_named(data, work, file):
    os.mkfifo(work / "fifo\x1b[2J")
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(work / "socket"))
    result = muster(data, "backup", file)
    assert result.returncode == 0
    assert result.stderr.splitlines() == [
        f"muster: skipped workspaces/a/{name}: it is a FIFO, a socket or a "
        "device" for name in (r"fifo\x1b[2J", "socket")]

    for n in range(150):
        os.mkfifo(work / f"\udcff{n}")
    made = summary(data, "backup", file)
    assert (made["skippedCount"], len(made["skipped"])) == (152, 100)


def test_a_deep_tree_is_kept_as_far_as_the_limit(data, work, file, target):
    folder = os.open(work, os.O_RDONLY)
    for _ in range(300):
        os.mkdir("d" * 100, dir_fd=folder)
        above, folder = folder, os.open("d" * 100, os.O_RDONLY, dir_fd=folder)
        os.close(above)
    os.close(folder)
    made = summary(data, "backup", file)
    assert reasons(made["skipped"]) == {"d" * 100: "it lies too deep"}
    summary(target, "restore", file)
    depths = subprocess.check_output(["find", target, "-printf", "%d\n"])
    assert max(map(int, depths.split())) == 256


def test_unreadable_files_are_skipped_unless_the_server_needs_them(
        data, work, file, public_build):
    (work / "file").touch(0)
    (work / "folder").mkdir(0)
    give_to_user(data.parent)
    made = summary(data, "backup", file, build=public_build, **AS_USER)
    assert reasons(made["skipped"]) == {
        "file": "Permission denied", "folder": "Permission denied"}
    (data / "keys/secret.key").chmod(0)
    assert "cannot copy keys/secret.key" in complaint(
        data, "backup", file, build=public_build, **AS_USER)


@pytest.mark.parametrize("size, reason", [
    (MIB, "it shrank while it was read"),
    (9 * MIB, "it changed while it was read")])
def test_files_change_under_a_backup(data, work, target, size, reason):
    (work / "1-first").write_bytes(noise(8 * MIB))
    for name in "2-gone", "3-fifo":
        (work / name).touch()
    (work / "4-link").mkdir()
    with running(data, "--json", "backup", "-",
                 stdout=subprocess.PIPE) as backup:
        # The pipe holds the backup inside the first file.
        start = b""
        while len(start) < MIB:
            start += backup.stdout.read(MIB)
        os.truncate(work / "1-first", size)
        (work / "2-gone").unlink()
        (work / "3-fifo").unlink()
        os.mkfifo(work / "3-fifo")
        (work / "4-link").rmdir()
        (work / "4-link").symlink_to(data / "keys")
        rest, report = backup.communicate(timeout=PATIENCE)
    made = json.loads(report)
    assert reasons(made["changed"]) == {"1-first": reason}
    assert list(reasons(made["skipped"])) == ["2-gone", "3-fifo"]
    summary(target, "restore", "-", input=start + rest)
    kept = (target / "workspaces/a/1-first").read_bytes()
    assert (len(kept), kept[:MIB]) == (8 * MIB, noise(8 * MIB)[:MIB])
    assert (target / "workspaces/a/4-link").is_symlink()


def test_settings_behind_a_link_are_kept(data, place, file, target):
    (place / "etc.conf").write_text("[server]\n")
    (data / "muster.conf").symlink_to(place / "etc.conf")
    summary(data, "backup", file)
    (place / "etc.conf").unlink()
    summary(target, "restore", file)
    assert (target / "muster.conf").read_text() == "[server]\n"


def test_only_a_backup_or_an_empty_file_is_replaced(data, file):
    file.touch()
    first = summary(data, "backup", file)
    assert summary(data, "backup", file)["createdAt"] > first["createdAt"]

    link, precious = file.with_name("link"), file.with_name("precious")
    link.symlink_to(file)
    precious.write_text("mine")
    before = contents(file.parent)
    assert "is not a Muster backup" in complaint(data, "backup", precious)
    for path in link, file.parent:
        assert "is not a regular file" in complaint(data, "backup", path)
    assert "directory that exists" in complaint(
        data, "backup", file.parent / "no/such")
    assert contents(file.parent) == before


@pytest.mark.parametrize("path", [
    "workspaces/a/b.tgz", "journal/muster.db-wal", "muster.conf"])
def test_a_backup_cannot_go_into_what_it_holds(data, work, path):
    assert "lies in what is being" in complaint(data, "backup", data / path)
    assert not (data / path).exists()


def test_a_directory_without_a_database_is_refused(place, file):
    for folder in place, place / "absent":
        assert "holds no Muster database" in complaint(folder, "backup", file)
    assert not list(file.parent.iterdir())


def test_a_corrupt_database_does_not_replace_a_good_backup(data, file):
    summary(data, "backup", file)
    before = contents(file.parent)
    with (data / "journal/muster.db").open("r+b") as database:
        database.seek(-8192, os.SEEK_END)
        database.write(noise(8192))
    assert "the database" in complaint(data, "backup", file)
    assert contents(file.parent) == before


def room_for(size):
    return {"preexec_fn": lambda: resource.setrlimit(
        resource.RLIMIT_FSIZE, (size, size))}


def test_lack_of_room_leaves_nothing_behind(data, work, file, target):
    (work / "large").write_bytes(noise(2 * MIB))
    summary(data, "backup", file)
    before = contents(file.parent)
    for size in 8192, MIB, file.stat().st_size - 200:
        assert "room" in complaint(data, "backup", file, **room_for(size))
        assert contents(file.parent) == before
    assert "room" in complaint(target, "restore", file, **room_for(MIB))
    assert not target.parent.exists()


def test_a_reader_that_leaves_fails_the_backup(data, work):
    (work / "large").write_bytes(noise(2 * MIB))
    with running(data, "backup", "-", stdout=subprocess.PIPE) as backup:
        backup.stdout.close()
        assert backup.wait(PATIENCE) == 1
        assert b"Broken pipe" in backup.stderr.read()


def test_a_signal_ends_a_backup_and_removes_its_draft(data, file):
    database = sqlite3.connect(data / "journal/muster.db")
    # This lock keeps the backup waiting.
    database.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
    with contextlib.closing(database), running(data, "backup", file) as backup:
        until(lambda: list(file.parent.iterdir()), "a draft")
        backup.terminate()
        assert backup.wait(PATIENCE) == 1
        assert backup.stderr.read() == b"muster: stopped by a signal\n"
    assert not list(file.parent.iterdir())


@needs_root
def test_another_user_is_told_whom_to_be(stopped, file, public_build):
    assert "as the user who runs the server" in complaint(
        stopped, "backup", file, build=public_build, **AS_USER)


def test_the_command_does_not_load_the_archivers_libraries():
    libraries = subprocess.check_output(["ldd", BUILD / "bin/muster"])
    assert b"libarchive" not in libraries and b"libsqlite" not in libraries

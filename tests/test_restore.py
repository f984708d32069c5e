"""muster restore: what comes back, for whom, and what it refuses."""
import contextlib
import gzip
import io
import json
import os
import random
import shutil
import signal
import sqlite3
import stat
import subprocess
import tarfile

import pytest

from support.backup import (
    AS_USER, MIB, bash, complaint, contents, muster, needs_root, noise,
    running, summary)
from support.user import USER, UserServer, give_to_user
from support.wait import PATIENCE, until

pytest_plugins = ["support.backup"]


def names_in(file):
    with tarfile.open(file) as tar:
        return tar.getnames()


@pytest.fixture
def user_server(public_build):
    with contextlib.closing(UserServer(build=public_build)) as server:
        server.data.mkdir(0o700)
        give_to_user(server.data)
        yield server


def test_restore_knows_the_current_schema(data, file, target):
    with contextlib.closing(sqlite3.connect(data / "journal/muster.db")) as db:
        [[version]] = db.execute("PRAGMA user_version")
        assert summary(data, "backup", file)["schemaVersion"] == version
        assert muster(target, "restore", file).returncode == 0, (
            "raise SCHEMA_VERSION in archive/manifest.c")
        db.execute(f"PRAGMA user_version = {version + 1}")
    summary(data, "backup", file)
    assert "newer Muster" in complaint(target / "other", "restore", file)


def test_odd_names_modes_and_links_come_back(data, work, file, target):
    names = [b"\xff\xfe", "\u00e9".encode(), "e\u0301".encode(), b"a\nb\\",
             b"-rf", b"...", b"._mac", b"n" * 255, b"\xe9" * 255, b"checksum"]
    for name in map(os.fsdecode, names):
        (work / name).mkdir()
        (work / name / name).write_text(ascii(name))
        (work / name / "link").symlink_to(f"../{name}/{name}")
        os.link(work / name / name, work / name / "twin")
    (work / "empty").touch(0o755)
    (work / "-rf").chmod(0o555)
    (work / "out").symlink_to(data / "keys")
    (work / "loop").symlink_to("loop")
    os.utime(work / "empty", (0, 1234567890))

    assert summary(data, "backup", file)["skipped"] == []
    summary(target, "restore", file)
    assert contents(target / "workspaces") == contents(data / "workspaces")
    assert (target / "workspaces/a/.../twin").stat().st_nlink == 2
    assert not [n for n in names_in(file) if n.startswith("workspaces/a/out/")]


def grow_tree(root, dice, count):
    """Names of the lengths and bytes at which tar's headers change form."""
    def name():
        letters = dice.choice([b"ab", b"a. =\n\\", b"a\xc3\xa9\xcc\x81\xff"])
        size = dice.choice([dice.randint(3, 12), dice.randint(70, 160), 255])
        return os.fsdecode(bytes(dice.choices(letters, k=size)))

    folders, files = [root], []
    for _ in range(count):
        path, kind = dice.choice(folders) / name(), dice.randrange(5)
        if os.path.lexists(path):
            continue
        if kind == 0 and len(bytes(path)) < 1000:
            path.mkdir()
            folders.append(path)
        elif kind == 1:
            os.symlink(name() + dice.choice(["", "/", "//."]), path)
        elif kind == 2 and files:
            os.link(dice.choice(files), path)
        else:
            with path.open("wb") as out:
                for _ in range(dice.randrange(4)):
                    out.seek(dice.choice([0, 9000]), os.SEEK_CUR)
                    out.write(dice.randbytes(dice.choice([1, 512, 4096])))
                out.truncate(out.tell() + dice.choice([0, 9000]))
            files.append(path)


def test_a_random_tree_comes_back(data, work, file, target):
    grow_tree(work, random.Random(1), 1500)
    assert summary(data, "backup", file)["skipped"] == []
    summary(target, "restore", file)
    assert contents(target / "workspaces") == contents(data / "workspaces")


def test_what_cannot_be_restored_as_it_is_is_tamed(data, work, file, target):
    for name in "set-id", "ancient", "distant":
        (work / name).touch()
    (work / "set-id").chmod(0o6755)
    os.utime(work / "ancient", (0, -10**9))
    os.utime(work / "distant", (0, 2**40))
    (data / "workspaces/b").mkdir()
    os.link(work / "set-id", data / "workspaces/b/shared")
    summary(data, "backup", file)
    summary(target, "restore", file)
    restored = (target / "workspaces/a/set-id").stat()
    assert (stat.S_IMODE(restored.st_mode), restored.st_nlink) == (0o755, 1)
    assert (target / "workspaces/a/ancient").stat().st_mtime == 0


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_restore_that_is_cut_off_can_be_run_again(
        data, work, file, target, number):
    (work / "large").write_bytes(noise(4 * MIB))
    summary(data, "backup", file)
    with running(target, "restore", "-", stdin=subprocess.PIPE) as restore:
        restore.stdin.write(file.read_bytes()[:2 * MIB])
        until((target / "restoring/workspaces/a/large").exists, "unpacking")
        assert "another restore" in complaint(target, "restore", file)
        restore.send_signal(number)
        assert restore.wait(PATIENCE) != 0
    assert target.exists() == (number == signal.SIGKILL)
    assert not (target / "journal").exists()
    summary(target, "restore", file)
    assert contents(target / "workspaces") == contents(data / "workspaces")
    assert not (target / "restoring").exists()


def test_restore_refuses_a_directory_in_use(server, data, file):
    summary(data, "backup", file)
    assert "is running on" in complaint(server.data, "restore", file)
    assert server.cli("status").returncode == 0
    for folder in data, file.parent:
        before = contents(folder)
        assert "is not empty" in complaint(folder, "restore", file)
        assert contents(folder) == before


def test_restore_takes_the_root_of_a_new_file_system(data, file, target):
    (target / "lost+found").mkdir(parents=True)
    summary(data, "backup", file)
    result = muster(target, "restore", file)
    assert f"musterd --data-dir {target}".encode() in result.stdout
    assert (target / "journal/muster.db").exists()


def test_a_damaged_backup_restores_nothing(data, work, file, target):
    (work / "large").write_bytes(noise(MIB))
    (work / "closed").mkdir()
    (work / "closed/file").touch()
    (work / "closed").chmod(0o500)
    summary(data, "backup", file)
    whole = file.read_bytes()
    plain = gzip.decompress(whole)
    with tarfile.open(file) as tar:
        last = tar.getmember("checksum").offset
    middle = len(whole) // 2
    target.mkdir(parents=True)
    for damaged in (
            whole[:100], whole[:middle], whole[:-100],
            whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1:],
            plain[:last], plain[:last] + bytes(1024),
            plain[:last + 1024] + plain,
            plain.replace(b'"workspaces":true', b'"workspaces":null'),
            plain.replace(b"SQLite format 3", b"SQLite format 4")):
        assert "damaged" in complaint(target, "restore", "-", input=damaged)
        assert not list(target.iterdir())
    assert summary(target, "restore", "-", input=plain)["files"] > 0


MANIFEST = {"format": "muster-backup", "formatVersion": 1, "schemaVersion": 1,
            "musterVersion": "9.9", "createdAt": "2026-01-01T00:00:00.000Z",
            "workspaces": True}


def member(name, kind=tarfile.REGTYPE, link="", mode=0o700):
    info = tarfile.TarInfo(name)
    info.type, info.linkname, info.mode = kind, link, mode
    return info


def forged(*members, manifest=MANIFEST, first="manifest.json"):
    result, text = io.BytesIO(), json.dumps(manifest).encode()
    with tarfile.open(fileobj=result, mode="w:gz") as tar:
        head = member(first)
        head.size = len(text)
        tar.addfile(head, io.BytesIO(text))
        for info in members:
            tar.addfile(info)
    return result.getvalue()


@pytest.mark.parametrize("content, said", [
    (b"", "not a Muster backup"),
    (b"some text\n" * 100, "not a Muster backup"),
    (forged(first="README"), "not a Muster backup"),
    (forged(manifest={"name": "a web app"}), "not a Muster backup"),
    (forged(manifest=MANIFEST | {"formatVersion": 2}), "newer Muster (9.9)"),
    (forged(manifest=MANIFEST | {"more": "x" * MIB}), "too long"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_foreign_file_restores_nothing(file, target, content, said):
    file.write_bytes(content)
    assert said in complaint(target, "restore", file)
    assert not target.parent.exists()


def test_a_file_that_cannot_be_read_is_named(file, target):
    assert "No such file" in complaint(target, "restore", file)
    assert "Is a directory" in complaint(target, "restore", file.parent)


def test_a_forged_backup_writes_nothing(file, target):
    outside = file.parent
    (outside / "victim").write_text("mine")
    before = contents(outside)
    folders = [member(name, tarfile.DIRTYPE) for name in ("homes", "homes/a")]
    link = member("homes/a/l", tarfile.SYMTYPE, str(outside))
    for said, *members in [
        ("absolute", member(f"{outside}/new")),
        ("absolute", member("homes/a/../../../../../out/new")),
        ("behind a link", link, member("homes/a/l/new")),
        ("twice", member("homes/a/v", tarfile.SYMTYPE, f"{outside}/victim"),
         member("homes/a/v")),
        ("twice", link, member("homes/a/l", tarfile.DIRTYPE)),
        ("link outside", member("keys", tarfile.SYMTYPE, str(outside))),
        ("link outside", member("homes/b", tarfile.SYMTYPE, str(outside))),
        ("hard link out", member("admin.token"),
         member("homes/a/h", tarfile.LNKTYPE, "admin.token")),
        ("hard link out",
         member("homes/a/h", tarfile.LNKTYPE, f"{outside}/victim")),
        ("no earlier file", link,
         member("homes/a/h", tarfile.LNKTYPE, "homes/a/l/victim")),
        ("a device", member("homes/a/d", tarfile.CHRTYPE)),
        ("a FIFO", member("homes/a/f", tarfile.FIFOTYPE)),
        ("set-user-ID", member("homes/a/s", mode=0o4755)),
        ("set-group-ID", member("homes/a/s", mode=0o2755)),
        ("no place", member("lock")),
        ("no place", member("journal", tarfile.DIRTYPE),
         member("journal/closed")),
    ]:
        content = forged(*folders, *members)
        assert said in complaint(target, "restore", "-", input=content)
        assert not target.parent.exists()
        assert contents(outside) == before
        assert (outside / "victim").stat().st_nlink == 1


@pytest.mark.parametrize("by_root", [
    False, pytest.param(True, marks=needs_root)])
def test_a_server_moves_to_an_ordinary_user_and_back(
        server, user_server, make_server, provider, conversation, file,
        public_build, by_root):
    options = {"build": public_build} | ({} if by_root else AS_USER)
    append = "echo {} | tee -a w >> ~/h; cat w ~/h".format
    bash(server, provider, conversation, append(1))
    summary(server.data, "backup", file)
    give_to_user(file.parent)
    summary(user_server.data, "restore", file, **options)
    assert {path.lstat().st_uid for path in user_server.data.rglob("*")} == {
        USER.pw_uid}
    bash(user_server.start(), provider, conversation, append(2))

    summary(user_server.data, "backup", file, **options)
    copy = make_server()
    summary(copy.data, "restore", file)
    assert bash(copy.start(), provider, conversation,
                append(3)).split() == list("123123")


@needs_root
def test_root_restores_for_the_sandbox_user_of_the_settings(
        make_server, provider, file):
    settings = {"sandbox.mode": "off", "sandbox.user": USER.pw_name}
    server, copy = make_server(settings).start(), make_server(settings)
    shutil.copy(server.config, server.data / "muster.conf")
    conversation = server.create_conversation(
        server.create_agent(server.add_provider(provider)))
    line = "echo x | tee -a w >> ~/h; cat w ~/h"
    bash(server, provider, conversation, line)
    summary(server.data, "backup", file)
    summary(copy.data, "restore", file)
    assert (copy.data / "admin.token").stat().st_uid == 0
    copy.start()
    assert bash(copy, provider, conversation, line).split() == ["x"] * 4


@needs_root
def test_a_missing_sandbox_user_is_pointed_out(data, file, target):
    (data / "muster.conf").write_text("[sandbox]\nuser = not-here\n")
    summary(data, "backup", file)
    result = muster(target, "restore", file)
    assert result.returncode == 0
    assert 'no user "not-here"' in result.stderr

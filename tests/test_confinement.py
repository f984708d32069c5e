"""The table of processes in muster-security(7), and what binds them all."""
import errno
import os
import pathlib
import re
import shlex
import subprocess

import pytest

from support import manual, processes
from support.chat import outcome
from support.script import ToolCall
from support.user import IS_ROOT, USER, UserServer, give_to_user
from support.wait import until

pytestmark = pytest.mark.shared

# Each has arguments that the kernel rejects, with another error than ours.
KERNEL_PROBES = """
import ctypes, os, socket, termios
libc = ctypes.CDLL(None, use_errno=True)
seccomp = ctypes.CDLL("libseccomp.so.2")
def call(name, *arguments):
    number = seccomp.seccomp_syscall_resolve_name(name.encode())
    libc.syscall(number, *map(ctypes.c_long, arguments))
    print(ctypes.get_errno())
for name in "io_uring_setup", "perf_event_open", "keyctl", "add_key":
    call(name, -1, 0, 0, 0, -1)
call("bpf", -1, 0, 1 << 20)
call("userfaultfd", -1)
call("ioctl", -1, termios.TIOCSTI, 0)
call("ioctl", -1, termios.TIOCLINUX, 0)
call("socket", socket.AF_VSOCK, -1, 0)
"""


@pytest.fixture(scope="module")
def table():
    rows = re.findall(r"^\.It (\w+) Ta (.*)$", manual.section(
        "muster-security.7", "PROCESSES"), re.MULTILINE)
    return {role: [set(cell.split(", ")) - {"-"} for cell in row.split(" Ta ")]
            for role, row in rows}


@pytest.fixture
def pids(server, tools, table):
    """Of a process in each role."""
    tools.bash("exec 3<>/dev/tcp/127.0.0.1/${https_proxy##*:}; "
               "printf 'nonsense\\r\\n\\r\\n' >&3; cat <&3")
    found = {process["role"]: process["pid"] for process in server.processes()
             if process["role"] != "supervisor"}
    assert found.keys() == table.keys()
    return found


def mounted(server, pid):
    """The data directory's folders there, and whether each is writable."""
    inside = f"/{server.home.name}/data/"
    lines = pathlib.Path(f"/proc/{pid}/mountinfo").read_text().splitlines()
    return {fields[3].partition(inside)[2]: fields[5].startswith("rw")
            for fields in map(str.split, lines) if inside in fields[3] + "/"}


def test_each_process_reaches_what_the_manual_says(server, pids, table):
    for role, (writes, links, network, _) in table.items():
        folders = mounted(server, pids[role])
        assert {path.split("/")[0] for path, writable in folders.items()
                if writable} == writes, role
        assert {path for path, writable in folders.items() if not writable} \
            == {f"run/{link}" for link in links} | (
                {"logs", "engines"} if role == "mgmtd" else set()), role
        shared = os.path.samefile(
            f"/proc/{pids[role]}/ns/net", "/proc/self/ns/net")
        assert network == {"yes" if shared else "no"}, role


@pytest.mark.skipif(not IS_ROOT, reason="only root can read their memory")
def test_each_secret_is_only_where_the_manual_says(
        server, provider, pids, table):
    secrets = {"admin": server.admin_token, "chat": server.chat_token,
               "providers": provider.key, "link key": "\0link_key="}
    # The one that has just passed the key on may still have the bytes.
    pids["mgmtd"] = server.kill_child("mgmtd")["pid"]
    for role, (*_, expected) in table.items():
        held = processes.held_by(pids[role], secrets.values())
        assert {name for name in secrets if secrets[name] in held} \
            == expected, role


def test_a_tool_is_refused_the_kernels_risky_parts(tools):
    outside = subprocess.run(["python3", "-c", KERNEL_PROBES], check=True,
                             capture_output=True, text=True).stdout.split()
    inside = tools.bash(f"python3 -c {shlex.quote(KERNEL_PROBES)}").split()
    assert list(map(int, inside)) == [errno.EPERM] * 8 + [errno.EAFNOSUPPORT]
    # A host may refuse the first six by itself.
    assert all(a != b for a, b in zip(inside[6:], outside[6:], strict=True))
    assert "unshare failed" in tools.error("bash", command="unshare -U true")


def test_no_process_can_be_dumped(provider):
    """The kernel gives root the /proc files of a process that cannot."""
    server = UserServer()
    try:
        give_to_user(server.home)
        agent = server.start().create_agent(server.add_provider(provider))
        provider.reply(ToolCall("bash", {"command": "sleep 60 &"}))
        assert outcome(server.chat().turn(
            server.create_conversation(agent))) == "completed"
        dumpable = {
            process.name for process in processes.tree(server.process.pid)
            if process.pid in [p["pid"] for p in server.processes()]
            or process.name in ("musterd", "sleep")
            if os.stat(f"/proc/{process.pid}/mem").st_uid == USER.pw_uid}
        assert dumpable == {"sleep"}

        with subprocess.Popen(
                server.cli_command("credential", "set", "key"), env={},
                user=USER.pw_uid, stdin=subprocess.PIPE) as cli:
            until(lambda: os.stat(f"/proc/{cli.pid}/mem").st_uid == 0,
                  "muster(1) to shut its memory")
            assert cli.poll() is None
    finally:
        server.close()

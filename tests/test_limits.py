"""What one conversation takes is not taken from another, without a cgroup.

tests/install/test_limits.py has the same with one.
"""
import signal

import pytest

from support.tools import Tools
from support.wait import until

pytestmark = pytest.mark.shared

SETTINGS = {"limits.conversation_processes": 40,
            "limits.conversation_memory": "256M",
            "sandbox.tmp_megabytes": 8}

# It would stop at 512 processes by itself.
BOMB = """python3 -c '
import os, time
for _ in range(9):
    try:
        os.fork()
    except OSError:
        open("refused", "w")
time.sleep(60)' >/dev/null 2>&1 & until [ -e refused ]; do :; done"""


def allocate(megabytes):
    return f"python3 -c 'print(len(bytearray({megabytes} << 20)) >> 20)'"


@pytest.fixture
def neighbour(server, provider, agent):
    """Another conversation of the same agent."""
    return Tools(server, provider, agent, server.create_conversation(agent),
                 server.chat())


def test_a_fork_bomb_stops_at_the_limit_and_can_be_ended(tools, neighbour):
    tools.bash(BOMB)
    assert 30 < len(tools.running("python3")) <= 40
    assert neighbour.bash(
        "for i in {1..20}; do sleep 0.1 & done; wait; echo done") == "done\n"
    tools.call("bash", command="kill -9 -1")
    until(lambda: not tools.running("python3"), "the bomb's end")
    assert tools.bash("echo a | cat") == "a\n"


def test_a_memory_hog_is_refused(tools, neighbour):
    assert "MemoryError" in tools.error("bash", command=allocate(300))
    assert neighbour.bash(allocate(100)) == "100\n"


@pytest.mark.parametrize("folder", ["/tmp", "/dev/shm"])
def test_a_full_tmp_is_its_conversations_alone(tools, neighbour, folder):
    assert "No space left" in tools.error(
        "bash", command=f"head -c 16M /dev/zero >{folder}/all")
    assert neighbour.bash(
        f"head -c 4M /dev/zero >{folder}/some; stat -c %s {folder}/some"
    ) == f"{4 << 20}\n"
    tools.ok("write", path="note", content="still works")
    assert tools.bash(f"rm {folder}/all; cat note") == "still works"


@pytest.mark.parametrize("command", [
    "ulimit -u 41", "ulimit -d unlimited", "renice -n 0 $$"])
def test_a_command_cannot_lift_its_limits(tools, command):
    assert tools.call("bash", command=command).get("isError")


def test_a_background_job_has_the_limits_too(tools):
    tools.ok("bash", background=True, command=(
        "echo $(ulimit -u) $(ulimit -d) $(cat /proc/self/oom_score_adj) >a;"
        "mv a seen"))
    until((tools.workspace / "seen").exists, "the job")
    assert tools.get("seen") == b"40 262144 1000\n"


@pytest.mark.own_server
def test_new_limits_apply_to_the_next_command(server, tools):
    def limit():
        return tools.bash("ulimit -d").strip()

    with open("/proc/meminfo") as meminfo:
        kilobytes = int(meminfo.readline().split()[1])
    assert abs(int(limit()) - kilobytes / 2) < 64
    for spelling, seen in ("2 GiB", "2097152"), ("None", "unlimited"):
        server.settings["limits.conversation_memory"] = spelling
        server.write_config()
        server.process.send_signal(signal.SIGHUP)
        until(lambda: limit() == seen, f"a limit of {spelling}")


@pytest.mark.parametrize("value", ["512", "1M", "0%", "101%", "4T", "-1G"])
def test_an_amount_that_is_unclear_or_useless_is_refused(make_server, value):
    server = make_server({"limits.agent_memory": value})
    line = len(server.config.read_text().splitlines())
    result = server.run()
    assert result.returncode == 1
    assert (f":{line}: limits.agent_memory must be a size from 16M"
            in result.stderr)

"""The kinds of fault, the seeded plan of them, and its execution.

A fault returns whether it met live work. One that did not is tried again
later, and only then counts.
"""
import collections
import concurrent.futures
import contextlib
import functools
import random
import signal
import threading
import time

from support import processes, variant

from . import victims
from .chats import Chats
from .clients import open_chat
from .witness import Strike

DAEMONS = "journald", "mgmtd", "channeld", "egressd"

# A stopped daemon halts everything until the watchdog acts, so it is rarer.
MOSTLY_WORKERS = DAEMONS + ("agentd", "toolbox") * 5

AT_ONCE = 8


class Faults:
    """builds are the two versions that upgrades alternate between."""

    def __init__(self, server, clients, chats, census, witness, seed, builds):
        self.server = server
        self.clients = clients
        self.chats = chats
        self.census = census
        self.witness = witness
        self.dice = random.Random(f"targets {seed}")
        self.builds = collections.deque(builds)
        self._installed = False
        self._stopped = set()  # instances that are left to the watchdog
        self._operation = threading.Lock()
        self._birth = threading.Lock()

    def _pick(self, candidates):
        return self.dice.choice(candidates) if candidates else None

    def _busy_client(self):
        return self._pick([client for client in self.clients if client.live])

    def _is_busy(self, row):
        if row["role"] == "toolbox":
            return victims.children(row["pid"])
        if row["role"] == "agentd":
            return row["turns"]
        return self._busy_client()

    def _is_spared(self, row):
        return row["instance"] in self._stopped or (
            row["role"] == "agentd"
            and row["agentId"] == self.witness.sheltered)

    def _busy_row(self, role, gently=False):
        return self._pick([
            row for row in self.census.rows if row["role"] == role
            and (gently or not self._is_spared(row)) and self._is_busy(row)])

    def _strike(self, row, number, seize=victims.Census.seize):
        victim = row and seize(self.census, row["pid"])
        if not victim:
            return None
        self.witness.strikes.append(Strike(row["pid"], row))
        return victim if victim.send(number) else None

    def kill(self, role):
        return bool(self._strike(self._busy_row(role), signal.SIGKILL))

    def kill_bwrap(self):
        row = self._busy_row(self._pick(MOSTLY_WORKERS))
        return bool(
            self._strike(row, signal.SIGKILL, victims.Census.seize_bwrap))

    def stop(self):
        row = self._busy_row(self._pick(MOSTLY_WORKERS))
        if row:
            self._stopped.add(row["instance"])
        return bool(self._strike(row, signal.SIGSTOP))

    def pause(self):
        row = self._busy_row(self._pick(DAEMONS + ("agentd", "toolbox")))
        if victim := self._strike(row, signal.SIGSTOP):
            time.sleep(self.dice.uniform(0.01, 0.2))
            victim.send(signal.SIGCONT)
        return bool(victim)

    def kill_unborn(self):
        # One at a time, or one would let the other's victim go on.
        with self._birth:
            for _ in range(20):
                pid = self._pick(self.census.unborn())
                if victim := pid and self.census.seize(pid):
                    return self._kill_either_half(victim)
                time.sleep(0.005)
        return False

    def _kill_either_half(self, inner):
        """No instance is known, so the sandbox must not get to do any work."""
        self.witness.strikes.append(Strike(inner.pid, {}))
        inner.send(signal.SIGSTOP)
        process = processes.find(inner.pid)
        half = self._pick([inner, self.census.seize_bwrap(inner.pid)])
        killed = bool(process and process.name == "bwrap" and half
                      and half.send(signal.SIGKILL))
        if killed:
            # The outer half's exit can take longer than a tool's start.
            half.await_end()
        inner.send(signal.SIGCONT)
        return killed

    def reload(self):
        if not self._busy_client():
            return False
        self.server.process.send_signal(signal.SIGHUP)
        return True

    def drop(self):
        client = self._busy_client()
        return bool(client) and client.drop()

    def cancel(self):
        client = self._busy_client()
        if not (turn := client and client.live):
            return False
        self.witness.cancels.add(turn)
        with self.witness.connection("a cancel"):
            chat = open_chat(self.server)
            with contextlib.closing(chat.socket.sock):
                chat.cancel(turn)
                frames = chat.pending()
                self.witness.frames.extend(frames)
                return bool(frames) or self._was_cancelled(turn)
        return False

    def _was_cancelled(self, turn):
        return any(frame["id"] == turn and frame.get("outcome") == "cancelled"
                   for frame in self.witness.frames[-500:])

    def _post(self, path, *body):
        """The reply's JSON, or None if a fault cut or defeated it."""
        with self.witness.connection(path):
            reply = self.server.admin.post(f"/api/v1/{path}", *body)
            if reply.status == 200:
                return reply.json
            # The first follows a request whose own reply was cut.
            if not any(excuse in reply.body for excuse in (
                    b"is under way", b"killed by signal 9")):
                self.witness.broken("refusals", str(reply))
        return None

    def restart_agent(self, now):
        row = self._busy_row("agentd", gently=not now)
        reply = row and self._post(
            f"agents/{row['agentId']}/restart", {"now": now})
        return bool(reply and reply["instances"])

    def _alone(self, operation):
        """The server takes one restart or upgrade at a time."""
        if not self._busy_client() or not self._operation.acquire(False):
            return False
        try:
            return bool(operation())
        finally:
            self._operation.release()

    def restart_daemon(self):
        return self._alone(
            lambda: self._post(f"daemons/{self._pick(DAEMONS)}/restart"))

    def upgrade(self):
        return self._alone(self._upgrade)

    def _upgrade(self):
        version, build = self.builds[0]
        if not self._installed:
            variant.install(build, self.server.build)
            self._installed = True
        if reply := self._post("upgrade"):
            if reply["version"] != version:
                self.witness.broken("upgrades", f"not {version}: {reply}")
            self.builds.rotate()
            self._installed = False
        return reply


Kind = collections.namedtuple("Kind", "share inject spares_daemons")


def _kind(share, method, *arguments, spares_daemons=True):
    return Kind(share, lambda faults: method(faults, *arguments),
                spares_daemons)


_daemon_kind = functools.partial(_kind, spares_daemons=False)


def _platform_kind(method):
    return _kind(5, lambda faults: method(faults.chats))


# The shares add up to 120.
KINDS = {
    "kill agentd": _kind(12, Faults.kill, "agentd"),
    "kill toolbox": _kind(12, Faults.kill, "toolbox"),
    "kill egressd": _daemon_kind(4, Faults.kill, "egressd"),
    "kill journald": _daemon_kind(4, Faults.kill, "journald"),
    "kill mgmtd": _daemon_kind(3, Faults.kill, "mgmtd"),
    "kill channeld": _daemon_kind(3, Faults.kill, "channeld"),
    "kill bwrap": _daemon_kind(2, Faults.kill_bwrap),
    "kill a starting sandbox": _daemon_kind(3, Faults.kill_unborn),
    "stop": _daemon_kind(3, Faults.stop),
    "stop and continue": _kind(8, Faults.pause),
    "agent restart": _kind(9, Faults.restart_agent, False),
    "agent restart --now": _kind(8, Faults.restart_agent, True),
    "daemon restart": _daemon_kind(4, Faults.restart_daemon),
    "SIGHUP": _kind(4, Faults.reload),
    "socket drop": _kind(13, Faults.drop),
    "cancel": _kind(8, Faults.cancel),
    "platform 429": _platform_kind(Chats.throttle),
    "platform 5xx": _platform_kind(Chats.break_down),
    "platform cut": _platform_kind(Chats.cut),
    "redelivery": _platform_kind(Chats.redeliver),
    "upgrade": _daemon_kind(0, Faults.upgrade),
}


def plan(seed, count, upgrades, kinds=KINDS):
    """The names of count faults and of the upgrades, in their order."""
    dice = random.Random(f"plan {seed}")
    deck = [name for name in kinds for _ in range(KINDS[name].share)]
    names = []
    while len(names) < count:
        names += dice.sample(deck, len(deck))
    del names[count:]
    # A daemon's leaks die with it, so the last faults let the daemons live.
    calm = count - min(count // 5, 300)
    names[calm:] = sorted(
        names[calm:], key=lambda name: KINDS[name].spares_daemons)
    for _ in range(upgrades):
        names.insert(dice.randint(0, calm), "upgrade")
    return names


def inject(faults, names, rate, patience):
    """Land these faults, and return how many of each kind did."""
    waiting, flying = collections.deque(names), {}
    landed = collections.Counter()
    dice = random.Random(faults.dice.random())
    last_landing = time.monotonic()
    with concurrent.futures.ThreadPoolExecutor(AT_ONCE) as pool:
        while (waiting or flying) and not faults.witness.violations:
            if waiting and len(flying) < AT_ONCE:
                name = waiting.popleft()
                flying[pool.submit(KINDS[name].inject, faults)] = name
            time.sleep(min(dice.expovariate(rate), 4 / rate))
            for future in [future for future in flying if future.done()]:
                name = flying.pop(future)
                if future.result():
                    landed[name] += 1
                    last_landing = time.monotonic()
                else:
                    waiting.insert(AT_ONCE, name)
            if time.monotonic() - last_landing > patience:
                faults.witness.broken(
                    "progress", "no live work is left for a fault to hit")
    return landed

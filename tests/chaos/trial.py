"""One run: a server, its clients and the faults, and then the verdict."""
import collections
import contextlib
import dataclasses
import io
import pathlib
import shutil
import time

from support import variant
from support.chat import events
from support.provider import APIS
from support.server import BUILD, Server
from support.wait import PATIENCE, until

from . import chat_checks, checker, faults, leaks, model
from .chats import Chats
from .clients import Client, Lead
from .journal import Journal
from .victims import Census
from .witness import Witness

VERSIONS = "chaos-a", "chaos-b"


@dataclasses.dataclass
class Trial:
    """plan names the faults. A failure's files are copied to keep, if set."""
    seed: int
    plan: list
    rate: float
    build: pathlib.Path = BUILD
    agents: int = 6
    clients: int = 18
    leads: int = 2
    people: int = 3  # on each chat platform
    patience: float = PATIENCE
    # Longer than any outage, or a result would expire before it is fetched.
    toolbox_idle_seconds: int = 10
    keep: pathlib.Path | None = None


@dataclasses.dataclass
class Verdict:
    violations: list
    landed: collections.Counter
    seconds: float
    figures: dict


def run(trial):
    builds = [(name, variant.build(variant.version(name)))
              for name in VERSIONS if "upgrade" in trial.plan]
    server = Server({
        "server.hang_seconds": 5,
        "webhook.port": 0,
        "agents.idle_seconds": 1,
        "sandbox.idle_seconds": trial.toolbox_idle_seconds,
    }, build=variant.copy(trial.build))
    with contextlib.ExitStack() as stack:
        provider = model.Provider()
        stack.callback(provider.close)
        stack.callback(_close, server)
        started = _Run(trial, server.start(), provider)
        with started.chats:
            verdict = started.perform(builds)
        if verdict.violations and trial.keep:
            _keep(server, trial.keep)
    return verdict


def _close(server):
    # The verdict quotes what matters of the log.
    with contextlib.redirect_stdout(io.StringIO()):
        server.close()


def _keep(server, folder):
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(server.data / "journal", folder)
    (folder / "log").write_text(server.log)


class _Run:
    def __init__(self, trial, server, provider):
        self.trial = trial
        self.server = server
        self.provider = provider
        self.witness = Witness()
        models = [server.add_provider(provider, api) for api in APIS]
        self.agents = [server.create_agent(models[number % len(models)])
                       for number in range(trial.agents)]
        self.witness.sheltered = self.agents[0]["id"]
        self.chats = Chats(server, self.agents[1], trial.seed, trial.people)

    def perform(self, builds):
        baseline = self._descriptors_after_a_turn()
        clients = [
            Client(f"s{self.trial.seed}c{number}", self.server,
                   self.agents[number % len(self.agents)], self.witness)
            for number in range(self.trial.clients)]
        clients += [Lead(f"s{self.trial.seed}l{number}", self.server,
                         self.agents[-1], self.witness)
                    for number in range(self.trial.leads)]
        census = Census(self.server, self.witness)
        for thread in census, *clients, *self.chats.people:
            thread.start()
        try:
            until(lambda: all(client.turns_ended for client in clients),
                  "every client's first turn")
            began = time.monotonic()
            landed = faults.inject(
                faults.Faults(self.server, clients, self.chats, census,
                              self.witness, self.trial.seed, builds),
                self.trial.plan, self.trial.rate, self.trial.patience)
            seconds = time.monotonic() - began
        finally:
            census.over = True
            self.chats.calm_down()
            self._finish(clients + self.chats.people)
        self.chats.settle(self.witness)
        self._look_for_leaks(baseline)
        evidence = self._gather()
        return Verdict(self.witness.violations + checker.check(evidence),
                       landed, seconds, _figures(evidence))

    def _descriptors_after_a_turn(self):
        """Some are opened at first use, and those are no leak."""
        conversation = self.server.create_conversation(self.agents[0])
        turn = model.turn_without_tools()
        self.server.chat().turn(conversation, turn, id=turn)
        self.server.hang_up()
        strays = leaks.stray_processes(self.server, PATIENCE)
        assert not strays, f"before any fault: {strays}"
        return leaks.holdings(self.server)

    def _finish(self, clients):
        deadline = time.monotonic() + self.trial.patience
        for client in clients:
            client.last_turn = True
        for client in clients:
            client.join(max(0, deadline - time.monotonic()))
            if client.is_alive():
                self.witness.broken(
                    "progress", f"{client.name} waits for turn {client.live}")
                client.abandoned = True
                client.drop()

    def _look_for_leaks(self, baseline):
        patience = self.trial.patience
        strays = leaks.stray_processes(
            self.server, patience + self.trial.toolbox_idle_seconds)
        for detail in strays:
            self.witness.broken("processes", detail)
        # A process that is left has descriptors at its peers.
        if not strays:
            for detail in leaks.surplus_descriptors(
                    self.server, baseline, patience):
                self.witness.broken("descriptors", detail)

    def _gather(self):
        instances = {row.get("instance") for row in self.server.processes()}
        return checker.Evidence(
            self.witness, Journal(self.server.data),
            model.read_runs(map(self.server.workspace, self.agents)),
            instances, self.server.log, self.provider.take_refusals(),
            collections.Counter(self.provider.asked), self.chats)


def _figures(evidence):
    turns = evidence.journal.turns.values()
    calls = evidence.calls.values()
    endings = collections.Counter(map(checker.ending, turns))
    shown = [message for person in evidence.chats.people
             for message in chat_checks.screen(person)]
    return {
        "conversations": len(evidence.journal.frames),
        **{f"turns {name}": count for name, count in endings.most_common()},
        "sub-agents": sum(bool(turn.parent) for turn in turns),
        "frames seen": len(evidence.witness.frames),
        "model calls made again": sum(
            len(events(turn.frames, "agent_retry")) for turn in turns),
        "tool calls": len(calls),
        "tool calls with an unknown outcome": sum(
            call.says("outcome is unknown") for call in calls),
        "messages from chats": sum(
            len(person.said) for person in evidence.chats.people),
        "messages to chats": len(shown),
        "of those, marked as repeats": sum(each.marked for each in shown),
        "processes that the watchdog replaced": evidence.log.count(
            "; replacing it"),
    }

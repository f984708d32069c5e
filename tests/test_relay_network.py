"""A server, a relay and a phone, each in a network of its own.

The server and the phone have a cable to the relay, and no way to each other.
"""
import contextlib
import signal
import socket

import pytest

from support.chat import outcome, sequences, text_of
from support.island import PUBLIC, Namespace, give_names
from support.provider import FakeProvider
from support.relay import Relay, await_state
from support.script import Gate
from support.server import Server
from support.wait import until

ZONE = "zone.test"


def plug(hub, end, number):
    hub.ip(f"link add port{number} type veth peer name cable netns {end.path}",
           f"address add 10.0.{number}.1/24 dev port{number}",
           f"link set port{number} up")
    end.ip(f"address add 10.0.{number}.2/24 dev cable", "link set cable up",
           f"route add {PUBLIC} via 10.0.{number}.1")


def test_a_turn_survives_a_relay_restart_and_a_cut_link():
    with contextlib.ExitStack() as stack:
        def own(thing):
            return stack.enter_context(contextlib.closing(thing))

        home, middle, away = (own(Namespace()) for _ in range(3))
        middle.ip(f"address add {PUBLIC} dev lo")
        plug(middle, home, 1)
        plug(middle, away, 2)
        with middle.entered():
            relay = own(Relay("--ping-seconds", 2, zone=ZONE, ip=PUBLIC))
            relay.start()
        with home.entered():
            provider = own(FakeProvider())
            server = own(Server(relay.trust | {"relay.ping_seconds": 2}))
            give_names(server, {PUBLIC: f"relay.{ZONE} home.{ZONE}"}).start()
            conversation = server.create_conversation(
                server.create_agent(server.add_provider(provider)))
            relay.enroll(server, "home")
            phone = relay.pair(server)
            assert server.lan_port is None

        gates = [Gate() for _ in range(4)]
        provider.reply("One. ", gates[0], "Two. ", gates[1], "Three. ",
                       gates[2], "Four. ", gates[3], "Five.")
        stack.enter_context(away.entered())
        with pytest.raises(OSError, match="unreachable"):
            socket.create_connection(("10.0.1.2", server.channel_port))
        chat = phone.chat()
        turn = chat.start(conversation)
        frames = chat.until_event("text_delta")

        def resume():
            until(lambda: phone.api.get("/health").status == 200, "the tunnel")
            chat = phone.chat()
            chat.resume(conversation, turn, frames[-1]["seq"])
            return chat

        relay.stop(signal.SIGKILL)
        gates[0].release()
        frames += chat.until_closed()[0]
        with middle.entered():
            relay.start()
        chat = resume()
        gates[1].release()
        while "Three" not in text_of(frames):
            frames += chat.until_event("text_delta")

        middle.ip("link set port1 down")
        gates[2].release()
        frames += chat.until_closed()[0]
        with home.entered():
            await_state(server, "failing")
        middle.ip("link set port1 up")
        chat = resume()
        gates[3].release()
        frames += chat.finish()

        assert outcome(frames) == "completed"
        assert text_of(frames) == "One. Two. Three. Four. Five."
        assert sequences(frames) == list(range(1, len(frames) + 1))
        assert len(provider.requests) == 1

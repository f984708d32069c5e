"""Directions that every test needs."""
from support import script


def cli(stage, *words):
    result = stage.server.cli(*words)
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


def api(stage, method, path, *body):
    reply = stage.server.admin.request(method, path, *body)
    assert reply.status < 300, reply
    return reply.json


def provider(stage):
    """Where the fake is, for a test that registers it by itself."""
    return {"url": stage.provider.base_url("anthropic"),
            "key": stage.provider.key}


def agent(stage, config=None):
    if "model" not in stage.things:
        stage.things["model"] = stage.server.add_provider(stage.provider)
    return stage.server.create_agent(stage.things["model"], **config or {})


def steps_of(stage, steps):
    """Each is text, {gate: NAME}, or {STEP: [arguments]} from script.py."""
    for step in steps:
        if isinstance(step, str):
            yield step
        elif "gate" in step:
            yield stage.things.setdefault(step["gate"], script.Gate())
        else:
            [(kind, arguments)] = step.items()
            yield getattr(script, kind)(*arguments)


def reply(stage, *steps):
    stage.provider.reply(*steps_of(stage, steps))


def release(stage, gate):
    stage.things[gate].wait()
    stage.things.pop(gate).release()


def turn(stage, conversation, text):
    """A whole turn, from another client."""
    return stage.server.chat().turn(conversation, text)[-1]


def heard(stage):
    """What the user said, in the model's last request."""
    return stage.provider.requests[-1].text("user")


def kill(stage, role):
    stage.server.kill_child(role)


def stop(stage):
    stage.server.stop()


def start(stage):
    stage.server.start()

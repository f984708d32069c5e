"""Codex."""
from support import npm
from support.script import ToolCall

API, MODEL = "openai-responses", "mock-model"
ASKING = {"ask": True}


def install():
    folder = npm.install("@openai/codex", "0.177.3").parent
    return [*folder.glob("codex-linux-*/vendor/*/bin/codex")], [folder]


def shell(command):
    return ToolCall("exec_command", {"cmd": command})

"""Codex."""
from support.script import ToolCall

VERSION = "0.177.3"
API, MODEL = "openai-responses", "mock-model"


def shell(command):
    return ToolCall("exec_command", {"cmd": command})

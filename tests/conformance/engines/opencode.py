"""OpenCode."""
from support.script import ToolCall

VERSION = "1.19.5"
API, MODEL = "openai-chat", "mock-model"


def shell(command):
    return ToolCall("bash", {"command": command, "description": "A test"})

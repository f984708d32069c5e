"""Pi."""
from support.script import ToolCall

VERSION = "1.10.0"
NEEDS_NODE = True
API, MODEL = "openai-chat", "mock-model"


def shell(command):
    return ToolCall("bash", {"command": command})

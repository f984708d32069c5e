"""OpenCode."""
import platform

from support import npm
from support.script import ToolCall

API, MODEL = "openai-chat", "mock-model"
ASKING = {"ask": True}
MACHINE = "arm64" if platform.machine() == "aarch64" else "x64"


def install():
    folder = npm.install(f"opencode-linux-{MACHINE}", "1.19.5")
    return [folder / "bin/opencode"], [folder]


def shell(command):
    return ToolCall("bash", {"command": command, "description": "A test"})

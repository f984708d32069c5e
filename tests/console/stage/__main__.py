"""A server and its fakes, for a browser's test to direct.

A line on stdin is [name, arguments...], and calls the function of that name in
any module here, with the Stage first. A line on stdout is {result} or {error}.
"""
import contextlib
import importlib
import inspect
import json
import pkgutil
import sys
import traceback

from support.provider import FakeProvider
from support.server import Server


class Stage:
    def __init__(self, stack, settings):
        self.stack = stack
        self.provider = self.own(FakeProvider())
        self.server = self.own(Server(settings)).start()
        self.things = {}

    def own(self, thing):
        return self.stack.enter_context(contextlib.closing(thing))


def directions():
    for found in pkgutil.iter_modules(sys.modules[__package__].__path__):
        if found.name != "__main__":
            module = importlib.import_module(f".{found.name}", __package__)
            for name, value in inspect.getmembers(module, inspect.isfunction):
                if value.__module__ == module.__name__:
                    yield name, value


def main():
    known, out = dict(directions()), sys.stdout
    with contextlib.redirect_stdout(sys.stderr), \
            contextlib.ExitStack() as stack:
        stage = Stage(stack, json.loads(sys.argv[1]))
        for line in sys.stdin:
            name, *arguments = json.loads(line)
            try:
                answer = {"result": known[name](stage, *arguments)}
            except Exception:
                answer = {"error": traceback.format_exc()}
            print(json.dumps(answer), file=out, flush=True)


main()

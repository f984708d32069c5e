"""Fixtures for the tests that drive the built programs."""
import contextlib
import gc
import signal

import pytest

pytest.register_assert_rewrite("support")

from support import observer, shared_files  # noqa: E402
from support.dash_schema import DashSchema  # noqa: E402
from support.engines import Puppet  # noqa: E402
from support.family import Family  # noqa: E402
from support.forge import Forge  # noqa: E402
from support.provider import FakeProvider  # noqa: E402
from support.server import Server  # noqa: E402
from support.tools import Tools  # noqa: E402

# At Python's 700, a third of the time to load the tests goes to the collector.
gc.set_threshold(50_000)

# A background job or nohup ignores these, and so would the programs under
# test. A handler, unlike SIG_IGN, does not pass through exec.
signal.signal(signal.SIGINT, signal.default_int_handler)
for ignored in signal.SIGHUP, signal.SIGQUIT:
    if signal.getsignal(ignored) == signal.SIG_IGN:
        signal.signal(ignored, lambda number, frame: None)


def pytest_addoption(parser):
    parser.addoption(
        "--dash-schema", action="store_true",
        help="also hold every reply, frame and event to Dash's schema")


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: not item.get_closest_marker("long"))


@pytest.fixture(scope="session")
def dash_schema():
    return DashSchema(shared_files.need("spec/dash-v1.schema.json"))


@pytest.fixture(autouse=True)
def held_to_the_schema(request):
    wanted = request.config.getoption("--dash-schema")
    if not wanted or request.node.get_closest_marker("off_schema"):
        yield
        return
    with observer.observing(request.getfixturevalue("dash_schema").check):
        yield


@contextlib.contextmanager
def server_maker():
    with contextlib.ExitStack() as stack:
        def make(*arguments, **options):
            server = Server(*arguments, **options)
            stack.callback(server.close)
            return server

        yield make


@pytest.fixture
def make_server():
    """Makes servers that are not started yet, and checks them at the end."""
    with server_maker() as make:
        yield make


@pytest.fixture(scope="module")
def shared_server(request):
    """One server for a file, with the file's SETTINGS if it has any."""
    with server_maker() as make:
        yield make(getattr(request.module, "SETTINGS", None)).start()


@pytest.fixture
def server(request, make_server):
    """A running server: the test's own, unless the test is marked shared."""
    own = request.node.get_closest_marker("own_server")
    if own or not request.node.get_closest_marker("shared"):
        yield make_server(*own.args if own else ()).start()
        return
    shared = request.getfixturevalue("shared_server")
    earlier = len(shared.log)
    yield shared
    shared.hang_up()
    print(shared.log[earlier:])
    shared.cancel_turns()


@pytest.fixture
def provider():
    with contextlib.closing(FakeProvider()) as fake:
        yield fake


@pytest.fixture
def api():
    """The provider's format; parametrize "api" to choose others."""
    return "anthropic"


@pytest.fixture
def model(server, provider, api):
    return server.add_provider(provider, api)


@pytest.fixture
def agent(server, model):
    return server.create_agent(model)


@pytest.fixture
def conversation(server, agent):
    return server.create_conversation(agent)


@pytest.fixture
def chat(server):
    return server.chat()


@pytest.fixture
def tools(server, provider, agent, conversation, chat):
    return Tools(server, provider, agent, conversation, chat)


@pytest.fixture
def family(server, provider):
    return Family(server, provider)


@pytest.fixture
def make_puppet(server):
    with contextlib.ExitStack() as stack:
        yield lambda *arguments, **config: stack.enter_context(
            contextlib.closing(Puppet(server, *arguments, **config)))


@pytest.fixture
def forge(tmp_path):
    with Forge(tmp_path) as running:
        yield running

"""Running make as a user does, outside the make that runs the tests."""
import contextlib
import os
import pathlib
import subprocess
import tempfile

from .server import BUILD, ROOT


def make(*words, cwd=ROOT, check=True, umask=-1):
    # An outer make's variables and job server are not this one's.
    env = {name: os.environ[name] for name in ("PATH", "HOME", "CC", "TMPDIR")
           if name in os.environ}
    result = subprocess.run(
        ["make", *map(str, words)], cwd=cwd, env=env, umask=umask, text=True,
        stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT, timeout=900)
    assert not check or result.returncode == 0, result.stdout
    return result


def make_built(*words, **options):
    """The same, for the programs under test, which are built already.

    A new console would have mgmtd linked again under other tests' servers.
    """
    sanitized = b"__asan_init" in (BUILD / "bin/musterd").read_bytes()
    return make(f"BUILD={os.path.relpath(BUILD, ROOT)}",
                "console_if_possible=true",
                f"SANITIZE={'1' if sanitized else ''}", *words, **options)


@contextlib.contextmanager
def open_folder():
    """Not pytest's tmp_path, which the sandboxes' user cannot enter."""
    with tempfile.TemporaryDirectory(prefix="muster-install-") as name:
        folder = pathlib.Path(name)
        folder.chmod(0o755)
        yield folder


def files_in(folder):
    return {str(path.relative_to(folder))
            for path in folder.rglob("*") if not path.is_dir()}


def assert_runs_a_tool(server):
    """The demo's script calls the real bash tool."""
    server.create_agent("demo/script", name="demo")
    result = server.cli("chat", "demo", "run echo $((6 * 7))")
    assert "  | 42\n" in result.stdout, result.stderr

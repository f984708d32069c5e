"""Builds that differ from the one under test, which has no test hooks.

Each is a folder for Server(build=...), and is removed when Python exits.
"""
import atexit
import os
import pathlib
import shutil
import subprocess
import tempfile

from .server import BUILD, ROOT

PROGRAM_FOLDERS = "bin", "libexec"

_built = {}


def build(patches):
    """Compile the source with {path: [(old, new), ...]} applied to it.

    Equal patches share one folder: copy() it before changing it.
    """
    key = repr(sorted(patches.items()))
    if key not in _built:
        with tempfile.TemporaryDirectory(prefix="muster-source-") as scratch:
            tree = pathlib.Path(scratch)
            _copy_source(tree)
            _copy_products(tree / "build")
            for path, edits in patches.items():
                _patch(tree / path, edits)
            _make(tree)
            _built[key] = copy(tree / "build")
    return _built[key]


def copy(source=BUILD):
    """A private copy of a build's programs, which the caller may change."""
    # Not pytest's tmp_path, which the sandboxes' user cannot enter.
    folder = pathlib.Path(tempfile.mkdtemp(prefix="muster-build-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    folder.chmod(0o755)
    install(source, folder)
    return folder


def install(source, target):
    """Rename copies of one build's programs over another's, as dpkg does."""
    for folder in PROGRAM_FOLDERS:
        for path in (source / folder).rglob("*"):
            if path.is_file():
                replace(target / path.relative_to(source), path.read_bytes())


def replace(path, content):
    """Rename a new executable with these bytes to this path."""
    path.parent.mkdir(parents=True, exist_ok=True)
    fresh = path.with_name(f"{path.name}.new")
    fresh.write_bytes(content)
    fresh.chmod(0o755)
    fresh.rename(path)


def program(folder, role):
    """The path in a build of a role's program, or of "supervisor"."""
    if role == "supervisor":
        return folder / "bin/musterd"
    return folder / f"libexec/muster/muster-{role}"


def version(name):
    """The patches by which the status and an upgrade report this version."""
    return {path: [("MUSTER_VERSION", f'"{name}"')]
            for path in ("supervisor/answer.c", "journald/server.c")}


def migration(sql):
    """The patch that adds this step to the schema."""
    end = "};\n\n#define SCHEMA_VERSION"
    return {"journald/schema.c": [(end, f'\t"{sql}",\n{end}')]}


def _copy_source(tree):
    # The copies keep their times, so make rebuilds only what is patched.
    for name in "Makefile", "console/targets.mk", "scripts/embed-console":
        (tree / name).parent.mkdir(exist_ok=True)
        shutil.copy2(ROOT / name, tree / name)
    shutil.copytree(ROOT / "etc", tree / "etc")
    for folder in (BUILD / "obj").iterdir():
        if folder.name not in ("tests", "build") and (
                ROOT / folder.name).is_dir():
            shutil.copytree(ROOT / folder.name, tree / folder.name)


def _copy_products(target):
    for folder in "obj", "lib", *PROGRAM_FOLDERS:
        shutil.copytree(BUILD / folder, target / folder,
                        ignore=shutil.ignore_patterns("tests"))
    # Each list of an object's headers names the folder that it was built in.
    for path in target.glob("obj/**/*.d"):
        headers = path.read_text().partition(":")[2]
        name = path.relative_to(target.parent).with_suffix(".o")
        path.write_text(f"{name}:{headers}")


def _patch(path, edits):
    text = path.read_text()
    for old, new in edits:
        assert text.count(old) == 1, (
            f"{path.name} has {old!r} {text.count(old)} times, not once")
        text = text.replace(old, new)
    path.write_text(text)


def _make(tree):
    command = ["make", "BUILD=build", "programs"]
    if b"__asan_init" in program(BUILD, "supervisor").read_bytes():
        command.append("SANITIZE=1")
    # An outer make's variables and job server are not this build's.
    env = {name: os.environ[name]
           for name in ("PATH", "CC", "TMPDIR") if name in os.environ}
    result = subprocess.run(
        command, cwd=tree, env=env, text=True, stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert result.returncode == 0, f"no variant:\n{result.stdout}"

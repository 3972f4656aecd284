"""Three miniature upstreams: their sources, wheels, index and patches. Nothing here uses the tool."""

import base64
import hashlib
import subprocess
import zipfile

FUSER, SPLIT = "torch/fx/fuser.py", "torch/fx/split.py"
EXPORTER, BACKEND = "py/torch_tensorrt/exporter.py", "py/torch_tensorrt/backend.py"
UTILS = "exir/backend/utils.py"
DISTRIBUTIONS = {"pytorch": "torch", "torch-tensorrt": "torch_tensorrt", "executorch": "executorch"}


def module(stem, **values):
    """Forty numbered assignments. `v10="x"` changes the tenth."""
    return "".join(f"{stem}_{n} = {values.get(f'v{n}', n)!r}\n" for n in range(40)).encode()


SOURCES = {
    ("pytorch", "1.0.0"): {FUSER: module("fuser"), SPLIT: module("split"), "torch/__init__.py": b""},
    ("pytorch", "1.1.0"): {
        FUSER: module("fuser", v30=0),
        SPLIT: module("split", v20="theirs"),
        "torch/__init__.py": b"",
    },
    ("torch-tensorrt", "1.0.0"): {EXPORTER: module("exporter"), BACKEND: module("backend")},
    ("torch-tensorrt", "1.1.0"): {EXPORTER: module("exporter", v10="theirs"), BACKEND: module("backend", v10="theirs")},
    ("executorch", "0.5.0"): {UTILS: module("utils")},
}
# Name: the file, its content afterwards, the folder of its test, and what it requires.
PATCHES = {
    "pytorch": {
        "order": (FUSER, module("fuser", v10="ordered"), "test/fx", "executorch/operands"),
        "order-fast": (FUSER, module("fuser", v10="fast"), "test/fx", "pytorch/order"),
        "split": (SPLIT, module("split", v20="split"), "test/fx", ""),
    },
    "torch-tensorrt": {
        "inline": (EXPORTER, module("exporter", v10="inlined"), "tests/py", ""),
        "bindings": (BACKEND, module("backend", v10="bound"), "tests/py", ""),
    },
    "executorch": {"operands": (UTILS, module("utils", v10="kept"), "exir/backend/test", "")},
}
SERIES = {
    ("pytorch", "1.0.0"): ["order", "order-fast", "split"],
    ("pytorch", "1.1.0"): ["order", "order-fast"],
    ("torch-tensorrt", "1.0.0"): ["inline", "bindings"],
    ("torch-tensorrt", "1.1.0"): [],
    ("executorch", "0.5.0"): ["operands"],
}
RELEASES = """\
["1.0"]
pytorch = "1.0.0"
torch-tensorrt = "1.0.0"
executorch = "0.5.0"

["1.1"]
pytorch = "1.1.0"
torch-tensorrt = "1.1.0"
"""


def git(folder, *args):
    identity = "-c", "user.name=maintainer", "-c", "user.email=maintainer@fork.invalid"
    done = subprocess.run(["git", "-C", folder, *identity, *args], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def write(folder, files):
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)


def commit(folder, files, message="Work of the fork's own", *options):
    write(folder, files)
    git(folder, "add", "--", *files)
    git(folder, "commit", "-qm", message, *options)


def make_fork(folder, project="pytorch", version="1.0.0"):
    folder.mkdir(parents=True)
    git(folder, "init", "-qb", "main")
    commit(folder, SOURCES[project, version] | {"README.md": b"Read me\n"}, "Release")
    git(folder, "tag", f"v{version}")
    return folder


def members_of(project, files):
    prefix = "executorch/" * (project == "executorch")
    return {prefix + path.removeprefix("py/"): content for path, content in files.items()}


def record_row(path, content):
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
    return f"{path},sha256={digest},{len(content)}"


def make_wheel(folder, name, version, members, tags="py3-none-any"):
    info = f"{name}-{version}.dist-info"
    members = members | {
        f"{info}/METADATA": f"Metadata-Version: 2.4\nName: {name}\nVersion: {version}\n\nVersion: prose\n".encode(),
        f"{info}/WHEEL": b"Wheel-Version: 1.0\nGenerator: test\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/licenses/LICENSE": b"A licence\n",
    }
    record = "".join(record_row(*member) + "\n" for member in members.items()) + f"{info}/RECORD,,\n"
    path = folder / f"{name}-{version}-{tags}.whl"
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as wheel:
        for member, content in (members | {f"{info}/RECORD": record.encode()}).items():
            wheel.writestr(member, content)
    return path


def publish(index, project, version, files):
    folder = index / DISTRIBUTIONS[project].replace("_", "-")
    wheel = make_wheel(folder, DISTRIBUTIONS[project], version, members_of(project, files))
    links = (f'<a href="{w.name}#sha256={sha256(w)}">{w.name}</a>\n' for w in sorted(folder.glob("*.whl")))
    (folder / "index.html").write_text("<!DOCTYPE html>\n" + "".join(links))
    return wheel


def sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def make_patches(folder, index, scratch):
    write(folder, {"releases.toml": RELEASES.encode()})
    for (project, version), names in SERIES.items():
        wheel = publish(index, project, version, SOURCES[project, version])
        pin = f'format = 1\n[wheels]\n"{wheel.name}" = "{sha256(wheel)}"\n'
        series = "".join(f"{name}.patch\n" for name in names)
        write(folder / project, {f"{version}.toml": pin.encode(), f"{version}.series": series.encode()})
    for project, patches in PATCHES.items():
        fork = make_fork(scratch / project, project, next(version for name, version in SERIES if name == project))
        for name, (path, content, tests, requires) in patches.items():
            message = f"[fx] Mend {name}\n\nWhy.\n\nUpstream-Status: Pending\n" + f"Requires: {requires}" * bool(
                requires
            )
            files = {path: content, f"{tests}/test_{name.replace('-', '_')}.py": b"assert True\n"}
            commit(fork, files, message, "--author=fxpatch <fxpatch@fxpatch.invalid>")
            (folder / project / f"{name}.patch").write_text(git(fork, "format-patch", "-1", "-k", "--stdout"))

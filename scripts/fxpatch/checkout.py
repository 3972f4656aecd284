"""Makes a git checkout of a pinned version, with its series on top."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from fxpatch.archive import open_wheel
from fxpatch.catalog import Pin, Series
from fxpatch.disk import staging
from fxpatch.download import source_wheel
from fxpatch.errors import Refusal
from fxpatch.git import Git, isolated
from fxpatch.merge import Files, blob_id, difference
from fxpatch.patch import AUTHOR_EMAIL, AUTHOR_NAME, Patch
from fxpatch.repository import Repository, project_identity
from fxpatch.stock import stages

BASE = "refs/fxpatch/base"


def checkout(series: Series, folder: Path, url: str | None) -> None:
    with _new_checkout(series.pin, folder) as work:
        base = _from_wheel(series.pin, work) if url is None else _clone(series.pin, work, url)
        _finish(work, base, _commit_series(series, Repository(work), base))


def start_rebase(series: Series, pin: Pin, folder: Path, absorbed: Sequence[Patch]) -> None:
    """A checkout of `pin` in which git has stopped at the first of the series' patches that conflicts."""
    with _new_checkout(pin, folder) as work:
        old_base = _from_wheel(series.pin, work)
        tip = _commit_series(series, Repository(work), old_base)
        base = _from_wheel(pin, work)
        _finish(work, base, tip)
        git = isolated(work)
        commits = zip(git("rev-list", "--reverse", f"{old_base}..{tip}").split(), series.patches, strict=True)
        git("reset", "-q", "--hard", base)
        picks = [commit for commit, patch in commits if patch not in absorbed]
        git.attempt("cherry-pick", *picks, stdin=b"", **project_identity("COMMITTER"))


@contextmanager
def _new_checkout(pin: Pin, folder: Path) -> Iterator[Path]:
    folder = folder.resolve()
    with staging(folder.parent) as partial:
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise Refusal(f"{folder} exists and is not empty. Nothing was changed. Name a new folder.")
        (work := partial / "checkout").mkdir()
        git = isolated(work)
        git("init", "-q")
        git("symbolic-ref", "HEAD", "refs/heads/fxpatch")
        for key, value in ("fxpatch.project", pin.project.name), ("fxpatch.version", pin.version):
            git("config", key, value)
        yield work
        if folder.exists():
            # The user's shell may stand in it.
            for entry in work.iterdir():
                entry.rename(folder / entry.name)
        else:
            work.rename(folder)


def import_commit(git: Git, ref: str, files: Files, message: str, date: str = "0 +0000", parent: str = "") -> str:
    """Commits exactly `files` at `ref`."""
    person = f"{AUTHOR_NAME} <{AUTHOR_EMAIL}> {date}"
    stream = [f"reset {ref}\ncommit {ref}\ncommitter {person}\ndata {len(message.encode())}\n{message}\n".encode()]
    stream += [f"from {parent}\ndeleteall\n".encode()] if parent else []
    stream += [b"M 100644 inline %s\ndata %d\n%s\n" % (path.encode(), len(data), data) for path, data in files.items()]
    git("-c", "core.compression=1", "fast-import", "--quiet", "--force", stdin=b"".join(stream))
    return git("rev-parse", ref)


def _from_wheel(pin: Pin, work: Path) -> str:
    with open_wheel(source_wheel(pin, whole=True)) as wheel:
        sources = [member for member in wheel.zip.namelist() if member.endswith((".py", ".pyi"))]
        files = wheel.files(pin.project, filter(None, map(pin.project.repository_path, sources)))
    (work / ".git/info").mkdir(exist_ok=True)
    (work / ".git/info/exclude").write_text("__pycache__/\n")
    return import_commit(isolated(work), BASE, files, f"{pin}: the Python sources of its wheel")


def _clone(pin: Pin, work: Path, url: str) -> str:
    git = Git(work)
    git(
        "remote",
        "add",
        "--",
        "origin",
        str(Path(url).resolve()) if url and Path(url).exists() else url or pin.project.url,
    )
    git("fetch", "-q", "--depth=1", "--no-tags", "--no-recurse-submodules", "origin", "tag", pin.tag)
    commit = git("rev-parse", f"refs/tags/{pin.tag}^{{commit}}")
    if pin.commit and commit != pin.commit:
        raise Refusal(f"{pin.tag} there is commit {commit}, but the pin is {pin.commit}. No checkout was made.")
    files = Repository(work).files(commit, pin.files)
    if different := [path for path, blob in pin.files.items() if blob_id(files.get(path)) != blob]:
        raise Refusal(f"{pin.tag} there differs from the pin in {', '.join(different)}. No checkout was made.")
    return commit


def _commit_series(series: Series, repository: Repository, tip: str) -> str:
    states = stages(series, repository.git.blobs)
    for patch, before, after in zip(series.patches, states, states[1:], strict=False):
        tip = repository.commit_patch(tip, difference(before, after), patch)
    return tip


def _finish(work: Path, base: str, tip: str) -> None:
    git = Git(work)
    git("update-ref", BASE, base)
    git("reset", "-q", "--hard", tip)

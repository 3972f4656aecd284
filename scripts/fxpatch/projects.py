"""The three upstreams, and where their files lie in a repository and in a wheel."""

from dataclasses import dataclass

from packaging.utils import canonicalize_name

from fxpatch.errors import Refusal


@dataclass(frozen=True)
class Project:
    name: str
    url: str
    distributions: tuple[str, ...]
    """The first one is pinned; the others are builds of the same sources."""
    marker: str
    """A folder that only this project's repository has."""
    shipped: tuple[str, ...]
    """The repository's folders that go into the wheel."""
    repository_prefix: str = ""
    wheel_prefix: str = ""

    def wheel_path(self, path: str) -> str | None:
        if not path.startswith(self.shipped):
            return None
        return self.wheel_prefix + path.removeprefix(self.repository_prefix)

    def repository_path(self, member: str) -> str | None:
        path = self.repository_prefix + member.removeprefix(self.wheel_prefix)
        return path if self.wheel_path(path) == member else None


_EXECUTORCH_FOLDERS = "backends codegen devtools examples exir export extension kernels runtime schema util"

PROJECTS = {
    project.name: project
    for project in (
        Project("pytorch", "https://github.com/pytorch/pytorch", ("torch",), "torch/fx", ("torch/",)),
        Project(
            "torch-tensorrt",
            "https://github.com/pytorch/TensorRT",
            ("torch-tensorrt", "torch-tensorrt-rtx"),
            "py/torch_tensorrt",
            ("py/torch_tensorrt/",),
            repository_prefix="py/",
        ),
        Project(
            "executorch",
            "https://github.com/pytorch/executorch",
            ("executorch",),
            "exir/backend",
            tuple(f"{folder}/" for folder in _EXECUTORCH_FOLDERS.split()),
            wheel_prefix="executorch/",
        ),
    )
}


def project_named(name: str) -> Project:
    if project := PROJECTS.get(name.lower()) or project_of_distribution(name):
        return project
    raise Refusal(f"{name} is not a project of fxpatch. Choose from {', '.join(PROJECTS)}.")


def project_of_distribution(name: str) -> Project | None:
    return next((project for project in PROJECTS.values() if canonicalize_name(name) in project.distributions), None)

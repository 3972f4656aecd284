"""ExecuTorch's lowering: the steps that the patches speed up, and the call that users make."""

from collections.abc import Callable
from functools import partial

import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import to_edge_transform_and_lower
from executorch.exir.backend.backend_api import to_backend
from executorch.exir.backend.backend_details import BackendDetails, PreprocessResult

from benchmark.case import Case
from tests.patches.executorch.large_programs import chain, runs_between_cumsums
from tests.patches.executorch.lowering import Cut, lower_as_method
from tests.patches.releases import at_least


class IdleBackend(BackendDetails):
    @staticmethod
    def preprocess(program: object, compile_specs: object) -> object:
        return PreprocessResult(b"-")


def _lower_chain(route: Callable[..., object], nodes: int) -> Callable[[], object]:
    return partial(route, chain(nodes), Cut(runs_between_cumsums, IdleBackend))


class _Block(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm, self.up, self.down = torch.nn.LayerNorm(32), torch.nn.Linear(32, 64), torch.nn.Linear(64, 32)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x + self.down(self.up(self.norm(x)).relu())


def _lower_to_xnnpack(blocks: int) -> Callable[[], object]:
    model = torch.nn.Sequential(*(_Block() for _ in range(blocks))).eval()
    program = torch.export.export(model, (torch.randn(4, 32),))
    return partial(to_edge_transform_and_lower, program, partitioner=[XnnpackPartitioner()])


# Before 1.6, stock takes minutes for 10,000 nodes.
_CHAIN_SIZES = (50, 500, 1_000, 10_000 if at_least("2.15") else 2_000)

CASES = [
    Case(
        "to_backend",
        "to_backend as EdgeProgramManager calls it, ten nodes and a weight per partition",
        "nodes",
        _CHAIN_SIZES,
        partial(_lower_chain, lower_as_method),
        proof_size=4_000 if at_least("2.15") else 1_000,
    ),
    Case(
        "to_backend_program",
        "to_backend(program, partitioner), ten nodes and a weight per partition",
        "nodes",
        (50, 500, 1_000),
        partial(_lower_chain, to_backend),
    ),
    Case(
        "to_edge_transform_and_lower", "to_edge_transform_and_lower, XNNPACK", "blocks", (4, 16, 64), _lower_to_xnnpack
    ),
]

"""Lowering gives the same program, or the same refusal, with and without each speed patch."""

import functools

import pytest
import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import EdgeProgramManager, to_edge
from executorch.exir.backend import backend_api
from hypothesis import given
from hypothesis import strategies as st

from proof.variants import installed_patches
from tests.patches.baseline import without_patch
from tests.patches.executorch.lowering import Model, all_but, delegates, edge_program, graph_modules, named
from tests.patches.executorch.models import exported
from tests.patches.executorch.random_programs import SEEDS, random_cut, random_program
from tests.patches.fuzzing import seeded

pytestmark = pytest.mark.since("2.13")

SPEED_PATCHES = (
    "validate-once",
    "legalize-in-place",
    "sort-near-partition",
    "find-call-by-position",
    "index-program-once",
    "compile-partition-less",
)


@functools.cache
def slower_apis():
    """`backend_api` without each speed patch of this release."""
    listed = {patch.id for patch in installed_patches()}
    return [_api_without(f"executorch/{name}") for name in SPEED_PATCHES if f"executorch/{name}" in listed]


def _api_without(patch_id):
    api = without_patch(patch_id, "executorch.exir.backend.backend_api")
    helpers = without_patch(patch_id, "executorch.exir.lowered_backend_module")
    api.create_submodule_from_nodes = helpers.create_submodule_from_nodes
    api.create_exported_program_from_submodule = helpers.create_exported_program_from_submodule
    return api


def lower(api, program, partitioner, as_method):
    if as_method:
        return api.to_backend(api.MethodProgramsPartitionerSpec({"f": program}, {"f": partitioner}))["f"]
    return api.to_backend(program, partitioner)


def describe(program):
    modules = list(graph_modules(program.graph_module))
    nodes = [node for module in modules for node in module.graph.nodes]
    return (
        [module.code for module in modules],
        [(node.name, node.meta.get("debug_handle"), sorted(node.meta)) for node in nodes],
        program.graph_signature,
        list(program.state_dict),
        list(program.constants),
        [(lowered.processed_bytes, describe(lowered.original_module)) for lowered, _ in delegates(program)],
    )


def outcome(api, program, partitioners, as_method):
    try:
        for partitioner in partitioners:
            program = lower(api, program, partitioner, as_method)
    except Exception as refusal:
        return type(refusal), str(refusal).splitlines()[0]
    return describe(program)


def assert_same_outcome(program, partitioners, as_method):
    ours = outcome(backend_api, program, partitioners, as_method)
    for api in slower_apis():
        assert outcome(api, program, partitioners, as_method) == ours, api.__name__
    return ours


@seeded(12)
@given(SEEDS, st.booleans(), st.booleans())
def test_random_cuts(seed, cycles, as_method):
    program, _ = random_program(seed, steps=25)
    assert_same_outcome(program, [random_cut(seed, cycles), random_cut(seed + 1)], as_method)


@pytest.mark.parametrize("as_method", [False, True])
def test_refusals(as_method):
    program = edge_program(Model(lambda self, x: (x * self.k).sin().cos().sin(), k=torch.ones(3)), torch.ones(3))
    assert "cycles" in assert_same_outcome(program, [named("sin")], as_method)[1]
    program.constants.clear()
    assert "Constant tensor k" in assert_same_outcome(program, [named("cos")], as_method)[1]


def dynamic_program():
    """Its arithmetic on sizes is what `legalize_graph` moves ahead."""

    def forward(_, x):
        rows = x.shape[0]
        return x.sin().cumsum(0).view(rows * 2).cos().cumsum(0) + x.exp().cumsum(1).view(rows + rows)

    return edge_program(Model(forward), torch.ones(3, 2), dynamic_shapes=[{0: torch.export.Dim("rows", max=8)}])


def assert_same_pte(program, partitioner, apis):
    lowered = [lower(api, program, partitioner, as_method=True) for api in (backend_api, *apis)]
    descriptions = [describe(each) for each in lowered]
    assert descriptions == descriptions[:1] * len(lowered)
    assert len({EdgeProgramManager(each).to_executorch().buffer for each in lowered}) == 1


def test_pte_with_dynamic_shapes():
    assert_same_pte(dynamic_program(), all_but("cumsum"), slower_apis())


def test_pte_of_llama_on_xnnpack():
    program = to_edge(exported("llama")[0]).exported_program()
    # Leaving out the first two also leaves out the patches that require them.
    assert_same_pte(program, XnnpackPartitioner(), slower_apis()[:2])

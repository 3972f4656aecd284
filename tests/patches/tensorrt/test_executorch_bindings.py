"""Torch-TensorRT's ExecuTorch backend, whose runtime pairs arguments with bindings by position."""

import base64
import importlib
import pickle
import re

import pytest
import torch
from expecttest import assert_expected_inline

from tests.patches.releases import at_least
from tests.patches.tensorrt.hybrid import Model

exir = pytest.importorskip("executorch.exir")


def reversed_engine_call():
    """A model that is one engine, whose bindings take y and then x."""
    placeholder_op = torch.ops.tensorrt.no_op_placeholder_for_execute_engine.default
    shape = {"shape_exprs": [3], "dtype": torch.float32}
    metadata = pickle.dumps(
        {"inout_symexprs": {"inputs": [shape, shape], "outputs": [shape]}, "pytorch_plugin_ops": []}
    )
    known = {
        "serialized_engine": torch.zeros(4, dtype=torch.uint8) if at_least("2.13") else "AAAA",
        "serialized_in_binding_names": "binding_y%binding_x",
        "serialized_out_binding_names": "output0",
        "serialized_metadata": base64.b64encode(metadata).decode(),
    }
    fields = [known.get(argument.name, "") for argument in placeholder_op._schema.arguments[1:]]
    return Model(lambda m, x, y: placeholder_op([y, x], *fields)[0])


@pytest.mark.since("2.12")
@pytest.mark.fixed_upstream("2.14")
def test_bindings_follow_the_delegates_arguments():
    backend = importlib.import_module("torch_tensorrt.executorch")
    program = torch.export.export(reversed_engine_call(), (torch.ones(3), torch.ones(3)))
    edge = exir.to_edge_transform_and_lower(
        program, partitioner=[backend.TensorRTPartitioner()], compile_config=backend.get_edge_compile_config()
    )

    ((_, lowered, call),) = exir.lowered_backend_module.get_lowered_submodules(edge.exported_program().graph_module)
    bindings = re.findall(r"binding_[xy]", lowered.processed_bytes.decode("latin-1"))
    fed = sorted(f"{binding}={argument}" for binding, argument in zip(bindings, call.args[1:], strict=True))
    assert_expected_inline(
        f"def forward(x, y):\n    engine = engine({', '.join(fed)})\n    return engine",
        """\
def forward(x, y):
    engine = engine(binding_x=x, binding_y=y)
    return engine""",
    )

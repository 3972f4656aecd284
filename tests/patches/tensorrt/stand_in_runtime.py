"""Stands in for libtorchtrt on 2.11 and 2.12, which have no Python runtime that can be exported.

An engine here is a string, so its graphs can be transformed and retraced, but not lifted.
"""

import base64
import pickle

import torch
from torch_tensorrt import _features
from torch_tensorrt.dynamo import _compiler
from torch_tensorrt.dynamo.conversion import _conversion
from torch_tensorrt.dynamo.runtime import _TorchTensorRTModule

from tests.patches.tensorrt import stand_in

# The positions of an engine's fields, which upstream asks libtorchtrt for.
_FIELDS = (
    "ABI_TARGET NAME DEVICE ENGINE INPUT_BINDING_NAMES OUTPUT_BINDING_NAMES HW_COMPATIBLE SERIALIZED_METADATA"
    " TARGET_PLATFORM REQUIRES_OUTPUT_ALLOCATOR RESOURCE_ALLOCATION_STRATEGY REQUIRES_NATIVE_MULTIDEVICE"
)
vars(_TorchTensorRTModule).update({f"{field}_IDX": index for index, field in enumerate(_FIELDS.split())})
_TorchTensorRTModule.SERIALIZATION_LEN = len(_FIELDS.split())


_OP = "tensorrt::execute_engine"
torch.library.define(_OP, "(Tensor[] tensors, str engine) -> Tensor[]")
# An engine's outputs never require a gradient, which those of a custom_op would.
torch.library.impl(_OP, "Autograd", torch.library.fallthrough_kernel)


@torch.library.impl(_OP, "cpu")
def _(tensors, engine):
    plan, _ = pickle.loads(base64.b64decode(engine))
    return stand_in.execute(plan, tensors)


@torch.library.register_fake(_OP)
def _(tensors, engine):
    _, expressions = pickle.loads(base64.b64decode(engine))
    shapes = stand_in.output_shapes(expressions, [tensor.shape for tensor in tensors])
    return [torch.empty(shape, dtype=out["dtype"]) for shape, out in zip(shapes, expressions["outputs"], strict=True)]


class EngineModule(torch.nn.Module):
    def __init__(self, partition, *_, **__):
        super().__init__()
        parts = stand_in.serialize(partition), _conversion.extract_symbolic_shape_expressions(partition)
        self.engine = base64.b64encode(pickle.dumps(parts)).decode()

    def forward(self, *inputs):
        outputs = torch.ops.tensorrt.execute_engine.default([torch.as_tensor(value) for value in inputs], self.engine)
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    def set_output_tensors_as_unowned(self, enabled):
        """A stand-in never reuses its outputs, so it has nothing to switch."""


REPLACEMENTS = [
    (_compiler, "convert_module", EngineModule),
    (_features, "ENABLED_FEATURES", _features.ENABLED_FEATURES._replace(torch_tensorrt_runtime=True)),
]

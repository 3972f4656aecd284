"""Torch-TensorRT's inliner and lift, and the calls that users make. With no GPU, engines are stand-ins."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmark.case import Case
from tests.patches.tensorrt import architectures, workloads
from tests.patches.tensorrt.hybrid import Hybrid
from tests.patches.tensorrt.machine import exporter
from tests.patches.tensorrt.plugin import engines

# Every norm takes a mean, so each layer is cut twice.
_IN_TORCH = ["mean.dim", "embedding.default"]


def _inline(weights: int) -> Callable[[], object]:
    return partial(exporter.inline_torch_modules, workloads.chain_of_partitions(weights // 2))


def _lift(weights: int) -> Callable[[], object]:
    module = workloads.chain_of_layers(weights // 2)
    return partial(exporter.lift, module, workloads.unlifted_signature(module))


def _decoder(layers: int, partitioner: str) -> Hybrid:
    model, inputs = architectures.decoder(layers)
    return Hybrid(model, _IN_TORCH, inputs=inputs, partitioner=partitioner)


def _compiled(hybrid: Hybrid) -> object:
    with engines():
        return hybrid.compiled


def _compile(partitioner: str, layers: int) -> Callable[[], object]:
    return partial(_compiled, _decoder(layers, partitioner))


def _save(layers: int) -> Callable[[], object]:
    hybrid = _decoder(layers, "fast")
    _compiled(hybrid)

    def step() -> None:
        with engines(), tempfile.TemporaryDirectory() as folder:
            hybrid.save(Path(folder, "model.pt2"), "legacy")

    return step


_WEIGHTS = (24, 250, 1000, 4000)
_LAYERS = (1, 8, 32)
CASES = [
    Case("inline", "inline_torch_modules, two weights to a submodule", "weights", _WEIGHTS, _inline),
    Case("lift", "lift", "weights", _WEIGHTS, _lift),
    Case("compile-fast", "compile a decoder, fast partitioner", "layers", _LAYERS, partial(_compile, "fast")),
    Case("compile-global", "compile a decoder, global partitioner", "layers", _LAYERS, partial(_compile, "global")),
    Case("save", "save a decoder, retrace=False", "layers", _LAYERS, _save),
]

"""Saves or loads a fixed set of programs in a process of its own, which may see stock packages."""

import json
import sys
from pathlib import Path

import torch
from torch import nn

from tests.patches.tensorrt.hybrid import ROUTES, Hybrid, Model, weight
from tests.patches.tensorrt.plugin import engines


def stock_saves_these():
    torch.manual_seed(0)
    layers = nn.Sequential(nn.Linear(4, 4), nn.ReLU(), nn.Linear(4, 4))
    yield "layers", Hybrid(Model(lambda m, x, y: m.layers(x + y), layers=layers), ["linear.default"], dynamic=True)
    yield "shared", Hybrid(Model(lambda m, x, y: (((x + y) * m.w).cos() * m.w).sin(), w=weight()), ["mul.Tensor"])


def only_patched_saves_these():
    torch.manual_seed(0)
    rope = nn.Module()
    rope.register_buffer("cache", torch.randn(4), persistent=False)
    model = Model(lambda m, x, y: ((y - x) * m.w * m.rope.cache, m.W, None), w=weight(), W=weight(), rope=rope)
    yield "clash", Hybrid(model, ["mul.Tensor"], dynamic=True)


def interface(program):
    return {
        "signature": str(program.graph_signature),
        "call": [str(program.call_spec.in_spec), str(program.call_spec.out_spec)],
        "state": sorted(program.state_dict),
        "ranges": str(program.range_constraints),
    }


def save_all(folder):
    for name, hybrid in [*stock_saves_these(), *only_patched_saves_these()]:
        for route in ROUTES:
            hybrid.save(folder / f"{name}-{route}.pt2", route)


def interfaces():
    return {
        f"{name}-{route}": interface(hybrid.reloaded(route)) for name, hybrid in stock_saves_these() for route in ROUTES
    }


def check_all(folder):
    for name, hybrid in [*stock_saves_these(), *only_patched_saves_these()]:
        for route in ROUTES:
            hybrid.assert_matches_eager(torch.export.load(folder / f"{name}-{route}.pt2").module())


if __name__ == "__main__":
    with engines():
        check_all(Path(sys.argv[1]))
        Path(sys.argv[1], "interfaces.json").write_text(json.dumps(interfaces()))

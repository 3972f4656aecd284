"""Imports torch_tensorrt as far as this machine allows. Import this before torch_tensorrt."""

import importlib
import importlib.util
import os
import re
import sys
from contextlib import ExitStack, contextmanager
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import torch

_PACKAGE = importlib.util.find_spec("torch_tensorrt")
_FOLDER = Path(_PACKAGE.submodule_search_locations[0])
_HAS_GPU = torch.cuda.is_available()
_HAS_RTX = importlib.util.find_spec("tensorrt_rtx") is not None
_IS_RTX_WHEEL = any(_FOLDER.parent.glob("torch_tensorrt_rtx-*"))

REAL_ENGINES = _HAS_GPU and (_HAS_RTX if _IS_RTX_WHEEL else importlib.util.find_spec("tensorrt") is not None)
WHOLE_PACKAGE = REAL_ENGINES or _HAS_RTX
ENGINE_DEVICE = torch.device("cuda" if REAL_ENGINES else "cpu")

if os.environ.get("FXPATCH_REQUIRE_ENGINES") and not REAL_ENGINES:
    raise RuntimeError("FXPATCH_REQUIRE_ENGINES is set, but this machine lacks a GPU or TensorRT.")


@contextmanager
def pretend_gpu():
    """Answers the questions that Torch-TensorRT asks about a GPU, where there is none."""
    gpu = SimpleNamespace(name="stand-in", major=9, minor=0, total_memory=2**35)
    answers = {
        "current_device": 0,
        "default_stream": None,
        "get_device_capability": (gpu.major, gpu.minor),
        "get_device_name": gpu.name,
        "get_device_properties": gpu,
        "mem_get_info": (gpu.total_memory, gpu.total_memory),
    }
    with ExitStack() as stack:
        if not _HAS_GPU:
            for question, answer in answers.items():
                stack.enter_context(mock.patch.object(torch.cuda, question, return_value=answer))
        yield


def _import_on_rtx_bindings():
    """Selects upstream's own fallbacks: no C++ runtime, and TensorRT-RTX, which loads with no GPU."""
    # 2.11 annotates an argument with this class, which TensorRT-RTX has since dropped.
    vars(importlib.import_module("tensorrt_rtx")).setdefault("IAlgorithmSelector", object)
    isfile, find_spec = os.path.isfile, importlib.util.find_spec
    with (
        pretend_gpu(),
        mock.patch("os.path.isfile", lambda path: Path(path).parent != _FOLDER / "lib" and isfile(path)),
        mock.patch("importlib.metadata.packages_distributions", return_value={_PACKAGE.name: ["torch-tensorrt-rtx"]}),
        mock.patch("importlib.util.find_spec", lambda name, *a: None if "tensorrt." in name else find_spec(name, *a)),
    ):
        importlib.import_module(_PACKAGE.name)


def _expose_exporter_alone():
    """Lets the real _exporter.py load with no TensorRT, by mocking its imports from its own package."""
    for name, folder in {"torch_tensorrt": _FOLDER, "torch_tensorrt.dynamo": _FOLDER / "dynamo"}.items():
        spec = ModuleSpec(name, None, is_package=True)
        spec.submodule_search_locations.append(str(folder))
        sys.modules[name] = importlib.util.module_from_spec(spec)
    source = (_FOLDER / "dynamo" / "_exporter.py").read_text(encoding="utf-8")
    for name in re.findall(r"^from (torch_tensorrt\S+) import", source, re.MULTILINE):
        sys.modules.setdefault(name, mock.NonCallableMock(name=name))


if REAL_ENGINES:
    importlib.import_module(_PACKAGE.name)
elif WHOLE_PACKAGE:
    _import_on_rtx_bindings()
else:
    _expose_exporter_alone()

exporter = importlib.import_module("torch_tensorrt.dynamo._exporter")

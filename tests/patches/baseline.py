"""Upstream's modules without one patch, for tests that compare results with and without it."""

import functools
import linecache
import sys
import types

from proof.variants import all_but, installed_series, sources


@functools.cache
def without_patch(patch_id, module_name):
    """A second copy of the module. What it imports is the installed code."""
    (series,) = (series for series in installed_series() if any(patch.id == patch_id for patch in series.patches))
    source = sources(series, all_but(patch_id))[module_name.replace(".", "/") + ".py"].decode()
    module = types.ModuleType(f"{module_name}_without_{patch_id.partition('/')[2].replace('-', '_')}")
    module.__package__ = module_name.rpartition(".")[0]
    module.__file__ = f"<{module.__name__}>"
    linecache.cache[module.__file__] = len(source), None, source.splitlines(keepends=True), module.__file__
    sys.modules[module.__name__] = module
    exec(compile(source, module.__file__, "exec"), module.__dict__)
    return module

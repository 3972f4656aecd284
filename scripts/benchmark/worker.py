"""Times one case on whatever packages this process sees, and prints the rows as JSON."""

import gc
import importlib
import json
import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from typing import Any

from benchmark.case import Case

# A quick step is repeated on fresh inputs, and its best time counts.
REPEAT_FOR_SECONDS, MOST_REPEATS = 1.5, 25


def cases(suite: str) -> dict[str, Case]:
    return {case.name: case for case in importlib.import_module(f"benchmark.{suite}_cases").CASES}


def _peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def _measure(suite: str, name: str, size: int) -> dict[str, Any]:
    case, start = cases(suite)[name], time.process_time()
    times: list[float] = []
    peak = 0.0
    while not times or (time.process_time() - start < REPEAT_FOR_SECONDS and len(times) < MOST_REPEATS):
        step = case.prepare(size)
        gc.collect()
        before = time.process_time()
        step()
        times.append(time.process_time() - before)
        peak = peak or _peak_megabytes()
    return {
        "name": name,
        "title": case.title,
        "unit": case.unit,
        "size": size,
        "seconds": min(times),
        "megabytes": peak,
    }


def main(suite: str, name: str = "", sizes: str = "all") -> object:
    if not name:
        return list(cases(suite))
    case = cases(suite)[name]
    case.prepare(case.sizes[0])()  # Lazy imports and caches are no part of the step.
    gc.freeze()
    rows = []
    for size in case.sizes if sizes == "all" else [case.proof_size or case.sizes[1]]:
        # A process for each size, since peak memory never goes down.
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
            rows.append(pool.submit(_measure, suite, name, size).result())
    return rows


if __name__ == "__main__":
    print("\n" + json.dumps(main(*sys.argv[1:])))

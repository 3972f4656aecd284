"""What a benchmark case is."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Case:
    name: str
    title: str
    unit: str
    """What a size counts, such as nodes or layers."""
    sizes: tuple[int, ...]
    prepare: Callable[[int], Callable[[], object]]
    """Builds a fresh input of one size, untimed, and returns the step to time once."""
    proof_size: int = 0
    """The size at which a proof times one patch, if the second of `sizes` is too small to show it."""

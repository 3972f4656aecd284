"""Seeded hypothesis settings: quick by default, long with FXPATCH_EXAMPLES."""

import os

from hypothesis import HealthCheck, settings


def seeded(examples):
    return settings(
        max_examples=int(os.environ.get("FXPATCH_EXAMPLES") or examples),
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )

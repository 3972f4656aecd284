"""The release that the tests are running in."""

import torch


def _numbers(version):
    return tuple(int(part) for part in version.split(".")[:2])


def at_least(release):
    return _numbers(torch.__version__) >= _numbers(release)

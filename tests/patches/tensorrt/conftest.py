from tests.patches.tensorrt.plugin import _engines  # noqa: F401

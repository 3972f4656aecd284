"""The one error that the command reports without a traceback."""


class Refusal(Exception):
    """Its lines give the cause, the state of the target and what to do next."""

    def __init__(self, *lines: str) -> None:
        super().__init__("\n".join(line for line in lines if line))

"""The one kind of error that users are meant to see."""


class AffectError(Exception):
    """A failure whose message names the cause and what to do. `code` is stable."""

    def __init__(self, message: str, code: str = "failed") -> None:
        super().__init__(message)
        self.code = code

"""The failure that a tool raises on purpose."""


class ToolError(Exception):
    """A failure that the model can read and recover from.

    `code` is stable and in snake_case, such as `invalid_params` or `not_found`. `hint` says what to try
    next, and `details` holds facts that a program could act on.
    """

    def __init__(self, code: str, message: str, *, hint: str | None = None, details: object = None) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.hint = hint
        self.details = details

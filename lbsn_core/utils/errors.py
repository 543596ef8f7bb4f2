"""Errors that are shown to users as a message instead of a traceback."""

from collections.abc import Collection, Sequence


class InputError(ValueError):
    """The data or the request cannot be used.

    `message` names the cause without the syntax of any interface. If setting a `parameter` to one
    of `values` is the remedy, each interface adds that in its own syntax; `str` uses Python's.
    """

    def __init__(
        self, message: str, *, parameter: str | None = None, values: Sequence[object] = ()
    ) -> None:
        super().__init__(message)
        self.message, self.parameter, self.values = message, parameter, tuple(values)

    def __str__(self) -> str:
        return self.format_message(f"{self.parameter}={' or '.join(map(repr, self.values))}")

    def format_message(self, remedy: str) -> str:
        """Return `message`, ending with `remedy` in parentheses if there are `values` to try."""
        return f"{self.message.removesuffix('.')} ({remedy})." if self.values else self.message


def check_choice(parameter: str, value: object, choices: Collection[object]) -> None:
    """Raise `InputError` unless `value` is one of `choices`."""
    if value not in list(choices):
        raise InputError(
            f"{parameter} must be one of {', '.join(map(str, choices))}, not {value!r}.",
            parameter=parameter,
        )


def format_storage_error(error: OSError) -> str:
    """Return a user-facing message with the cause of `error` and the remedy."""
    return (
        f"A file could not be read or written: {error.strerror or error}. Check the disk's free "
        "space and the folder's permissions, then try again. The file is unchanged."
    )

"""The user's mistakes. Any other exception that leaves endopy is a bug, and keeps its traceback."""


class EndopyError(Exception):
    """Input that endopy cannot use. The message names the cause and, where there is one, the way out.

    Each is also a `ValueError` or a `TypeError`; for an optional library that is absent, an `ImportError`.

    Examples
    --------
    >>> import endopy
    >>> try:
    ...     endopy.model2de(k=1)
    ... except endopy.EndopyError as error:
    ...     print(error)
    k must be a whole number from 2 to 1000; got 1.
    """


class InputError(EndopyError, ValueError):
    """A value, a table or a file that cannot be used."""


class InputTypeError(EndopyError, TypeError):
    """An argument of the wrong kind, or one that does not exist."""


class MissingLibraryError(EndopyError, ImportError):
    """An optional library that is needed, and not installed."""

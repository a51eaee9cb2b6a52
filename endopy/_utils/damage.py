"""The error of a file that does not hold what its format promises."""

from endopy._utils.errors import InputError


class DamagedError(InputError):
    """Raised by an explicit check on a file's content. Its argument is a clause, such as "it ends early"."""

    def __str__(self) -> str:
        return f"The file is truncated or damaged: {self.args[0]}. Save it again."


def expect(holds: object, otherwise: str) -> None:
    """Raise a `DamagedError` unless something `holds` that is true of every sound file."""
    if not holds:
        raise DamagedError(otherwise)

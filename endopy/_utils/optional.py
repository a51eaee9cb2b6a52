"""Imports of the libraries that endopy can do without."""

from importlib import import_module
from types import ModuleType

from endopy._utils.errors import MissingLibraryError


def require(module: str, purpose: str, package: str | None = None) -> ModuleType:
    """Import `module`, or say which `package` to install for `purpose`."""
    try:
        return import_module(module)
    except ImportError as error:
        raise MissingLibraryError(
            f"{purpose} needs {module}. Install it with: pip install {package or module}"
        ) from error

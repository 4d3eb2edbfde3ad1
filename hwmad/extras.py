"""Optional packages, which come with the extras of hwmad's pyproject.toml."""

from importlib.util import find_spec

from hwmad.errors import MissingToolError


def install_hint(extra: str) -> str:
    """How to install this `extra`, as the end of an error message."""
    return f'run `pip install ".[{extra}]"` in a clone of hwmad'


def require(module: str, *, extra: str) -> None:
    """Refuse unless the top-level `module` is installed. The error says to install `extra`."""
    if find_spec(module) is None:
        raise MissingToolError(f"this needs the package {module}: {install_hint(extra)}")

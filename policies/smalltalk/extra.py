"""Small talk's libraries are not part of the base install."""

from collections.abc import Iterator
from contextlib import contextmanager

from betimes.plugins.errors import PluginError


@contextmanager
def chat_extra() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise PluginError(
            f"Small talk needs {error.name}, which comes with the `chat` extra: pip install 'betimes[chat]'"
        ) from error

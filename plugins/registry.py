"""Finds plugins and builds what they offer. A broken plugin is named and harms no other."""

import importlib.util
import inspect
import logging
import pkgutil
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, NamedTuple

import pluggy

from betimes.plugins import hooks
from betimes.plugins.errors import InputError, PluginError, did_you_mean

KINDS = [name.removeprefix("betimes_") for name in vars(hooks) if name.startswith("betimes_")]

# How settings pick a plugin: its name, or a mapping of "name" and the factory's keyword arguments.
Pick = str | Mapping[str, Any]

log = logging.getLogger(__name__)


class Offer(NamedTuple):
    plugin: str
    factory: Callable[..., Any] | str


def _import_file(path: Path) -> object:
    spec = importlib.util.spec_from_file_location(f"betimes_plugin_{path.stem}", path)
    if spec is None or spec.loader is None:
        raise PluginError(f"{path} is not a Python file.")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


class Registry:
    """Everything offered through the `betimes` entry points and by the given plugin files."""

    def __init__(self, files: Iterable[str | Path] = ()) -> None:
        self.offers: dict[str, dict[str, Offer]] = {kind: {} for kind in KINDS}
        self.broken: dict[str, str] = {}
        for point in entry_points(group="betimes"):
            self._load(point.name, point.load)
        for file in files:
            self._load(str(file), partial(_import_file, Path(file)))

    def _load(self, name: str, load: Callable[[], object]) -> None:
        try:
            self.add(name, load())
        except Exception as error:
            self.broken[name] = f"{type(error).__name__}: {error}"
            log.warning("Plugin %s is broken and was left out. %s", name, self.broken[name])

    def add(self, name: str, plugin: object) -> None:
        """Take in all that one plugin offers, or nothing of it."""
        manager = pluggy.PluginManager("betimes")
        manager.add_hookspecs(hooks)
        manager.register(plugin, name)
        manager.check_pending()
        offered = [
            (kind, key, factory)
            for kind in KINDS
            for factories in getattr(manager.hook, f"betimes_{kind}")()
            for key, factory in factories.items()
        ]
        for kind, key, factory in offered:
            self.offers[kind][key] = Offer(name, factory)

    def factory(self, kind: str, name: str) -> Callable[..., Any]:
        if name not in self.offers[kind]:
            broken = "".join(f" Plugin {plugin} is broken: {why}" for plugin, why in self.broken.items())
            raise InputError(f"None of the {kind} is named {name!r}. {did_you_mean(name, self.offers[kind])}{broken}")
        factory = self.offers[kind][name].factory
        return pkgutil.resolve_name(factory) if isinstance(factory, str) else factory

    def create(self, kind: str, pick: Pick, **supplied: Any) -> Any:
        """Call the picked factory with its settings, and with those of `supplied` that it asks for."""
        options = {"name": pick} if isinstance(pick, str) else dict(pick)
        name = options.pop("name")
        factory = self.factory(kind, name)
        accepted = inspect.signature(factory).parameters
        for key in options.keys() - accepted.keys():
            raise InputError(f"{name} has no setting {key!r}. {did_you_mean(key, accepted.keys() - supplied.keys())}")
        return factory(**{key: value for key, value in supplied.items() if key in accepted}, **options)

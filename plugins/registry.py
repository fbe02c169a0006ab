"""Finds plugins and builds what they offer. A broken plugin is named and harms no other."""

import importlib.util
import inspect
import logging
import pkgutil
import sys
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from importlib.metadata import entry_points
from pathlib import Path
from types import GenericAlias
from typing import Any, NamedTuple

import pluggy

from betimes.plugins import hooks
from betimes.plugins.errors import OptionError, PluginError, did_you_mean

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
    sys.modules[spec.name] = module  # data classes look their module up there
    spec.loader.exec_module(module)
    return module


class Registry:
    """Everything offered through the `betimes` entry points and by the given plugin files."""

    def __init__(self, files: Iterable[str | Path] = ()) -> None:
        self.files = [Path(file).absolute() for file in files]
        self.offers: dict[str, dict[str, Offer]] = {kind: {} for kind in KINDS}
        self.broken: dict[str, str] = {}
        for point in entry_points(group="betimes"):
            self._load(point.name, point.load)
        for file in self.files:
            self._load(str(file), partial(_import_file, file))

    def __reduce__(self) -> tuple[type["Registry"], tuple[list[Path]]]:
        """Another process, such as that of a refit, finds the plugins for itself."""
        return Registry, (self.files,)

    def _load(self, name: str, load: Callable[[], object]) -> None:
        try:
            self.add(name, load())
        except (Exception, SystemExit) as error:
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
        for kind, key, _ in offered:
            if (taken := self.offers[kind].get(key)) and taken.plugin != name:
                raise PluginError(
                    f"{key!r} is already one of the {kind} of {taken.plugin}. Choose another name."
                )
        for kind, key, factory in offered:
            self.offers[kind][key] = Offer(name, factory)

    def _offer(self, kind: str, name: object) -> Offer:
        if not isinstance(name, str):
            raise OptionError(f"Say which of the {kind} to use, as in {{name: ...}}.")
        if name not in self.offers[kind]:
            hint = did_you_mean(name, self.offers[kind])
            broken = "".join(f" Plugin {plugin} is broken: {why}" for plugin, why in self.broken.items())
            raise OptionError(f"None of the {kind} is named {name!r}. {hint}{broken}", "name")
        return self.offers[kind][name]

    def factory(self, kind: str, name: str) -> Callable[..., Any]:
        plugin, factory = self._offer(kind, name)
        try:
            return pkgutil.resolve_name(factory) if isinstance(factory, str) else factory
        except Exception as error:
            raise PluginError(
                f"Plugin {plugin} cannot load {name}. {type(error).__name__}: {error}"
            ) from error

    def check(self, kind: str, pick: Pick) -> tuple[str, dict[str, Any]]:
        """The picked name, and its settings as the factory's annotations want them."""
        options = {"name": pick} if isinstance(pick, str) else dict(pick)
        name: Any = options.pop("name", None)
        self._offer(kind, name)
        # A bare name is checked without importing what it names.
        return name, _checked(name, self.factory(kind, name), options) if options else {}

    def create(self, kind: str, pick: Pick, **supplied: Any) -> Any:
        """Call the picked factory with its settings, and with those of `supplied` that it asks for."""
        name, options = self.check(kind, pick)
        factory = self.factory(kind, name)
        parameters = inspect.signature(factory).parameters
        arguments = {key: value for key, value in supplied.items() if key in parameters} | options
        for key, parameter in parameters.items():
            named = parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
            if named and parameter.default is parameter.empty and key not in arguments:
                raise OptionError(f"{name} needs the setting {key!r}.")
        return factory(**arguments)


def _checked(name: str, factory: Callable[..., Any], options: Mapping[str, Any]) -> dict[str, Any]:
    from pydantic import ConfigDict, TypeAdapter, ValidationError

    try:
        parameters = inspect.signature(factory, eval_str=True).parameters
    except NameError:  # its annotations name what is imported only for type checkers
        parameters = inspect.signature(factory).parameters
    open_ended = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    config = ConfigDict(arbitrary_types_allowed=True, allow_inf_nan=False)
    checked = dict(options)
    for key, value in options.items():
        if key not in parameters:
            if open_ended:
                continue
            raise OptionError(f"{name} has no setting {key!r}. {did_you_mean(str(key), parameters)}", key)
        annotation = parameters[key].annotation
        if annotation is inspect.Parameter.empty or isinstance(annotation, str):
            continue
        try:
            # Inside a tuple, the config may also be given for models and data classes.
            adapter: TypeAdapter[tuple[Any]] = TypeAdapter(GenericAlias(tuple, annotation), config=config)
            (checked[key],) = adapter.validate_python((value,))
        except ValidationError as error:
            problem = error.errors()[0]["msg"]
            raise OptionError(f"{name} cannot take {value!r:.60} as {key}. {problem}.", key) from None
    return checked

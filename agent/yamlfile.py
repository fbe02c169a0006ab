"""Reads YAML, or a mapping, into a pydantic model. Each mistake is named by file, line and key."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args

import yaml
from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, ValidationInfo
from pydantic_core import ErrorDetails

from betimes.plugins.errors import InputError, OptionError, did_you_mean

MAX_BYTES = 4_000_000
MAX_VALUES = 500_000
MAX_DEPTH = 40

Model = TypeVar("Model", bound=BaseModel)
Keys = Sequence[str | int]


class Section(BaseModel):
    """The base of all settings: an unknown key, NaN or infinity is a mistake."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def _beside_file(path: Path, info: ValidationInfo) -> Path:
    folder: Path = info.context["folder"] if info.context else Path()
    return folder / path.expanduser()


# A path that is read relative to the file that names it.
LocalPath = Annotated[Path, AfterValidator(_beside_file)]


class Loader(yaml.SafeLoader):
    def construct_yaml_int(self, node: yaml.ScalarNode) -> Any:
        # YAML 1.1 reads 22:00 in base 60, as 1320; whoever types that means a time of day.
        return node.value if ":" in node.value else super().construct_yaml_int(node)


Loader.add_constructor("tag:yaml.org,2002:int", Loader.construct_yaml_int)


def load_yaml(path: str | Path, model: type[Model]) -> Model:
    path = Path(path)
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise InputError(f"{path} is larger than the limit of {MAX_BYTES:,} bytes.")
        loader = Loader(content)
        root = loader.get_single_node()
        if root is not None:
            _check_nodes(root, path)
        data = {} if root is None else loader.construct_document(root)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{path}, line {line}: this is not valid YAML: {error.problem}.") from None
    except RecursionError:
        raise InputError(f"{path} is nested more than {MAX_DEPTH} deep.") from None
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{path} is not valid YAML: {error}") from None
    return validate(data, model, source=str(path), folder=path.parent, root=root)


def validate(
    data: object,
    model: type[Model],
    *,
    source: str = "settings",
    folder: Path = Path(),
    root: yaml.Node | None = None,
) -> Model:
    try:
        return model.model_validate(data, context={"folder": folder})
    except ValidationError as error:
        # A union fails once for each of its members; the first of those that got furthest says enough.
        mistakes: dict[tuple[str | int, ...], str] = {}
        found = [(details["type"], *_describe(details, data, model)) for details in error.errors()]
        entered = {tuple(keys[:depth]) for _, keys, _ in found for depth in range(len(keys))}
        for kind, keys, problem in found:
            if not (kind.endswith("_type") and tuple(keys) in entered):
                mistakes.setdefault(tuple(keys), problem)
        lines = []
        for keys, problem in mistakes.items():
            where = source if root is None else f"{source}, line {_line(root, keys)}"
            lines.append(": ".join(filter(None, [where, ".".join(map(str, keys)), problem])))
        raise InputError("\n".join(lines)) from None


def _check_nodes(root: yaml.Node, path: Path) -> None:
    """Refuse repeated keys, of which YAML would keep the last, and aliases that multiply without bound."""
    stack, count = [(root, 0)], 0
    while stack:
        node, depth = stack.pop()
        count += 1
        if count > MAX_VALUES or depth > MAX_DEPTH:
            raise InputError(f"{path} has more than {MAX_VALUES:,} values or {MAX_DEPTH} levels.")
        if isinstance(node, yaml.SequenceNode):
            stack += [(child, depth + 1) for child in node.value]
        elif isinstance(node, yaml.MappingNode):
            seen = set()
            for key, child in node.value:
                name = key.value if isinstance(key, yaml.ScalarNode) else None
                if name is None or name in seen:
                    problem = "a key must be plain text" if name is None else f"{name} is given twice"
                    raise InputError(f"{path}, line {key.start_mark.line + 1}: {problem}.")
                seen.add(name)
                stack.append((child, depth + 1))


def _describe(details: ErrorDetails, data: Any, model: type[BaseModel]) -> tuple[Keys, str]:
    cause = details.get("ctx", {}).get("error")
    location = (*details["loc"], *(cause.keys if isinstance(cause, OptionError) else ()))
    keys: list[str | int] = []
    # Pydantic also puts the names of union members in a location; the user wrote none of them.
    for key in location:
        if (isinstance(data, dict) and key in data) or (isinstance(data, list) and key in range(len(data))):
            keys.append(key)
            data = data[key]  # type: ignore[index]
    if details["type"] == "extra_forbidden":
        known = _fields_at(model, keys[:-1])
        return keys, f"there is no such setting. {did_you_mean(str(location[-1]), known)}".strip()
    if details["type"] == "missing":
        return keys, f"{location[-1]!r} is missing."
    if cause is not None:
        return keys, str(cause)
    expected = "Input should be a mapping" if details["type"] == "model_type" else details["msg"]
    return keys, f"{expected}, not {details['input']!r:.60}."


def _models_in(annotation: object) -> Iterator[type[BaseModel]]:
    for argument in get_args(annotation):
        yield from _models_in(argument)
    if not get_args(annotation) and isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation


def _fields_at(model: type[BaseModel], keys: Keys) -> set[str]:
    models = [model]
    for key in keys:
        fields = [f for m in models for name, f in m.model_fields.items() if key in (name, f.alias)]
        # A key that is no field is a position in a list or a name in a mapping.
        models = [inner for field in fields for inner in _models_in(field.annotation)] or models
    return {field.alias or name for m in models for name, field in m.model_fields.items()}


def line_of(path: Path, keys: Keys) -> int:
    """The line of a key in a file that `load_yaml` has accepted."""
    root = Loader(path.read_bytes()).get_single_node()
    return 1 if root is None else _line(root, keys)


def _line(node: yaml.Node, keys: Keys) -> int:
    line = node.start_mark.line
    for key in keys:
        if isinstance(node, yaml.SequenceNode) and isinstance(key, int) and key < len(node.value):
            node = node.value[key]
            line = node.start_mark.line
        elif isinstance(node, yaml.MappingNode):
            for name, value in node.value:
                if name.value == str(key):
                    node, line = value, name.start_mark.line
    return line + 1

"""The package that `betimes plugins new` writes."""

import re
from importlib.resources import files
from pathlib import Path
from string import Template

from betimes.plugins.errors import InputError

FILES = {"pyproject.toml": "pyproject.txt", "$module.py": "model.txt", "test_$module.py": "test.txt"}


def write_package(name: str, parent: Path) -> Path:
    """Returns the new folder."""
    if not re.fullmatch(r"[a-z][a-z0-9]*([-_][a-z0-9]+)*", name) or len(name) > 60:
        raise InputError(
            f"{name!r} cannot name a plugin. Use small letters, digits and hyphens, like my-model."
        )
    words = re.split("[-_]", name)
    names = {"name": name, "module": "_".join(["betimes", *words]), "model": "".join(words).capitalize()}
    folder = parent / f"betimes-{name}"
    try:
        folder.mkdir(parents=True)
        for target, source in FILES.items():
            text = Template(files(__name__).joinpath(source).read_text()).substitute(names)
            (folder / Template(target).substitute(names)).write_text(text)
    except OSError as error:
        raise InputError(f"Cannot make {folder}: {error.strerror}.") from error
    return folder

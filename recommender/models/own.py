"""Finding a user's own model by its address, `package.module:Class`.

An address may come from a file that someone else wrote, so finding a class imports nothing. Only `import_own` does,
and it is given only what the user asked for.
"""

import hashlib
import re
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from importlib import import_module, invalidate_caches
from pathlib import Path
from typing import Any

from recommender.errors import RecommenderError

Imports = Mapping[str, Sequence[Path]]  # modules, and the folders to look in for each
NAME = r"^[A-Za-z][\w-]*$"  # it also names a folder
_PART_SETTINGS = ("models", "signals")
_NOTEBOOK = "__main__"
_imported: dict[str, Sequence[Path]] = {}


def import_own(module: str, folders: Sequence[Path] = ()) -> None:
    """Import an installed module or else one in `folders`, by default the working folder.

    They are searched last, and only meanwhile, so that a stray `numpy.py` there takes nothing's place.
    """
    if not all(part.isidentifier() for part in module.split(".")) or module.endswith(".py"):
        raise RecommenderError(f"{module!r} is not the name of a module. The file my_models.py is my_models.")
    folders = folders or [Path.cwd()]
    added = [str(folder) for folder in dict.fromkeys(folders) if str(folder) not in sys.path]
    sys.path.extend(added)
    invalidate_caches()
    try:
        import_module(module)
    except Exception as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.name == "<module>"]
        place = f" ({frames[0].filename}, line {frames[0].lineno})" if frames else ""
        raise RecommenderError(f"{module} cannot be imported: {type(error).__name__}: {error}{place}.") from error
    finally:
        sys.path[:] = [entry for entry in sys.path if entry not in added]
    if module != _NOTEBOOK:
        _imported[module] = folders


def imported() -> Imports:
    """What the user has had imported, for `import_again` in another process of the same run."""
    return dict(_imported)


def import_again(imports: Imports) -> None:
    for module, folders in imports.items():
        if module not in sys.modules:
            import_own(module, folders)


def own_class(address: str, base: type) -> type:
    """The subclass of `base` at `address`, among those that are already defined."""
    module, _, name = address.partition(":")
    if module not in sys.modules:
        raise RecommenderError(
            f"This needs the model {address}, and no code is run because a file names it. If you trust it, "
            f"import {module} first or, in the shell, add --import {module}."
        )
    # A class in a function is no attribute of its module, and a notebook's may since have moved to a file.
    defined = [one for one in _subclasses(base) if one.__qualname__ == name and module in (one.__module__, _NOTEBOOK)]
    found = vars(sys.modules[module]).get(name, defined[-1] if defined else None)
    if found is None and module == _NOTEBOOK:
        raise RecommenderError(
            f"The model {name} was defined in a notebook or a script. Define it again first or, for the shell, "
            "put it in a file such as my_models.py and add --import my_models."
        )
    if found is None:
        raise RecommenderError(f"There is no class {name!r} in {getattr(sys.modules[module], '__file__', module)}.")
    if not (isinstance(found, type) and issubclass(found, base)):
        raise RecommenderError(f"{address} is not a subclass of recommender.Model.")
    return found


def is_own(kind: type) -> bool:
    return not kind.__module__.startswith(f"{__package__}.")


def own_name(kind: type) -> str:
    """What the tables call it: the `name` that the class itself sets, or else the class's."""
    name = str(vars(kind).get("name", kind.__name__.lstrip("_")))
    if not re.fullmatch(NAME, name):
        raise RecommenderError(f"A model's name has a letter and then letters, digits, _ or -, unlike {name!r}.")
    if missing := sorted(getattr(kind, "__abstractmethods__", ())):
        raise RecommenderError(f"The model {name} must define {' and '.join(missing)}.")
    return name


def source_hashes(kinds: Iterable[type]) -> list[str]:
    """Of the files that define those of `kinds` that are not the product's: an edit there changes a run's result."""
    modules = sorted({kind.__module__ for kind in kinds if is_own(kind)})
    files = (Path(getattr(sys.modules.get(module), "__file__", None) or "") for module in modules)
    return [hashlib.sha256(file.read_bytes()).hexdigest() for file in files if file.is_file()]


def with_parts_as(change: Callable[[Any], Any], settings: Mapping[str, Any]) -> dict[str, Any]:
    """`settings`, with `change` applied to each entry of those that list other models."""
    lists = [key for key in _PART_SETTINGS if isinstance(settings.get(key), list | tuple)]
    return {**settings, **{key: [change(one) for one in settings[key]] for key in lists}}


def _subclasses(base: type[Any]) -> Iterator[type]:
    for kind in base.__subclasses__():
        yield kind
        yield from _subclasses(kind)

"""Plain arrays and tables on disk. Nothing is pickled, and loading maps the files instead of reading them."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa

from recommender.kernels.arrays import Array


def save_arrays(folder: Path, arrays: Mapping[str, Array | pa.Table | None]) -> None:
    """One file for each entry that is not None: NAME.npy or NAME.arrow. An entry that is None loses its old file."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, value in arrays.items():
        array_file, table_file = folder / f"{name}.npy", folder / f"{name}.arrow"
        for old in (array_file, table_file):
            old.unlink(missing_ok=True)  # truncating it would crash whoever has it mapped
        if isinstance(value, np.ndarray):
            np.save(array_file, value, allow_pickle=False)
        elif value is not None:
            with pa.ipc.new_file(str(table_file), value.schema) as writer:
                writer.write_table(value)


def load_arrays(folder: Path) -> dict[str, Array]:
    # Copy-on-write rather than read-only, for which Numba would compile every kernel a second time.
    return {path.stem: np.asarray(np.load(path, mmap_mode="c")) for path in folder.glob("*.npy")}


def load_tables(folder: Path) -> dict[str, pa.Table]:
    return {path.stem: pa.ipc.open_file(pa.memory_map(str(path))).read_all() for path in folder.glob("*.arrow")}

"""Points the catalogs of a moved or copied warehouse at its own files."""

from pathlib import Path
from tempfile import TemporaryDirectory

from recommender.warehouse import durable
from recommender.warehouse.catalog import write_catalog
from recommender.warehouse.connection import plain_errors
from recommender.warehouse.layout import CATALOG_FILE
from recommender.warehouse.publishing import Writer
from recommender.warehouse.record import checked_run_id


def repair_catalogs(writer: Writer) -> list[Path]:
    """Rewrite the catalog of every kept run, each in one step, and restore the links. Gives the runs' folders."""
    warehouse = writer.warehouse
    writer.save()  # the catalogs name every history table, which format 1 does not have
    folders = warehouse.runs()
    for folder in folders:
        checked_run_id(warehouse, folder.name)
        # Named after the run, so that the next writer clears it if this process dies.
        with TemporaryDirectory(prefix=folder.name, dir=warehouse.work_folder) as scratch, plain_errors():
            draft = Path(scratch) / CATALOG_FILE
            write_catalog(folder, folder, draft)
            durable.sync(draft)
            # A log left by a client that wrote to the old file would be replayed into the new one.
            for place in (folder, warehouse.root):
                (place / f"{CATALOG_FILE}.wal").unlink(missing_ok=True)
            durable.move(draft, folder / CATALOG_FILE)
    links = (warehouse.current_link, warehouse.catalog_link)
    if warehouse.current_or_none() and not all(_is_relative_link(link) for link in links):
        writer.promote(checked_run_id(warehouse))
    return folders


def _is_relative_link(path: Path) -> bool:
    return path.is_symlink() and not path.readlink().is_absolute()

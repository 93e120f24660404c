"""Changes that a crash or a power cut leaves either done or not done."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def sync(path: Path) -> None:
    """Wait until a file's content, or a folder's list of names, is on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def sync_tree(folder: Path) -> None:
    # Together, so that the file system can commit many files in one write to its journal.
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(sync, [*folder.rglob("*"), folder]))


def move(source: Path, target: Path) -> None:
    """Put `source`, already synced, in the place of `target` in one step."""
    source.replace(target)
    sync(target.parent)


def point(link: Path, target: Path, scratch: Path) -> None:
    """Make `link` lead to `target` in one step. The link is relative, so it survives a move of their folder."""
    draft = scratch / f"{link.name}.link"
    draft.symlink_to(target.relative_to(link.parent))
    move(draft, link)

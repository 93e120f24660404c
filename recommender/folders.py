"""A place for caches and records, where the usual ones cannot be written."""

import atexit
import os
import shutil
import stat
import tempfile
from functools import cache
from pathlib import Path


@cache
def private_folder() -> Path:
    """This account's own temporary folder. What is in it gets loaded, so nobody else may write there."""
    folder = Path(tempfile.gettempdir(), f"recommender-account-{os.getuid()}")
    try:
        folder.mkdir(mode=0o700)
    except FileExistsError:
        found = folder.lstat()
        if found.st_uid != os.getuid() or not stat.S_ISDIR(found.st_mode) or found.st_mode & 0o077:
            folder = Path(tempfile.mkdtemp(prefix="recommender-account-"))
            atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder

"""Where caches and records are kept, which several layers need to know."""

import atexit
import os
import shutil
import stat
import tempfile
from functools import cache
from pathlib import Path

# At the root, and not in history/, which may be deleted: the runs can make that again.
FORGOTTEN_FILE, DESTINATIONS_FILE = "forgotten.json", "export-destinations.json"
WAREHOUSE_ENTRIES = ("runs", "history", "current", FORGOTTEN_FILE, DESTINATIONS_FILE)  # which are never sources


@cache
def private_folder() -> Path:
    """For an account with no home. What is in it gets loaded, so nobody else may write there."""
    folder = Path(tempfile.gettempdir(), f"recommender-account-{os.getuid()}")
    try:
        folder.mkdir(mode=0o700)
    except FileExistsError:
        found = folder.lstat()
        if found.st_uid != os.getuid() or not stat.S_ISDIR(found.st_mode) or found.st_mode & 0o077:
            folder = Path(tempfile.mkdtemp(prefix="recommender-account-"))
            atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder

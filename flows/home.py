"""What recommender keeps in Prefect's home. Nothing here imports Prefect."""

import fcntl
import os
import secrets
import sqlite3
from contextlib import closing, suppress
from importlib.metadata import version
from pathlib import Path

from recommender.folders import private_folder

LOGIN_FILE = "recommender-login"
SERVER_LOG = "recommender-server.log"


def prefect_home() -> Path:
    """Made if need be. An account with no home to write in gets a temporary one, which Prefect is told of."""
    if named := os.environ.get("PREFECT_HOME"):
        (home := Path(named).expanduser()).mkdir(parents=True, exist_ok=True, mode=0o700)
        return home
    with suppress(OSError, RuntimeError):  # the latter if the system knows of no home
        (home := Path.home() / ".prefect").mkdir(parents=True, exist_ok=True, mode=0o700)
        if os.access(home, os.W_OK):
            return home
    os.environ["PREFECT_HOME"] = str(private_folder() / "prefect")
    return prefect_home()


def login(chosen: str | None = None) -> str:
    """The `user:password` of every server that is started on this home. It is made once, unless one is `chosen`."""
    with os.fdopen(os.open(prefect_home() / LOGIN_FILE, os.O_RDWR | os.O_CREAT, 0o600), "r+", encoding="utf-8") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        os.fchmod(file.fileno(), 0o600)
        kept = file.read().strip()
        secret = chosen or kept or f"recommender:{secrets.token_urlsafe(24)}"
        if secret != kept:
            file.seek(0)
            file.truncate()
            file.write(secret)
    return secret


def database() -> Path:
    """The database of our servers. The user's prefect.db belongs to their own Prefect, which may be of any version.

    Prefect cannot open a database that a later version has migrated, so an older install gets another.
    """
    major, minor, patch = (int(part) if part.isdecimal() else 0 for part in version("prefect").split(".")[:3])
    ours = major * 1_000_000 + minor * 1_000 + patch
    (file := prefect_home() / "recommender.db").touch(0o600)
    with closing(sqlite3.connect(file, timeout=60)) as connection:
        [newest] = connection.execute("pragma user_version").fetchone()
        if newest < ours:
            connection.execute(f"pragma user_version = {ours}")
    if newest > ours:
        (file := file.with_stem(f"recommender-{version('prefect')}")).touch(0o600)
    return file

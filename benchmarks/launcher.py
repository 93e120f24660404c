"""Run a command, and write its seconds, peak megabytes and exit status to a file: launcher.py FILE COMMAND...

Linux counts a parent's peak memory as its child's, so a measured command needs a parent as small as this one.
"""

import os
import sys
import time

if __name__ == "__main__":
    started = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
    seconds = time.perf_counter() - started
    megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    with os.fdopen(os.open(sys.argv[1], os.O_WRONLY), "w") as figures:
        print(seconds, megabytes, os.waitstatus_to_exitcode(status), file=figures)

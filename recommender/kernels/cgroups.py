"""The limits that a container or a systemd unit sets on this process. The tightest of its groups' applies."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_PROCESS = Path("/proc/self")


def memory_limits() -> Iterator[int]:
    """In bytes."""
    for group in _groups("memory"):
        yield from _numbers(group, "memory.max", "memory.limit_in_bytes")


def cpu_limits() -> Iterator[float]:
    """In cores."""
    for group in _groups("cpu"):
        match _numbers(group, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"):
            case [quota, period]:
                yield quota / period


def _numbers(group: Path, *files: str) -> list[int]:
    """Each version of cgroups has its own files, and writes "max" or -1 for no limit."""
    words = (word for name in files for word in _text(group / name).split())
    return [int(word) for word in words if word.isdecimal()]


def _groups(controller: str) -> Iterator[Path]:
    """The folder of the process's group, and those above it."""
    memberships = (line.split(":", 2) for line in _text(_PROCESS / "cgroup").splitlines())
    own = {name: Path(path) for _, names, path in memberships for name in names.split(",")}  # version 2 has no name
    for mount in map(str.split, _text(_PROCESS / "mountinfo").splitlines()):
        (root, folder), (kind, *_, options) = mount[3:5], mount[mount.index("-") + 1 :]
        if kind == "cgroup2" or (kind == "cgroup" and controller in options.split(",")):
            group = own.get("" if kind == "cgroup2" else controller, Path(root))
            inside = group.relative_to(root) if group.is_relative_to(root) else Path()  # a container sees only a part
            yield from (Path(folder, part) for part in (inside, *inside.parents))


def _text(file: Path) -> str:
    with suppress(OSError):
        return file.read_text(encoding="utf-8", errors="surrogateescape")
    return ""

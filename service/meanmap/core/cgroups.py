"""The limits that a container, or systemd, puts on this process. A group is also bound by those above it."""

from functools import cache
from pathlib import Path

import psutil

_ROOT, _MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


@cache
def cpu_quota(root: Path = _ROOT, membership: Path = _MEMBERSHIP) -> int | None:
    """In whole cores, rounded down so that threads are not throttled. joblib rounds up, and reads the root alone."""
    version_1 = _words(root / "cpu/cpu.cfs_quota_us") + _words(root / "cpu/cpu.cfs_period_us")
    settings = [*_settings("cpu.max", root, membership), version_1]
    quotas = [int(words[0]) // int(words[1]) for words in settings if len(words) == 2 and words[0].isdecimal()]
    return max(1, min(quotas)) if quotas else None


def memory_limit(root: Path = _ROOT, membership: Path = _MEMBERSHIP) -> int:
    """In bytes; the machine's memory if nothing is tighter."""
    settings = [*_settings("memory.max", root, membership), _words(root / "memory/memory.limit_in_bytes")]
    limits = [int(words[0]) for words in settings if words and words[0].isdecimal()]
    return min([int(psutil.virtual_memory().total), *limits])


def _settings(name: str, root: Path, membership: Path) -> list[list[str]]:
    """Under version 2: that file of this process's group, and of each group above it."""
    own = next((Path(line[4:]) for line in _words(membership) if line.startswith("0::/")), Path())
    return [_words(root / group / name) for group in (own, *own.parents)]


def _words(path: Path) -> list[str]:
    try:
        return path.read_text().split()
    except OSError:
        return []

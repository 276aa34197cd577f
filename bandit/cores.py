"""How many cores this process may use."""

import contextlib
import math
import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path, PurePosixPath

CGROUPS = Path("/sys/fs/cgroup")
MEMBERSHIP = Path("/proc/self/cgroup")


def usable_cores() -> int:
    """The tightest of the affinity mask, the CPU quotas and Slurm's grant."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(min([allowed, *_quotas(CGROUPS, MEMBERSHIP), *_slurm_grant()]), 1)


def _slurm_grant() -> Iterator[int]:
    """Slurm enforces it only where the site has set that up."""
    grant = os.environ.get("SLURM_CPUS_PER_TASK") or os.environ.get("SLURM_CPUS_ON_NODE", "")
    if grant.isdecimal():
        yield int(grant)


@cache  # reading them takes longer than a small simulation
def _quotas(root: Path, membership: Path) -> list[int]:
    """Ray and loky read only the root's quota, and so miss that of a systemd unit or a batch job."""
    quotas = []
    for group in _groups(membership):
        with contextlib.suppress(OSError, ValueError):  # version 2, where "max" is no limit
            quota, period = (root / group / "cpu.max").read_text().split()
            quotas.append(math.ceil(int(quota) / int(period)))
        with contextlib.suppress(OSError, ValueError):  # version 1, where -1 is
            quota = (root / "cpu" / group / "cpu.cfs_quota_us").read_text()
            period = (root / "cpu" / group / "cpu.cfs_period_us").read_text()
            if int(quota) > 0:
                quotas.append(math.ceil(int(quota) / int(period)))
    return quotas


def _groups(membership: Path) -> Iterator[PurePosixPath]:
    """This process's control groups for CPU time, and all above them."""
    with contextlib.suppress(OSError):
        for line in membership.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or "cpu" in controllers.split(","):
                group = PurePosixPath(path.lstrip("/"))
                yield group
                yield from group.parents

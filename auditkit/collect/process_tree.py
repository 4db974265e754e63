"""Ending a server and all that it started. Run as a program, this does it when the auditor's own process has gone."""

import os
import signal
import sys
import time
from contextlib import suppress

import psutil

MARK = "AUDITKIT_RUN"  # in the environment of all that one server starts
_SECONDS_BEFORE_KILL = 2.0


def members(pid: int, mark: str, since: float) -> set[psutil.Process]:
    """The server and what it started. The mark finds a child that has left the group and lost its parent.

    It is looked for only in processes that began `since` the auditor's own.
    """
    family: set[psutil.Process] = set()
    with suppress(psutil.Error):
        family = {psutil.Process(pid), *psutil.Process(pid).children(recursive=True)}
    for other in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if other.create_time() >= since and other.environ().get(MARK) == mark:
                family.add(other)
    return family


def _alive(member: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return member.is_running() and member.status() != psutil.STATUS_ZOMBIE
    return False


def end(family: set[psutil.Process], group: int) -> None:
    """Ask each one to end, give them time to clean up, and kill those that are left."""
    for member in family:
        with suppress(psutil.Error):
            member.terminate()
    deadline = time.monotonic() + _SECONDS_BEFORE_KILL
    while any(map(_alive, family)) and time.monotonic() < deadline:
        time.sleep(0.01)
    for member in family:
        with suppress(psutil.Error):
            member.kill()
    if sys.platform != "win32":
        with suppress(OSError):
            os.killpg(group, signal.SIGKILL)


if __name__ == "__main__":
    sys.stdin.read()  # the auditor holds the other end, so this returns however the auditor dies
    end(members(int(sys.argv[1]), sys.argv[2], float(sys.argv[3])), int(sys.argv[1]))

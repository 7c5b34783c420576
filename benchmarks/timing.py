"""Measuring time and memory."""

import ctypes
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import torch


def timed(task):
    started = time.perf_counter()
    result = task()
    return time.perf_counter() - started, result


def fastest(task, seconds):
    """The shortest of at least two calls, which go on for `seconds` after the first."""

    def finished():
        task()
        if torch.cuda.is_available():
            torch.cuda.synchronize()

    times = []
    while len(times) < 2 or sum(times[1:]) < seconds:
        times.append(timed(finished)[0])
    return min(times)


def _resident(field):
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def with_peak(task):
    """The task's result, and the most megabytes that it added: on the GPU if there is one, else to this process."""
    if torch.cuda.is_available():
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        return task(), (torch.cuda.max_memory_allocated() - before) / 2**20
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = _resident("VmRSS")
    return task(), _resident("VmHWM") - before


def python(*arguments, folder=None):
    """A Python process's seconds and peak megabytes. A small parent starts it, since a child inherits the peak."""
    parent = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], capture_output=True, check=True); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-S", "-c", parent, sys.executable, *map(os.fspath, arguments)]
    seconds, printed = timed(lambda: subprocess.check_output(command, cwd=folder))
    return seconds, int(printed) / 1024

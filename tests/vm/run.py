#!/usr/bin/env python3
"""Usage: run.py FOLDER PATTERN. Runs the matching checks with the arm64 programs in FOLDER."""
import fnmatch
import os
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import guest
import check_counters, check_stacks, check_system  # Each adds to CHECKS.
from support import CHECKS, text


def passes(check, folder):
    try:
        assert (folder / check.name).is_dir(), f"the guest did not get that far: see {folder}/console"
        os.chdir(folder / check.name)
        assert text("status") == "0\n", "its script failed:\n" + text("log")
        check.judge()
    except Exception:
        print(f"FAIL {check.name}, with its files in {folder / check.name}")
        print(traceback.format_exc(limit=-2))
        return False
    print(f"ok   {check.name}")
    return True


def main():
    build = Path(sys.argv[1]).resolve()
    checks = [check for check in CHECKS if fnmatch.fnmatch(check.name, sys.argv[2])]
    scripts = {}
    for check in checks:
        scripts.setdefault(check.machine, {})[check.name] = check.script
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        runs = {machine: pool.submit(guest.run, build, machine, scripts[machine]) for machine in scripts}
    passed = sum(passes(check, runs[check.machine].result()) for check in checks)
    print(f"{passed} passed, {len(checks) - passed} failed")
    return 0 if checks and passed == len(checks) else 1


sys.exit(main())

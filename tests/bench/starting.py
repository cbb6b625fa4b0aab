"""The commands that take milliseconds."""
import os
import time

from harness import *

TRACEPOINTS = "/sys/kernel/tracing/events"


def least(arguments, theirs, runs=15):
    """The most that any tool could gain: see least.c."""
    ours, theirs = in_turn(Runs(f"{TOOLS}/least {arguments}"), Runs(theirs), runs=runs)
    row("... the system calls alone, in place of prec", ours["wall"], theirs["wall"])


def start():
    section("Starting")
    race("Record `/bin/true`, perf by default", f"{PREC} -q /bin/true", f"{PERF} record -q /bin/true", times=50, runs=5)
    cold = Runs(f"{PREC} -q /bin/true")
    for _ in range(RUNS):
        time.sleep(1.5)
        cold.add()
    row("... with no counter open on the machine for a second", cold["wall"])
    with running(f"{PREC} stat -e dummy -- sleep 600"):
        race("Record `/bin/true`", f"{PREC} -q /bin/true", f"{PERF_RECORD} -B /bin/true", times=5, runs=15)
        race("`stat /bin/true`", f"{PREC} stat /bin/true", f"{PERF} stat /bin/true", times=5, runs=15)
        least("stat /bin/true", f"{PERF} stat /bin/true")
        # As root, perf mounts tracefs when it first needs it.
        output(f"{PERF} list")
        race("`list`", f"{PREC} list", f"{PERF} list", times=5, runs=15)
        if os.access(TRACEPOINTS, os.R_OK):
            least(f"list {TRACEPOINTS}", f"{PERF} list")
        race("`explain`", f"{PREC} explain cycles:u,page-faults/period=9/", runs=15)
        with running(f"{WORKLOADS}/crowd 2000") as crowd:
            crowd.stdout.readline()
            perf_attach = f"{PERF_RECORD} -B -p {crowd.pid} -- true"
            race("Attach to 2,000 threads", f"{PREC} -q -p {crowd.pid} -- true", perf_attach, times=5, runs=7)
            least(f"attach {crowd.pid}", perf_attach, runs=7)

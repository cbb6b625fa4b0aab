"""The commands that take milliseconds."""
import time

from harness import *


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
        race("`list`", f"{PREC} list", f"{PERF} list", times=5, runs=15)
        race("`explain`", f"{PREC} explain cycles:u,page-faults/period=9/", runs=15)
        with running(f"{WORKLOADS}/crowd 2000") as crowd:
            crowd.stdout.readline()
            race("Attach to 2,000 threads", f"{PREC} -q -p {crowd.pid} -- true", f"{PERF_RECORD} -B -p {crowd.pid} -- true", times=5)

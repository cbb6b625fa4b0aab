"""The views and exports, on traces and on perf.data."""
import os
import shutil
import time
from functools import cache

import programs
from harness import *
from recording import million


@cache
def small():
    in_turn(recording("", programs.python(4), "small.prec"), perf_recording("", programs.python(4), "small.perf"), runs=1)


def views():
    name, ours, _ = million("")
    section(f"Views of {ours['samples'][0]:,} samples without stacks")
    mine, perfs = f"-i {name}.prec", f"-i {name}.perf"
    race("Histogram", f"{PREC} report --stdio {mine}", f"{PERF_REPORT} {perfs}", times=20)
    for key in ("comm", "pid", "tid", "dso", "sym"):
        theirs = key.replace("tid", "pid")  # perf's pid is the thread.
        mine_runs, perf_runs = in_turn(Runs(f"{PREC} report --stdio --sort {key} {mine}"), Runs(f"{PERF_REPORT} --sort {theirs} {perfs}"))
        row(f"`--sort {key}`", mine_runs["wall"], perf_runs["wall"], times=5)
    row("`--sort cpu`", in_turn(Runs(f"{PREC} report --stdio --sort cpu {mine}"))[0]["wall"])
    race("`script`", f"{PREC} script {mine}", f"{PERF} script {perfs}", times=5)
    hottest = "_PyEval_EvalFrameDefault"
    race("`annotate`", f"{PREC} annotate {mine} {hottest}", f"{PERF} annotate --stdio {perfs} -s {hottest}", times=5)
    race("`diff`", f"{PREC} diff {name}.prec {name}.prec", f"{PERF} diff {name}.perf {name}.perf", times=5)

    small()
    section(f"Views of {trace_facts('small.prec')['samples']:,} samples without stacks")
    race("Histogram", f"{PREC} report --stdio -i small.prec", f"{PERF_REPORT} -i small.perf", times=5)
    race("`--sort srcline`", f"{PREC} report --stdio --sort srcline -i small.prec", f"{PERF_REPORT} --sort srcline -i small.perf", times=100)
    race("`script`", f"{PREC} script -i small.prec", f"{PERF} script -i small.perf", times=5)
    race("`annotate`", f"{PREC} annotate -i small.prec {hottest}", f"{PERF} annotate --stdio -i small.perf -s {hottest}", times=5)
    race("`diff`", f"{PREC} diff small.prec small.prec", f"{PERF} diff small.perf small.perf", times=5)


def first_screen(path):
    """From starting the browser in tmux until its histogram is there."""
    tmux = "tmux -S tmux.sock"
    output(f"{tmux} new -d -x 120 -y 40 cat")
    started = time.monotonic()
    output(f"{tmux} new-window {PREC} report -i {path}")
    while "%" not in output(f"{tmux} capture-pane -p"):
        time.sleep(0.002)
    seconds = time.monotonic() - started
    output(f"{tmux} kill-server")
    time.sleep(0.1)
    return seconds


def stack_views():
    big = programs.on_every_cpu(programs.python(24 / programs.CPUS))
    in_turn(recording("-F 25000 -g", big, "big.prec"), recording("-g", programs.python(2), "little.prec"), runs=1)
    for path in ("big.prec", "little.prec"):
        section(f"Views of {trace_facts(path)['samples']:,} samples with stacks", "Plain report")
        plain = race("Plain report", f"{PREC} report --stdio -i {path}")["wall"]
        row("The browser's first screen", [first_screen(path) for _ in range(RUNS)], plain, times=0.33)
        row("`flame`", in_turn(Runs(f"{PREC} flame -i {path} -o flame.html"))[0]["wall"], plain, times=0.33)
        exports = [f"export --format {name} -o exported" for name in ("folded", "pprof", "speedscope", "firefox", "perf")]
        for view in ["report --stdio --children -g", "script", *exports]:
            row(f"`{view.removesuffix(' -o exported')}`", in_turn(Runs(f"{PREC} {view} -i {path}"))[0]["wall"], plain)


def perf_data():
    section("Reading perf.data")
    once(f"{PERF_RECORD} -e cpu-clock -F 15000 -m 4096 {DWARF} -o dwarf.perf -- {programs.python(7)}")
    size = f"{os.path.getsize('dwarf.perf') / 2**30:.2f} GB"
    ours = race(f"Call graph of {size} of stack dumps", f"{PREC} report --stdio --children -g --no-inline -i dwarf.perf", f"{PERF_REPORT} --no-inline -i dwarf.perf", times=25)
    if shutil.which("samply"):
        samply = in_turn(Runs("samply import --save-only -o samply.json dwarf.perf"))[0]
        row("... beside `samply import --save-only`", ours["wall"], samply["wall"], times=2)
    os.remove("dwarf.perf")
    name, _, theirs = million("")
    race(f"Histogram of {theirs['samples'][0]:,} samples", f"{PREC} report --stdio -i {name}.perf", f"{PERF_REPORT} -i {name}.perf", times=8)

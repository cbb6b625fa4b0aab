"""The views and exports, on traces and on perf.data."""
import os
import shutil
import time
from functools import cache

import programs
from harness import *
from recording import SURE_HERTZ, million

SOURCE_KEYS = ("srcline", "srcfile", "inline")
EXPORTS = ("folded", "pprof", "speedscope", "firefox", "perf")
PYTHON_HOTTEST = "_PyEval_EvalFrameDefault"


def race_views(name, hottest):
    """The views that both tools have, on NAME.prec and NAME.perf. Only prec looks for inlined frames."""
    race("`script`", f"{PREC} script -i {name}.prec", f"{PERF} script --no-inline -i {name}.perf", times=5)
    race("`annotate`", f"{PREC} annotate -i {name}.prec {hottest}", f"{PERF} annotate --stdio -i {name}.perf -s {hottest}", times=5)
    race("`diff`", f"{PREC} diff {name}.prec {name}.prec", f"{PERF} diff {name}.perf {name}.perf", times=5)


@cache
def small():
    command = programs.for_samples(programs.python, 16000, 4000)
    in_turn(recording("", command, "small.prec"), perf_recording("", command, "small.perf"), runs=1)


def views():
    name, ours, _ = million()
    section(f"Views of {ours['samples'][0]:,} samples without stacks")
    mine, perfs = f"-i {name}.prec", f"-i {name}.perf"
    race("Histogram", f"{PREC} report --stdio {mine}", f"{PERF_REPORT} {perfs}", times=20, runs=MANY_RUNS)
    for key in ("comm", "pid", "tid", "dso", "sym"):
        theirs = key.replace("tid", "pid")  # perf's pid is the thread.
        race(f"`--sort {key}`", f"{PREC} report --stdio --sort {key} {mine}", f"{PERF_REPORT} --sort {theirs} {perfs}", times=5)
    # perf records no CPU by default, and takes minutes over the lines of so many samples.
    for key in ("cpu", *SOURCE_KEYS):
        race(f"`--sort {key}`", f"{PREC} report --stdio --sort {key} {mine}")
    race_views(name, PYTHON_HOTTEST)

    small()
    section(f"Views of {trace_facts('small.prec')['samples']:,} samples without stacks")
    race("Histogram", f"{PREC} report --stdio -i small.prec", f"{PERF_REPORT} -i small.perf", times=5)
    race("`--sort srcline`", f"{PREC} report --stdio --sort srcline -i small.prec", f"{PERF_REPORT} --sort srcline -i small.perf", times=100)
    for key in SOURCE_KEYS[1:]:
        race(f"`--sort {key}`", f"{PREC} report --stdio --sort {key} -i small.prec")
    race_views("small", PYTHON_HOTTEST)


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


def for_a_million(program):
    return programs.for_samples(program, 1.03e6, SURE_HERTZ, programs.CPUS)


def beside_plain_report(path):
    section(f"Views of {trace_facts(path)['samples']:,} samples with stacks", "Plain report")
    plain, _ = race("Plain report", f"{PREC} report --stdio -i {path}")
    row("The browser's first screen", [first_screen(path) for _ in range(RUNS)], plain["wall"], times=0.33)
    for view in ["flame", "flame --no-inline", "flame --format svg", *(f"export --format {name}" for name in EXPORTS)]:
        runs = in_turn(Runs(f"{PREC} {view} -i {path} -o written", lambda _: {"bytes": os.path.getsize("written")}))[0]
        cost_rows(f"`{view}`", runs, plain, times=0.33 if view == "flame" else None)
        row("... bytes", runs["bytes"], unit="B")
    reports = [f"report --stdio --sort {key}" for key in ("comm", "pid", "tid", "cpu", "dso", "sym", *SOURCE_KEYS)]
    for view in [*reports, "report --stdio --children -g", "script"]:
        cost_rows(f"`{view}`", in_turn(Runs(f"{PREC} {view} -i {path}"))[0], plain)


def stack_views():
    in_turn(recording(f"-F {SURE_HERTZ} -g", for_a_million(programs.python), "big.prec"), runs=1)
    beside_plain_report("big.prec")

    # perf needs minutes to unwind so many stack dumps, so here both read the same kernel chains.
    once(f"{PERF_RECORD} -e cpu-clock -F {SURE_HERTZ} --call-graph fp -o chains.perf -- {for_a_million(programs.with_frame_pointers)}")
    output(f"{PREC} convert -i chains.perf -o chains.prec")
    section(f"Views of {trace_facts('chains.prec')['samples']:,} samples with frame-pointer stacks")
    race_views("chains", "main")
    os.remove("chains.perf")

    in_turn(recording("-g", programs.python(2), "little.prec"), perf_recording(DWARF, programs.python(2), "little.perf"), runs=1)
    beside_plain_report("little.prec")
    section(f"Views of {trace_facts('little.prec')['samples']:,} samples with stacks, beside `perf record {DWARF}`")
    race_views("little", PYTHON_HOTTEST)


def perf_data():
    section("Reading perf.data")
    once(f"{PERF_RECORD} -e cpu-clock -F 15000 -m 4096 {DWARF} -o dwarf.perf -- {programs.for_samples(programs.python, 2**30 / 8400, 15000)}")
    size = f"{os.path.getsize('dwarf.perf') / 2**30:.2f} GB"
    ours, _ = race(f"Call graph of {size} of stack dumps", f"{PREC} report --stdio --children -g --no-inline -i dwarf.perf", f"{PERF_REPORT} --no-inline -i dwarf.perf", times=25)
    if shutil.which("samply"):
        samply = in_turn(Runs("samply import --save-only -o samply.json dwarf.perf"))[0]
        row("... beside `samply import --save-only`", ours["wall"], samply["wall"], times=2)
    os.remove("dwarf.perf")
    name, _, theirs = million()
    race(f"Histogram of {theirs['samples'][0]:,} samples", f"{PREC} report --stdio -i {name}.perf", f"{PERF_REPORT} -i {name}.perf", times=8, runs=MANY_RUNS)

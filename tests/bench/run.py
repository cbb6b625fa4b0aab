#!/usr/bin/env python3
"""Prints prec beside perf as Markdown tables. Arguments name the sections to run; default all."""
import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from functools import cache

import programs
from harness import *

MB = 2**20
DWARF = "--call-graph dwarf"
PERF_REPORT = f"{PERF} report --stdio"


@contextlib.contextmanager
def running(command):
    process = subprocess.Popen(command.split(), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    try:
        yield process
    finally:
        process.terminate()
        process.wait()


@cache
def million(flags):
    """Traces of about 1,000,000 samples from both tools."""
    command = programs.on_every_cpu(programs.python(14 / programs.CPUS))
    name = "million" + flags.replace(" ", "")
    ours, theirs = in_turn(recording(f"-F 50000 {flags}", command, f"{name}.prec"), perf_recording(f"-F 50000 {flags}", command, f"{name}.perf"), runs=1)
    return name, ours, theirs


@cache
def small():
    in_turn(recording("", programs.python(4), "small.prec"), perf_recording("", programs.python(4), "small.perf"), runs=1)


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


def flat():
    section("Recording without stacks")
    command = programs.python(6)
    ours, theirs = in_turn(recording("-F 15000", command), perf_recording("-F 15000 -z", command))
    row("Samples of Python at 15 kHz", ours["samples"], unit="")
    row("Bytes a sample, perf with `-z`", ours["bytes"], theirs["bytes"], "B", times=2.5)
    row("Recorder's CPU", ours["cpu"], theirs["cpu"], times=2)
    _, ours, theirs = million("")
    row("Samples lost, every CPU busy at 50 kHz", ours["lost"], unit="", most=0)
    row("... recorder's memory", ours["own_memory"], theirs["own_memory"], "MB", most=50 * MB)


def stacks_of(name, command, hertz, views=True):
    ours, theirs = in_turn(recording(f"-F {hertz} -g", command), perf_recording(f"-F {hertz} -z {DWARF}", command))
    row(f"**{name}**: samples at {hertz} Hz", ours["samples"], unit="")
    row("Bytes a sample", ours["bytes"], theirs["bytes"], "B", times=30)
    row("Recorder's CPU a sample", ours["cost"], theirs["cost"], times=3)
    row("Recorder's memory", ours["own_memory"], theirs["own_memory"], "MB", most=50 * MB)
    row("Stacks that reach their root", ours["whole"], unit="%", least=99.5)
    row("Samples lost", ours["lost"], unit="", most=0)
    if views:
        race("Call graph, no inlines", f"{PREC} report --stdio --children -g --no-inline", f"{PERF_REPORT} --no-inline", times=100, memory_times=20)
        row("Call graph with inlines", in_turn(Runs(f"{PREC} report --stdio --children -g"))[0]["wall"])


def stacks():
    section("Stacks, beside `perf record -z --call-graph dwarf`")
    stacks_of("Python", programs.python(5.5), 15000)
    stacks_of("cc1plus", programs.compiler(0), 10000)
    stacks_of("node", programs.node(5), 10000)
    busy = in_turn(recording("-F 10000 -g", programs.on_every_cpu(programs.python(3))))[0]
    row("Samples lost, every CPU busy at 10 kHz", busy["lost"], unit="", most=0)
    row("... stacks that reach their root", busy["whole"], unit="%", least=99.5)


def others():
    section("Other workloads, beside `perf record -z --call-graph dwarf`")
    stacks_of("C++ templates", programs.templates(2), 10000, views=False)
    stacks_of("Rust iterators", programs.rust(2), 10000, views=False)
    stacks_of("500 compiler runs", programs.build(0), 4000, views=False)
    stacks_of("Redis", programs.server(3), 4000, views=False)
    stacks_of("Pipes, in the kernel", programs.kernel(2), 4000, views=False)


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


def slowdown():
    section("The profiled program's run time", "Floor")
    command = f"{TOOLS}/measure inner.json {programs.python(1)}"

    def timed(recorder):
        return Runs(f"{recorder} {command}", lambda _: {"inner": json.load(open("inner.json"))["wall"]})

    row("Not profiled", in_turn(timed(""), runs=RUNS + 2)[0]["inner"])
    for hertz in (1000, 4000, 20000):
        for flag, kind, perf_flag in (("", "flat", ""), ("-g", "stacks", DWARF)):
            ours, floor, perfs = in_turn(timed(f"{PREC} -q -e cpu-clock -F {hertz} {flag} --"), timed(f"{TOOLS}/floor {hertz} {kind}"), timed(f"{PERF_RECORD} -B -e cpu-clock -F {hertz} {perf_flag} --"), runs=RUNS + 2)
            row(f"`-F {hertz} {flag}` (perf: {show(perfs['inner'], 's')})".replace(" `", "`"), ours["inner"], floor["inner"], times=0.95)


def growth():
    section("Growth: ten times the input", "A tenth")

    def tenfold(what, flags, command_for):
        tenth, whole = in_turn(*(recording(flags, command_for(n), f"growth{n}.prec") for n in (1, 10)), runs=1)
        row(f"**{what}**: samples", whole["samples"], tenth["samples"], "")
        row("Recorder's CPU", whole["cpu"], tenth["cpu"], times=0.09)
        row("Recorder's memory", whole["own_memory"], tenth["own_memory"], "MB", most=50 * MB)
        tenth, whole = in_turn(*(Runs(f"{PREC} report --stdio -i growth{n}.prec") for n in (1, 10)))
        row("Histogram", whole["wall"], tenth["wall"], times=0.09)
        row("... memory", whole["memory"], tenth["memory"], "MB")

    # Ten clocks at once give ten million samples in a bearable time.
    clocks = "-F 20000" + " -e task-clock" * 9
    tenfold("Samples", clocks, lambda n: programs.on_every_cpu(f"timeout {5 * n / programs.CPUS} {programs.python(1000)}"))
    tenfold("Processes", "-g", lambda n: programs.build(0, 50 * n))
    tenfold("Threads", "-g", lambda n: programs.script(f"threads{n}.sh", f"touch go; {WORKLOADS}/crowd {1000 * n}; rm go"))
    mappings = "import mmap; f = open('/bin/sh', 'rb'); kept = [mmap.mmap(f.fileno(), 4096, prot=5) for _ in range({})]"
    tenfold("Mappings", "-g", lambda n: f'{sys.executable} -c "{mappings.format(1500 * n)}"')


def many_cpus():
    section("One recorder fed from 256 synthetic rings, with stacks", "-")
    runs = [json.loads(output(f"{TOOLS}/many_cpus 256 {programs.python(5)}")) for _ in range(RUNS)]
    row("Samples a second, each reader", [run["reader"] for run in runs], unit="")
    row("Samples a second, the writer", [run["writer"] for run in runs], unit="")
    row("Busy CPUs served at 4 kHz", [run["writer"] // 4000 for run in runs], unit="", least=256)


def soak():
    seconds = int(os.environ.get("SOAK_SECONDS") or 600)
    section(f"{seconds} s of `-g -F 1000 --ring 8M` on a loop that compiles, runs and deletes programs", "First half")
    programs.script("program.c", "int main(void) { for (volatile int i = 0; i < N; i++); }\n")
    loop = programs.script("soak.sh", f"while ((SECONDS < {seconds})); do gcc -O2 -DN=$((RANDOM * 300)) -o app$$ program.c && ./app$$; rm app$$; done")
    looks = []
    with running(f"{TOOLS}/measure measured.json {PREC} -q -e cpu-clock -g -F 1000 --ring 8M -- {loop}") as measure:
        time.sleep(1)
        pid = int(output(f"pgrep -P {measure.pid}"))
        while len(looks) < seconds - 3:
            with open(f"/proc/{pid}/statm") as pages:
                looks.append((int(pages.read().split()[1]) * os.sysconf("SC_PAGESIZE"), len(os.listdir(f"/proc/{pid}/fd"))))
            time.sleep(0.99)
        measure.wait()
    first, second = looks[: len(looks) // 2], looks[len(looks) // 2 :]
    row("Most memory, second half", [max(memory for memory, _ in second)], [max(memory for memory, _ in first)], "MB", times=0.9)
    row("Most descriptors, second half", [max(fds for _, fds in second)], [max(fds for _, fds in first)], "", times=0.9)
    row("Samples lost", [trace_facts("prec.data")["lost"]], unit="", most=0)
    figures = json.load(open("measured.json"))
    row("prec's share of one CPU", [100 * figures["cpu"] / figures["wall"]], unit="%", most=1)


SECTIONS = {f.__name__: f for f in (start, flat, stacks, others, views, stack_views, perf_data, slowdown, growth, many_cpus, soak)}


def main():
    names = sys.argv[1:] or list(SECTIONS)
    if set(names) - set(SECTIONS):
        raise SystemExit("the sections are: " + " ".join(SECTIONS))
    model = output("lscpu | sed -n 's/^Model name: *//p'").strip()
    print(f"{output(PERF + ' --version').strip()}, Linux {os.uname().release}, {programs.CPUS} CPUs ({model}). Medians, ± half the range.")
    with tempfile.TemporaryDirectory(prefix="prec-bench-") as scratch:
        os.chdir(scratch)
        os.environ.update(HOME=scratch, XDG_CACHE_HOME=scratch, RUSTUP_HOME=os.environ.get("RUSTUP_HOME", os.path.expanduser("~/.rustup")))
        os.environ.pop("DEBUGINFOD_URLS", None)
        # Fills prec's cache of kernel names, as any earlier recording would have.
        output(f"{PREC} -q -- dd if=/dev/zero of=/dev/null count=20000")
        failed = False
        for name in names:
            try:
                SECTIONS[name]()
            except CommandFailed as failure:
                print(f"\n{name}: {failure}", flush=True)
                failed = True
    sys.exit(failed)


main()

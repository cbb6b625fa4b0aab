"""What recording costs: bytes, the recorder's CPU and memory, and the profiled program's time."""
import json
import os
import sys
import time
from functools import cache

import programs
from harness import *

# Above this, the timers of some virtual machines fall behind.
SURE_HERTZ = 20000
SOAKING = "-g -F 1000 --ring 8M"


def on_busy_cpus(name, samples, hertz):
    command = programs.for_samples(programs.python, samples, hertz, programs.CPUS)
    return in_turn(recording(f"-F {hertz}", command, f"{name}.prec"), perf_recording(f"-F {hertz}", command, f"{name}.perf"), runs=1)


@cache
def million():
    """Traces of about 1,000,000 samples from both tools."""
    return "million", *on_busy_cpus("million", 1e6, SURE_HERTZ)


def flat():
    section("Recording without stacks")
    command = programs.for_samples(programs.python, 1e5, 15000)
    ours, theirs = in_turn(recording("-F 15000", command), perf_recording("-F 15000 -z", command))
    row("Samples of Python at 15 kHz", ours["samples"], unit="")
    row("Bytes a sample, perf with `-z`", ours["bytes"], theirs["bytes"], "B", times=2.5)
    row("Recorder's CPU", ours["cpu"], theirs["cpu"], times=2)
    ours, theirs = on_busy_cpus("fast", 5e5, 50000)
    row("Samples lost, every CPU busy at 50 kHz", ours["lost"], unit="", most=0)
    row("... recorder's memory", ours["own_memory"], theirs["own_memory"], "MB", most=50 * MB)


def replayed(cpus, hertz, seconds, command):
    """See many_cpus.c."""
    return json.loads(output(f"{TOOLS}/many_cpus {cpus} {hertz} {seconds} {command}").splitlines()[-1])


def parts_of_cost(command, hertz, captured, perf_cost):
    """What is left of a recording's CPU time when it does not wait for memory after each sleep."""
    samples = int(output(f"{TOOLS}/measure measured.json {TOOLS}/floor {hertz} stacks {command}").split()[-1])
    floor = json.load(open("measured.json"))["cpu"] / samples
    rates = replayed(1, hertz, *captured)
    row("... the floor's: rings and wakeups", [floor])
    row("... that, and the same work done with no pause", [floor + 1 / rates["reader"] + 1 / rates["writer"]], perf_cost)


def stacks_of(name, command, hertz, views=True, parts=True, alive=None):
    """`alive` is for a JIT, whose code is read from its process: seconds, and a command that outlasts them."""
    ours, theirs = in_turn(recording(f"-F {hertz} -g", command), perf_recording(f"-F {hertz} -z {DWARF}", command))
    row(f"**{name}**: samples at {hertz} Hz", ours["samples"], unit="")
    row("Bytes a sample", ours["bytes"], theirs["bytes"], "B", times=30)
    row("Recorder's CPU a sample", ours["cost"], theirs["cost"], times=3)
    if parts:
        parts_of_cost(command, hertz, alive or (0, command), theirs["cost"])
    row("Recorder's memory", ours["own_memory"], theirs["own_memory"], "MB", most=50 * MB)
    row("Stacks that reach their root", ours["whole"], unit="%", least=99.5)
    row("Samples lost", ours["lost"], unit="", most=0)
    if views:
        graph = f"{PREC} report --stdio --children -g --no-inline"
        _, perf_runs = race("Call graph, no inlines", graph, f"{PERF_REPORT} --no-inline", times=100, memory_times=20, runs=MANY_RUNS)
        row("... cut at perf's depth of 127 frames", in_turn(Runs(f"{graph} --max-stack 127"), runs=MANY_RUNS)[0]["wall"], perf_runs["wall"])
        row("Call graph with inlines", in_turn(Runs(f"{PREC} report --stdio --children -g"))[0]["wall"])
    return ours


def stacks():
    section("Stacks, beside `perf record -z --call-graph dwarf`")
    for pause in (0, 16000):
        row(f"A load from memory after {pause // 1000} ms of sleep", [float(output(f"{TOOLS}/cold_loads {pause}")) for _ in range(RUNS)])
    stacks_of("Python", programs.for_samples(programs.python, 1e5, 15000), 15000)
    long_run = stacks_of("cc1plus", programs.compiler(0), 10000)
    short_runs = stacks_of("500 compiler runs", programs.build(0), 10000, views=False)
    row("CPU a sample, beside prec's own on the one long cc1plus", short_runs["cost"], long_run["cost"], times=1)
    stacks_of("node", programs.for_samples(programs.node, 1e5, 15000), 15000, alive=(7, programs.node(1000)))
    busy = in_turn(recording("-F 10000 -g", programs.on_every_cpu(programs.python(3))))[0]
    row("Samples lost, every CPU busy at 10 kHz", busy["lost"], unit="", most=0)
    row("... stacks that reach their root", busy["whole"], unit="%", least=99.5)


def others():
    section("Other workloads, beside `perf record -z --call-graph dwarf`")
    stacks_of("C++ templates", programs.templates(2), 10000, views=False, parts=False)
    stacks_of("Rust iterators", programs.rust(2), 10000, views=False, parts=False)
    stacks_of("HotSpot's compiler", programs.jvm(0), 10000)
    stacks_of("The same, run over and over for 10 s", programs.script("jvms.sh", f"while ((SECONDS < 10)); do {programs.jvm(0)}; done"), 10000, parts=False)
    stacks_of("Redis", programs.server(5), 4000, views=False)
    stacks_of("Pipes, in the kernel", programs.kernel(2), 4000, views=False, parts=False)


def slowdown():
    section("The profiled program's run time", "Floor")
    command = f"{TOOLS}/measure inner.json {programs.python(1)}"

    def timed(recorder):
        return Runs(f"{recorder} {command}", lambda _: {"inner": json.load(open("inner.json"))["wall"]})

    row("Not profiled", in_turn(timed(""), runs=3 * RUNS)[0]["inner"])
    for hertz in (1000, 4000, 20000):
        for flag, kind, perf_flag in (("", "flat", ""), ("-g", "stacks", DWARF)):
            ours, floor, perfs = in_turn(timed(f"{PREC} -q -e cpu-clock -F {hertz} {flag} --"), timed(f"{TOOLS}/floor {hertz} {kind}"), timed(f"{PERF_RECORD} -B -e cpu-clock -F {hertz} {perf_flag} --"), runs=3 * RUNS)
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
    runs = [replayed(256, SURE_HERTZ, 25, programs.python(1000)) for _ in range(RUNS)]
    row("Samples a second, each reader", [run["reader"] for run in runs], unit="")
    row("Samples a second, the writer", [run["writer"] for run in runs], unit="")
    row("Samples a second, the readers' busiest lock", [run["lock"] for run in runs], unit="")
    row("Busy CPUs served at 4 kHz", [min(run["writer"], run["lock"]) // 4000 for run in runs], unit="", least=256)


def cpu_share(figures):
    return 100 * figures["cpu"] / figures["wall"]


def soak():
    seconds = int(os.environ.get("SOAK_SECONDS") or 600)
    soak_on("builds a program, runs it 20 times and deletes it", programs.new_programs(seconds, runs=20), seconds)
    other_loops(seconds // 15)
    soak_on("keeps starting one program of some 10 ms", programs.repeated(seconds, programs.short_job()), seconds)


def soak_on(what, loop, seconds):
    section(f"{seconds} s of `{SOAKING}` on a loop that {what}", "First half")
    looks = []
    with running(f"{TOOLS}/measure measured.json {PREC} -q -e cpu-clock {SOAKING} -- {loop}") as measure:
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
    row("prec's share of one CPU", [cpu_share(json.load(open("measured.json")))], unit="%", most=1)


def other_loops(seconds):
    loops = {
        "each program is run once": programs.new_programs(seconds, runs=1),
        "the loop only runs `/bin/true`": programs.repeated(seconds, "/bin/true"),
    }
    for what, loop in loops.items():
        ours, theirs = in_turn(recording(SOAKING, loop), perf_recording(f"-F 1000 -z {DWARF}", loop), runs=1)
        row(f"... over {seconds} s, if {what} (perf: {cpu_share(theirs.runs[0]):.2f} %)", [cpu_share(ours.runs[0])], unit="%", most=1)
    row(f"... over {seconds} s of `sleep`, which is 20 wakeups a second", [cpu_share(once(f"{PREC} -q -e cpu-clock {SOAKING} -- sleep {seconds}"))], unit="%")

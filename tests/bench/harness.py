"""Runs commands under `measure`, and prints prec's figures beside another tool's."""
import contextlib
import json
import os
import statistics
import subprocess

PREC, PERF = os.environ["PREC"], os.environ.get("PERF") or "perf"
TOOLS, WORKLOADS = os.environ["BENCH_TOOLS"], os.environ["WORKLOADS"]
RUNS = int(os.environ.get("RUNS") or 3)
# For a command of milliseconds whose rival has just emptied the caches.
MANY_RUNS = 4 * RUNS - 1
# A command that has taken this long in all is not repeated.
REPEAT_SECONDS = float(os.environ.get("REPEAT_SECONDS") or 15)
PERF_RECORD = f"{PERF} record -q --no-bpf-event -N"
PERF_REPORT = f"{PERF} report --stdio"
DWARF = "--call-graph dwarf"
MB = 2**20


class CommandFailed(Exception):
    pass


def output(command):
    done = subprocess.run(command, shell=True, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise CommandFailed(f"status {done.returncode} from: {command}\n{done.stderr}")
    return done.stdout


@contextlib.contextmanager
def running(command):
    process = subprocess.Popen(command.split(), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    try:
        yield process
    finally:
        process.terminate()
        process.wait()


def once(command):
    output(f"{TOOLS}/measure measured.json {command} > /dev/null")
    with open("measured.json") as figures:
        return json.load(figures)


class Runs:
    """The figures of several runs of one command. `after` adds more to each run's."""

    def __init__(self, command, after=None):
        self.command, self.after, self.runs = command, after, []

    def add(self):
        figures = once(self.command)
        self.runs.append({**figures, **(self.after(figures) if self.after else {})})

    def __getitem__(self, key):
        return [run[key] for run in self.runs]


def in_turn(*all_runs, runs=RUNS):
    """Alternates the commands, so that a change in the machine's pace hits them alike."""
    for _ in range(runs):
        for each in all_runs:
            if sum(each["wall"]) < REPEAT_SECONDS:
                each.add()
    return all_runs


def show(values, unit):
    if not values:
        return "-"
    value = statistics.median(values)
    if unit == "s":
        text = f"{value:.2f} s" if value >= 1 else f"{value * 1e3:.1f} ms" if value >= 1e-3 else f"{value * 1e6:.2f} us" if value >= 3e-7 else f"{value * 1e9:.0f} ns"
    elif unit == "MB":
        text = f"{value / 2**20:.1f} MB"
    else:
        text = f"{value:,.{2 if value % 1 and value < 1000 else 0}f} {unit}".strip()
    spread = (max(values) - min(values)) / 2 / value if value else 0
    return f"{text} ±{spread:.0%}" if len(values) > 1 else text


def section(title, other="perf"):
    print(f"\n### {title}\n\n| What | prec | {other} | Ratio | Target |\n|---|---|---|---|---|", flush=True)


def row(what, ours, theirs=(), unit="s", times=None, most=None, least=None):
    """`times` is the ratio aimed at; `most` and `least` bound prec's own figure."""
    value = statistics.median(ours)
    ratio = statistics.median(theirs) / value if theirs and value and least is None else None
    target, met = "", True
    if times:
        target, met = f"{times:g}x", ratio >= times
    elif most is not None:
        target, met = f"at most {show([most], unit)}", max(ours) <= most
    elif least is not None:
        target, met = f"at least {show([least], unit)}", value >= least
    cells = [what, show(ours, unit), show(theirs, unit), f"{ratio:.{1 if ratio >= 2 else 2}f}x" if ratio else "", target + ("" if met else " **missed**")]
    print("| " + " | ".join(cells) + " |", flush=True)


def cost_rows(what, ours, theirs, times=None, memory_times=None):
    """The wall time, CPU time and peak memory of two sets of runs."""
    row(what, ours["wall"], theirs["wall"], times=times)
    row("... CPU", ours["cpu"], theirs["cpu"])
    row("... memory", ours["memory"], theirs["memory"], "MB", times=memory_times)


def race(what, ours, theirs=None, times=None, memory_times=None, runs=RUNS):
    ours, theirs = in_turn(Runs(ours), Runs(theirs), runs=runs) if theirs else (*in_turn(Runs(ours), runs=runs), Runs(""))
    cost_rows(what, ours, theirs, times, memory_times)
    return ours, theirs


def trace_facts(path):
    info = json.loads(output(f"{PREC} info --json -i {path}"))
    return {key: info[key] for key in ("samples", "lost", "truncated", "size")}


def perf_facts(path):
    lines = [line.split() for line in output(f"{PERF} report --stats -i {path}").splitlines()]
    samples = next(int(words[2]) for words in lines if words[:2] == ["SAMPLE", "events:"])
    lost = max([int(words[2]) for words in lines if words[:2] == ["LOST_SAMPLES", "events:"]], default=0)
    return {"samples": samples, "lost": lost, "size": os.path.getsize(path)}


def recording(flags, command, path="prec.data"):
    return Runs(f"{PREC} -q -e cpu-clock -o {path} {flags} -- {command}", lambda run: per_sample(run, trace_facts(path)))


def perf_recording(flags, command, path="perf.data"):
    return Runs(f"{PERF_RECORD} -e cpu-clock -o {path} {flags} -- {command}", lambda run: per_sample(run, perf_facts(path)))


def per_sample(run, facts):
    samples = facts["samples"]
    return {**facts, "bytes": facts["size"] / samples, "cost": run["cpu"] / samples, "whole": 100 - 100 * facts.get("truncated", 0) / samples}

"""A check is a script for the guest, and a function that judges on the host the files it left.

Traces are read by the host's own prec, so each check also shows that they travel.
"""
import json
import os
import re
import subprocess
from collections import namedtuple
from pathlib import Path

Check = namedtuple("Check", "name machine script judge")
CHECKS = []

PRELUDE = """
as_user() { su user -c "$*"; }
refused() { status=0; "$@" || status=$?; [ $status = 125 ]; }
await() { until "$@"; do usleep 10000; done; }
set -x
"""


def add_check(name, machine, script, judge):
    CHECKS.append(Check(name, machine, PRELUDE + script + "\n", judge))


def check(script, machine="plain"):
    return lambda judge: add_check(judge.__name__, machine, script, judge)


def text(path):
    return Path(path).read_text()


def load(path):
    return json.loads(text(path))


def prec(*arguments):
    return subprocess.run([os.environ["PREC"], *arguments], capture_output=True, text=True,
                          check=True).stdout


def events(trace="prec.data", sort="comm,dso,sym"):
    report = json.loads(prec("report", "--json", "-i", trace, "--sort", sort))
    assert report["complete"] and not report["lost"], report
    return report["events"]


def total(event, column="samples", **keys):
    return sum(row[column] for row in event["rows"] if keys.items() <= row.items())


def row_of(event, sym):
    return next(row for row in event["rows"] if row["sym"] == sym)


def stacks(trace="prec.data"):
    """Each folded stack with its share of the whole."""
    lines = [line.rsplit(" ", 1) for line in
             prec("export", "--format", "folded", "--no-inline", "-i", trace).splitlines()]
    whole = sum(int(weight) for _, weight in lines)
    return {stack: int(weight) / whole for stack, weight in lines}


def share(folded, pattern):
    return sum(part for stack, part in folded.items() if re.search(pattern, stack))


def assert_near(value, expected, percent):
    assert expected > 0 and abs(value - expected) <= expected * percent / 100, \
        f"{value} is not within {percent}% of {expected}"


def assert_says(path, words):
    assert words in text(path), f"no '{words}' in:\n{text(path)}"

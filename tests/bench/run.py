#!/usr/bin/env python3
"""Prints prec beside perf as Markdown tables. Arguments name the sections to run; default all."""
import os
import sys
import tempfile

import programs
from harness import PERF, PREC, CommandFailed, output
from reading import perf_data, stack_views, views
from recording import flat, growth, many_cpus, others, slowdown, soak, stacks
from starting import start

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
        programs.remove_jit_maps()
    sys.exit(failed)


main()

"""Whole stacks, from tests/workloads/stacks/shapes.c, with plain and signed return addresses."""
import re
from functools import partial

from support import add_check, assert_says, check, share, stacks

MAIN = "_start;.*;main;"
INNER = "in_inner;in_leaf"
PATHS = {
    "plain": MAIN + "in_plain;" + INNER,
    "prologues": MAIN + "in_prologues;in_saver",
    "plt": MAIN + "in_plt;pthread_getspecific@plt",
    "qsort": MAIN + "in_qsort;.*;in_compare;in_leaf",
    "vdso": MAIN + "in_vdso;.*;__kernel_clock_gettime",
    "signal": MAIN + "in_signal;.*;in_handler;" + INNER,
    "alloca": MAIN + "in_alloca;in_grown;in_leaf",
    "realigned": MAIN + "in_realigned;in_aligned;in_saver",
    "thread": "libc[^;]*;libc[^;]*;in_thread_start;" + INNER,
    "fork": MAIN + "in_fork;" + INNER,
    "context": "[^;]*;in_coroutine;" + INNER,
    "recursion": MAIN + "in_recursion;(in_level;){300}" + INNER,
    "large": MAIN + "in_large;" + INNER,
    "huge": MAIN + "in_huge;" + INNER,
    "untouched": MAIN + "in_untouched;" + INNER,
}


def own_calls(stack):
    stack = stack.replace("(in_level;){300}", "in_level;" * 300)
    return "".join(name + ";" for name in re.findall(r"\b(?:main|in_\w+)\b", stack))


def judge(whole, most_truncated):
    folded = stacks()
    for shape in whole:
        assert share(folded, f"^[^;]*;{PATHS[shape]}$") > 0.002, f"no stack like {PATHS[shape]}"
    # No caller is skipped or made up: the program's own frames are a piece of one of the paths.
    paths = [own_calls(path) for path in PATHS.values()] + ["main;in_thread;", "main;in_context;"]
    for stack in folded:
        fits = str.__contains__ if "[truncated]" in stack else str.startswith
        assert any(fits(path, own_calls(stack)) for path in paths), stack
    truncated = {stack: part for stack, part in folded.items() if "[truncated]" in stack}
    assert sum(truncated.values()) <= most_truncated, truncated


def but(*left_out):
    return [shape for shape in PATHS if shape not in left_out]


def add_stack_check(machine, program, method, shapes, whole=None, most_truncated=0.005):
    add_check(f"stacks_{program}_{method}", machine,
              f"prec --call-graph {method} -e cycles:u -c 50021 -- {program} 8 {' '.join(shapes)}",
              partial(judge, whole or shapes, most_truncated))


for machine, program in ("plain", "shapes"), ("signing", "shapes-signed"):
    add_stack_check(machine, program, "dwarf", PATHS)
    # A chain of frame pointers holds 127 frames, and does not say where a signal struck.
    add_stack_check(machine, program, "fp", but("recursion", "signal"))
add_stack_check("signing", "shapes-no-fp", "dwarf", but("huge", "untouched"))
# These two must stop where they cannot be sure.
add_stack_check("signing", "shapes-no-fp", "fp", PATHS, ["plain"], most_truncated=1)
add_stack_check("signing", "shapes-no-cfi", "dwarf", PATHS, most_truncated=0.05)


# With LD_BIND_NOT every call through the PLT goes to the loader, whose table for that is wrong.
@check("prec -g -e cycles:u -c 20011 -- env LD_BIND_NOT=1 shapes 1 plt")
def stacks_through_the_lazy_binder():
    folded = stacks()
    assert share(folded, MAIN + "in_plt;ld-linux") > 0.5
    assert share(folded, "in_plt;in_plt|main;main") == 0


@check("cat /proc/cpuinfo >features", "signing")
def stacks_are_really_signed():
    assert_says("features", " paca ")


@check("prec -g -c 50021 -- shapes-signed 20 syscalls", "signing")
def stacks_of_the_kernel_lie_on_top():
    assert share(stacks(), MAIN + "in_syscalls;_*getppid;el0t_64_sync;.*el0_svc") > 0.3

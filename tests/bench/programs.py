"""The programs that are profiled, each as a function from a rough number of seconds to a command."""
import math
import os
from functools import cache

from harness import output

SOURCES = os.path.join(os.path.dirname(os.path.abspath(__file__)), "programs")
CPUS = len(os.sched_getaffinity(0))


@cache
def script(name, text):
    with open(name, "w") as file:
        file.write(text)
    return f"bash {name}"


@cache
def built(name, command):
    output(f"{command} -o {name}")
    return f"./{name}"


def python(seconds):
    debug_build = "python3.11-dbg" if os.path.exists("/usr/bin/python3.11-dbg") else "python3-dbg"
    return f"{debug_build} {SOURCES}/interpreter.py {round(seconds * 16)}"


def compiler(_seconds):
    return f"g++ -O2 -std=c++17 -S -o /dev/null {SOURCES}/templates.cc"


def node(seconds):
    flags = "--perf-basic-prof --logfile=node.log --no-logfile-per-isolate"
    return script(f"node{seconds}.sh", f"echo $$ >> node.pids; exec node {flags} {SOURCES}/jit.js {round(seconds * 105)}")


def remove_jit_maps():
    """node leaves them in /tmp, where perf looks at report time."""
    output("touch node.pids; sed 's|.*|/tmp/perf-&.map|' node.pids | xargs rm -f")


def templates(seconds):
    return f"{built('templates', f'g++ -O2 -g -std=c++17 {SOURCES}/templates.cc')} {round(seconds * 100)}"


def with_frame_pointers(seconds):
    return f"{built('framed', f'g++ -O2 -g -fno-omit-frame-pointer -std=c++17 {SOURCES}/templates.cc')} {round(seconds * 100)}"


def rust(seconds):
    return f"{built('iterators', f'rustc -O -g --edition 2021 {SOURCES}/iterators.rs')} {round(seconds * 250)}"


def build(_seconds, runs=500):
    """Each run is two processes, the driver and the compiler proper."""
    script("small.c", "int twice(int x) { return 2 * x; }\n")
    return script(f"build{runs}.sh", f"seq {runs} | xargs -P {CPUS} -I N gcc -O2 -S -o /dev/null small.c")


def jvm(_seconds):
    """HotSpot's compiler, a large C++ program whose debug info is in openjdk-17-dbg."""
    return "java -Xcomp -XX:-TieredCompilation -XX:+PreserveFramePointer --list-modules"


def counting_source():
    script("program.c", "int main(void) { for (volatile int i = 0; i < N; i++); }\n")
    return "program.c"


def new_programs(seconds, runs):
    """Each works for a few milliseconds a run."""
    turn = f"gcc -O2 -DN=$((RANDOM * 300)) -o app$$ {counting_source()}; for _ in {{1..{runs}}}; do ./app$$; done; rm app$$"
    return script(f"new{runs}.sh", f"while ((SECONDS < {seconds})); do {turn}; done")


def repeated(seconds, program):
    return script(f"repeat-{os.path.basename(program)}.sh", f"while ((SECONDS < {seconds})); do {program}; done")


def short_job():
    return built("job", f"gcc -O2 -DN=20000000 {counting_source()}")


def kernel(seconds):
    return script(f"kernel{seconds}.sh", f"timeout {seconds} sh -c 'while :; do dd if=/dev/zero bs=4k count=200000 status=none | cat; done' > /dev/null; true")


def server(seconds):
    """Redis with 128 I/O threads, and its load generator, on a socket in the scratch folder."""
    return script(f"server{seconds}.sh", f"""
        redis-server --port 0 --unixsocket redis.sock --save '' --io-threads 128 > /dev/null &
        until redis-cli -s redis.sock ping > /dev/null 2>&1; do sleep 0.05; done
        timeout {seconds} redis-benchmark -s redis.sock -q -l -c 50 --threads 50 -P 16 -t set,get,lpush,lpop > /dev/null
        redis-cli -s redis.sock shutdown nosave; wait""")


def for_samples(program, samples, hertz, cpus=1):
    """Ends it by CPU time, so that a trace has the size that a target names on any machine."""
    return on_every_cpu(f"prlimit --cpu={math.ceil(samples / hertz / cpus)} {program(1000)}", cpus)


def on_every_cpu(command, cpus=CPUS):
    return script(f"every{abs(hash((command, cpus)))}.sh", f"for _ in $(seq {cpus}); do {command} & done; wait")

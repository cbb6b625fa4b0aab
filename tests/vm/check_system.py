"""What only a machine of our own lets us try: settings of the kernel, modules, cgroups, hotplug."""
from functools import partial

from support import (add_check, assert_near, assert_says, check, events, load, prec, share, stacks,
                     text, total)

KERNEL = "[kernel.kallsyms]"


def named_kernel_samples(event):
    return sum(row["samples"] for row in event["rows"] if row["dso"] == KERNEL and "+0x" not in row["sym"])


@check("""
sysctl -n kernel.perf_event_paranoid >level
refused as_user prec -- true 2>record-refusal
refused as_user prec stat -- true 2>stat-refusal
as_user prec doctor >findings
""")
def paranoid_3_is_debians_default():
    assert text("level") == "3\n"
    for path in "record-refusal", "stat-refusal", "findings":
        assert_says(path, "sysctl kernel.perf_event_paranoid=2")


def judge_level(level):
    [event] = events()
    assert event["name"].startswith("cycles")
    assert share(stacks(), ";main;outer;inner$") > 0.7
    assert (named_kernel_samples(event) > 0) == (level <= 1), event
    assert ("user mode only" in prec("report", "--stdio")) == (level == 2)
    assert load("counts")["events"][0]["kernel_denied"] == (level == 2)
    if level <= 0:
        assert total(events("all")[0], sym="slow") > 0
    else:
        assert_says("all-messages", "kernel.perf_event_paranoid=0")
    if level < 0:
        assert events("switches")[0]["samples"] > 0
    else:
        assert_says("switch-messages", "kernel.perf_event_paranoid=")


for level in 2, 1, 0, -1:
    add_check(f"paranoid_{level}", "plain", f"""
sysctl kernel.perf_event_paranoid={level}
grep -q tracefs /proc/mounts || mount -t tracefs -o gid=1000,mode=750 tracefs /sys/kernel/tracing
as_user prec -g -c 200000 -- nest 30
as_user prec stat -e cycles --json -o counts -- true
{"refused" * (level > 0)} as_user prec -a -o all -- steps 1 2>all-messages
{"refused" * (level >= 0)} as_user prec -e sched:sched_switch -o switches -- usleep 1000 2>switch-messages
""", partial(judge_level, level))


@check("""
sysctl kernel.perf_event_paranoid=1 kernel.kptr_restrict=1
prec -c 100000 -o root-1 -- nest 20
as_user prec -c 100000 -o user-1 -- nest 20
sysctl kernel.kptr_restrict=2
prec -c 100000 -o root-2 -- nest 20
prec doctor >findings
""")
def kptr_restrict():
    assert named_kernel_samples(events("root-1")[0]) > 10
    for trace in "user-1", "root-2":
        [event] = events(trace)
        assert total(event, sym="inner") > 100 and named_kernel_samples(event) == 0, event
        assert "kptr_restrict" in prec("report", "--stdio", "-i", trace)
    assert_says("findings", "kernel.kptr_restrict is 2")


@check("""
insmod /lib/brd.ko rd_nr=1 rd_size=16384
prec -g -c 20011 -- dd if=/dev/zero of=/dev/ram0 bs=1M count=16 conv=fsync
""")
def kernel_and_module_names():
    assert share(stacks(), ";el0_svc;.*;vfs_write;") > 0.1
    assert share(stacks(), ";submit_bio;.*;brd_submit_bio;brd_do_bvec") > 0.01
    assert total(events()[0], dso="[brd]", sym="brd_do_bvec") > 0


@check("""
mkdir /sys/fs/cgroup/box
refused prec -G box -- true 2>messages
echo +pids >/sys/fs/cgroup/cgroup.subtree_control
prec -G box -e cycles:u -c 100000 -- sh -c 'shares 20 & echo 0 >/sys/fs/cgroup/box/cgroup.procs; steps 5; wait'
""")
def cgroup():
    assert_says("messages", "no perf_event controller")
    [event] = events()
    assert_near(total(event, sym="slow"), 300, 3)
    assert total(event, comm="shares") == 0


# This machine runs in real time, so exact answers come from page faults.
PAGES = 500
FAULTS = "-e page-faults -c 1"
CPUS = "/sys/devices/system/cpu"


def touches_by_cpu(trace="prec.data"):
    return {row["cpu"]: row["samples"] for row in events(trace, "cpu,sym")[0]["rows"] if row["sym"] == "touch"}


@check(f"""
echo 'for cpu in $(seq 0 7); do taskset -c $cpu $* & done; wait' >everywhere
prec --call-graph dwarf,2048 -c 2000000 -e cycles:u -- sh everywhere steps 20
prec {FAULTS} -o command -- sh everywhere touch_pages {PAGES}
prec {FAULTS} -o all -a -- sh everywhere touch_pages {PAGES}
prec {FAULTS} -o some -C 2,5-6 -- sh everywhere touch_pages {PAGES}
""", "eight")
def eight_cpus():
    assert {row["cpu"] for row in events(sort="cpu,comm")[0]["rows"] if row["comm"] == "steps"} == set(range(8))
    assert share(stacks(), ";main;slow$") > 0
    assert touches_by_cpu("command") == touches_by_cpu("all") == dict.fromkeys(range(8), PAGES)
    assert touches_by_cpu("some") == dict.fromkeys((2, 5, 6), PAGES)


@check(f"""
crowd 40 >output &
await grep -q ready output
prec {FAULTS} -p $! -- sh -c "touch go; until grep -q 40 output; do usleep 10000; done"
""", "eight")
def attach_on_eight_cpus():
    assert total(events()[0], sym="touch") == 40 * 64


@check(f"""
echo 0 >{CPUS}/cpu5/online
prec {FAULTS} -- sh -c '
    echo 1 >{CPUS}/cpu5/online; taskset -c 5 touch_pages {PAGES}
    echo 0 >{CPUS}/cpu6/online; echo 1 >{CPUS}/cpu6/online; taskset -c 6 touch_pages {PAGES}'
""", "eight")
def hotplug_under_a_command():
    assert touches_by_cpu() == {5: PAGES, 6: PAGES}


@check(f"""
cat >plug <<'END'
echo 0 >{CPUS}/cpu$1/online
echo 1 >{CPUS}/cpu$1/online
for try in $(seq 300); do grep -q "CPU $1 came online" messages && break; usleep 100000; done
taskset -c $1 touch_pages {PAGES}
END
echo 0 >{CPUS}/cpu5/online
prec -a {FAULTS} -o new -- sh plug 5 2>messages
prec -C 5-6 {FAULTS} -o returned -- sh plug 6 2>messages
prec -C 5-6 {FAULTS} -o other -- sh plug 7 2>messages
""", "eight")
def hotplug_under_whole_cpus():
    assert_says("messages", "CPU 7 came online")
    assert touches_by_cpu("new") == {5: PAGES}
    assert touches_by_cpu("returned") == {6: PAGES}
    assert touches_by_cpu("other") == {}


@check(f"""
cat >plug <<'END'
for step; do echo ${{step#*=}} >{CPUS}/cpu${{step%=*}}/online; done
END
count() {{ name=$1; shift; prec stat -e page-faults --json -o $name "$@"; }}
count steady -a -- true
count gone -a -- sh plug 5=0
count new -a -- sh plug 5=1 2>messages
count returned -a -- sh plug 6=0 6=1 3=0 3=1
count passing -a -- sh plug 6=0 6=1 6=0
count other -C 1-2 -- sh plug 6=1
sh plug 6=0
count repeated -a -r 2 -- sh plug 6=1
prec stat -a -o table -- sh plug 6=0 6=1
count task -- sh -c 'sh plug 6=0 6=1; taskset -c 6 touch_pages 5000'
# The kernel announces nothing in these namespaces.
sysctl kernel.perf_event_paranoid=0
sh plug 5=0
unshare -Urn prec stat -a -e page-faults --json -o unannounced -- sh plug 5=1 6=0 6=1
""", "eight")
def hotplug_under_stat():
    missed = {"steady": None, "gone": None, "new": [5], "returned": [3, 6], "passing": [6], "other": None,
              "repeated": [6], "task": None, "unannounced": [5, 6]}
    assert {name: load(name).get("missed_cpus") for name in missed} == missed
    assert load("task")["events"][0]["count"] > 5000
    assert_says("messages", "CPU 5 came online")
    assert_says("table", "Incomplete: CPU 6")

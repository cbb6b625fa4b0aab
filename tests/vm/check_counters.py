"""Hardware events. A turn of `steps` is 2 instructions in quick() and 6 in slow(), a cycle each."""
import json

from support import (assert_near, assert_says, check, events, load, prec, row_of, text, total)

# The emulated PMU has a cycle counter and six others.
TOO_MANY = ",".join(["instructions"] * 9)


def counts(path):
    return [event["count"] for event in load(path)["events"]]


@check("""
prec -e cpu/cycles,period=100000/ -- steps 10 2>messages
prec stat -e cycles --json -o counts -- steps 10
""")
def headline():
    [event] = events()
    assert "cycles" in event["name"] and "cpu-clock" not in text("messages"), text("messages")
    assert event["period"] == event["samples"] * 100000
    assert_near(event["period"], counts("counts")[0], 2)
    assert_near(total(event, sym="slow") / total(event, sym="quick"), 3, 2)


@check("prec --strict -- shares 100")
def default_event_and_frequency():
    [event] = events()
    assert event["name"] == "cycles"
    assert_near(event["samples"], 400, 25)
    assert_near(total(event, "percent", sym="sixty"), 60, 10)


@check("prec -e cycles/period=100000/u,instructions/period=270001/u -- steps 10")
def two_periods():
    for event, period in zip(events(), (100000, 270001), strict=True):
        assert_near(total(event, sym="quick"), 20e6 / period, 3)
        assert_near(total(event, sym="slow"), 60e6 / period, 3)


@check("prec -e '{cycles,instructions}:Su' -c 100000 -- steps 10")
def group_read_by_its_leader():
    leader, member = events()
    assert member["samples"] == leader["samples"]
    assert_near(total(member, "period", sym="quick"), 20e6, 2)
    assert_near(total(member, "period", sym="slow"), 60e6, 2)


@check("""
prec stat -M 'ipc=instructions / cycles' --json -o counts -- steps 10
prec -M 'ipc=instructions / cycles' -c 200000 -- steps 10
""")
def ipc_metric():
    assert_near(load("counts")["metrics"][0]["value"], 1, 1)
    assert_near(row_of(events()[0], "slow")["metrics"]["ipc"], 1, 3)


@check("prec stat -e instructions:u,instructions:k,instructions --json -o counts -- steps 10")
def exact_counts():
    user, kernel, both = counts("counts")
    assert_near(user, 80e6, 0.5)
    assert_near(user + kernel, both, 0.5)


# QEMU notices that a count of instructions has overflowed only at another interrupt, which the
# cycles provide.
@check("""
prec -e armv8_pmuv3/cpu_cycles,period=30011/u,r8/period=100000/u -- steps 10
prec list --json pmu >list
refused prec -e branch-misses -- true 2>messages
""")
def aliases_and_raw_codes():
    alias, raw = events()
    assert_near(total(alias, sym="slow"), 2000, 2)
    assert_near(total(raw, sym="slow"), 600, 2)
    assert any("inst_retired" in event["name"] and event["available"] for event in load("list")["events"])
    assert_says("messages", "not supported by this CPU")


def assert_multiplexed(path):
    counted = load(path)["events"]
    assert len(counted) == 9
    for event in counted:
        assert event["multiplexed"] and event["running_ns"] < 0.9 * event["enabled_ns"], event
        assert_near(event["count"], 320e6, 5)


@check(f"prec stat -e {TOO_MANY} --json -o counts -- steps 40")
def multiplexed_counts_are_scaled():
    assert_multiplexed("counts")


@check(f"""
refused prec stat -e '{{{TOO_MANY}}}' -- true 2>stat-refusal
refused prec -e '{{{TOO_MANY}}}' -- true 2>record-refusal
prec stat -e '{{{TOO_MANY}}}:W' --json -o counts -- steps 40
prec -e '{{{TOO_MANY}}}:W' -c 1000000 -- steps 20 2>messages
""")
def weak_group():
    assert_says("stat-refusal", ":W")
    assert_says("record-refusal", ":W")
    assert_multiplexed("counts")
    assert_says("messages", "sampled apart")
    assert [event["samples"] > 10 for event in events()] == [True] * 9


@check("prec doctor --json >findings")
def doctor_finds_the_pmu():
    findings = {finding["topic"]: finding for finding in load("findings")}
    for topic in "PMU", "kernel mode", "kernel names", "whole CPUs", "cgroups":
        assert not findings[topic]["limited"], findings[topic]


@check("""
shares 100000 &
prec -g -e cycles:u -c 500000 -p $! --duration 100ms
prec stat -e instructions -p $! --duration 100ms --json -o counts
kill $!
""")
def attach():
    [event] = events()
    assert_near(total(event, comm="shares", dso="shares"), 200, 25)
    assert_near(total(event, "percent", sym="sixty"), 60, 20)
    assert json.loads(prec("report", "--json"))["truncated"] == 0
    assert_near(counts("counts")[0], 100e6, 25)


# Before Linux 6.12, a parent's progress towards its next sample can die with each child.
@check("prec -e cycles/period=1000000/u,cpu-clock/period=1000000/u -- forks often")
def forking_parent():
    for event in events():
        assert_near(total(event, sym="parent_work"), 300, 15)


@check("""
prec -g -c 200000 -- nest 30
prec export --format folded --no-inline >folded
prec report --sort srcline --stdio >lines
""")
def reads_the_same_on_the_host():
    assert ";main;outer;inner " in text("folded")
    assert prec("export", "--format", "folded", "--no-inline") == text("folded")
    assert "aarch64" in prec("info")
    assert_says("lines", "nest.c:")

"""Boots an emulated arm64 machine that runs shell scripts, and brings back the files they leave."""
import base64
import re
import shutil
import subprocess
from pathlib import Path

TIME_LIMIT = 600

# With -icount a nanosecond is one instruction, so no result depends on how busy the host is.
COUNTED = "-icount shift=0,sleep=off"
MACHINES = {
    "plain": f"-cpu cortex-a72 {COUNTED}",
    "signing": f"-cpu max,pauth-impdef=on {COUNTED}",
    "eight": "-cpu cortex-a72 -smp 8",
}


def needed_libraries(programs, sysroot):
    found, waiting = {}, list(programs)
    while waiting:
        dynamic = subprocess.check_output(["aarch64-linux-gnu-readelf", "-d", waiting.pop()], text=True)
        for name in set(re.findall(r"NEEDED.*\[(.*)\]", dynamic)) - found.keys():
            found[name] = next(sysroot.glob(f"**/lib/aarch64-linux-gnu/{name}"))
            waiting.append(found[name])
    return found.values()


def make_initramfs(build, folder, scripts):
    root, sysroot = folder / "root", build / "sysroot"
    for name in "bin lib etc proc sys dev tmp root checks".split():
        (root / name).mkdir(parents=True)
    programs = [build / "prec", *(build / "workloads").iterdir()]
    for program in programs + [sysroot / "bin/busybox"]:
        shutil.copy(program, root / "bin")
    for file in [*needed_libraries(programs, sysroot), *sysroot.glob("lib/modules/**/*.ko")]:
        shutil.copy(file, root / "lib")
    shutil.copy(Path(__file__).with_name("init"), root)
    for name, script in scripts.items():
        (root / "checks" / name).write_text(script)
    # The ordinary user must be able to run them, whatever the host's umask.
    subprocess.run("chmod -R a+rX,u+x . && find . | cpio -o -H newc -R 0:0 --quiet >../initramfs",
                   shell=True, cwd=root, check=True)
    shutil.rmtree(root)
    return folder / "initramfs"


def run(build, machine, scripts):
    """Returns a folder with the console's log and, for each script that ended, a subfolder."""
    folder = build / "results" / machine
    shutil.rmtree(folder, ignore_errors=True)
    initramfs = make_initramfs(build, folder, scripts)
    subprocess.run([
        "timeout", "--foreground", "-v", "-k", "10", str(TIME_LIMIT), "qemu-system-aarch64",
        *"-M virt -accel tcg -m 1G -nic none -display none -monitor none -no-reboot".split(),
        *MACHINES[machine].split(), "-serial", f"file:{folder}/console",
        "-kernel", next(build.glob("sysroot/boot/vmlinuz-*")), "-initrd", initramfs,
        "-append", "console=ttyAMA0 loglevel=1 panic=-1 cryptomgr.notests",
    ], stdin=subprocess.DEVNULL, check=False)
    initramfs.unlink()
    console = (folder / "console").read_text(errors="replace")
    for name, archive in re.findall(r"^results (\S+) (\S+)\n", console, re.MULTILINE):
        (folder / name).mkdir()
        subprocess.run(["tar", "-xzm", "--no-same-owner", "-C", folder / name],
                       input=base64.b64decode(archive), check=True)
    return folder

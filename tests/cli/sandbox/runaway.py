"""runaway.py KIND COUNT: takes COUNT processes, threads or MiB, holds them, and stops by itself."""

import ctypes
import mmap
import os
import sys
import threading
import time

MIB = 1 << 20


def sleepers(count: int, seconds: float, *, leave: bool) -> None:
    """With `leave`, each has a session of its own and no parent."""
    for _ in range(count):
        if os.fork() == 0:
            if leave:
                os.setsid()
                if os.fork():
                    os._exit(0)
            os.execvp("sleep", ["sleep", str(seconds)])
        if leave:
            os.wait()


def take(kind: str, count: int, seconds: float) -> object:
    if kind == "processes":
        sleepers(count, seconds, leave=False)
    elif kind == "strays":
        sleepers(count, 20, leave=True)
    elif kind == "threads":
        threading.stack_size(1 << 16)
        for _ in range(count):
            try:
                threading.Thread(target=time.sleep, args=(seconds,), daemon=True).start()
            except RuntimeError:
                break
    elif kind == "heap":
        return b"x" * (count * MIB)
    elif kind == "forked":
        held = b"x" * (count * MIB)
        for _ in range(8):
            if os.fork() == 0:
                time.sleep(seconds)
                os._exit(0)
        return held
    elif kind == "reserved":
        return mmap.mmap(-1, count * MIB, flags=mmap.MAP_PRIVATE, prot=0)
    elif kind == "mapped":
        pages = mmap.mmap(-1, count * MIB)
        for _ in range(count):
            pages.write(b"x" * MIB)
        return pages
    elif kind == "memfd":
        os.posix_fallocate(os.memfd_create("held"), 0, count * MIB)
    elif kind == "segments":
        libc = ctypes.CDLL(None)
        libc.shmat.restype = ctypes.c_void_p
        for _ in range(count):
            address = libc.shmat(libc.shmget(0, MIB, 0o1600), None, 0)
            ctypes.memset(address, 1, MIB)
            libc.shmdt(ctypes.c_void_p(address))
    else:
        raise SystemExit(f"no kind {kind}")
    return None


def main() -> None:
    seconds = float(sys.argv[3]) if len(sys.argv) > 3 else 20.0
    held = take(sys.argv[1], int(sys.argv[2]), seconds)
    time.sleep(seconds)
    del held
    print("survived")


main()

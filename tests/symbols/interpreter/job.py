"""Works and waits beneath many kinds of caller, and prints each stack as Python itself sees it."""
import asyncio
import ctypes
import math
import os
import sys
import threading
import time

stacks = set()


def note_callers():
    frame, parts = sys._getframe(2), []
    while frame:
        code = frame.f_code
        parts.append(f"{getattr(code, 'co_qualname', code.co_name)} {code.co_filename}:{frame.f_lineno}")
        frame = frame.f_back
    stacks.add(" < ".join(parts))


def work():
    note_callers()
    os.close(os.open(__file__, os.O_RDONLY))
    until = time.thread_time() + 0.04
    while time.thread_time() < until:
        for _ in range(20000):
            pass
        math.factorial(3000)
    return 0


def nap():
    note_callers()
    time.sleep(0.15)


class Worker(threading.Thread):
    def __init__(self):
        super().__init__()
        work()

    def run(self):
        work()


def numbers():
    yield work()
    yield (1 +

           work())


def relay():
    yield from numbers()


def compare(a, b):
    return work()


def recurse(depth):
    return recurse(depth - 1) if depth else work()


async def größe():
    await asyncio.sleep(0)
    work()


def 工作():
    sum(work() for _ in range(1))


def main():
    nap()
    nap()
    threads = [Worker() for _ in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    list(relay())
    sorted([1], key=lambda item: work())
    callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(compare)
    ctypes.cdll.msvcrt.qsort((ctypes.c_int * 2)(), ctypes.c_size_t(2), ctypes.c_size_t(4), callback)
    recurse(12)
    asyncio.run(größe())
    工作()
    for i in range(4):  # each is freed, and the next takes its address
        exec(compile("\n" * i + "work()", f"<made {i}>", "exec"))


main()
sys.stdout.buffer.write("".join(stack + "\n" for stack in sorted(stacks)).encode())

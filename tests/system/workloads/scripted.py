"""Works between two lines of input. scripted.php and scripted.rb do the same. A comment names each line of note."""

import asyncio
import gc
import os
import sys
import threading
import time


def spin(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for _ in range(2000):
            pass


def price_rules():
    spin(0.1)  # line: price


def compare(item):
    spin(0.1)


def sort_stock():
    sorted([1], key=compare)


def ask():
    os.getppid()  # line: first
    for _ in range(2):
        os.getppid()  # line: second


def produce():
    yield 1
    os.getppid()  # line: generator


async def résumé():
    await asyncio.sleep(0)
    os.getppid()  # line: coroutine


def forked():
    os.getppid()


def descend(depth):
    return descend(depth - 1) if depth else os.getppid()


def tidy(heap):
    end = time.thread_time() + 0.1
    while time.thread_time() < end:
        gc.collect()
    return heap


def contend():
    other = threading.Thread(target=spin, args=(0.05,))
    other.start()
    spin(0.05)
    other.join()


def reuse():
    """Returns how many addresses the functions had between them."""
    addresses = set()
    for number in range(100, 400):
        space = {"os": os}
        exec(f"def made_{number}():\n for _ in range({number % 3 + 1}): os.getppid()", space)
        addresses.add(id(space[f"made_{number}"].__code__))
        space[f"made_{number}"]()
        space.clear()
    return len(addresses)


def work():
    price_rules()  # line: work
    sort_stock()
    ask()
    list(produce())
    asyncio.run(résumé())
    descend(500)
    tidy([[] for _ in range(50000)])
    if not os.fork():
        forked()
        os._exit(0)
    os.wait()
    contend()
    return reuse()


print("ready", flush=True)
sys.stdin.readline()
print(work(), flush=True)
sys.stdin.readline()

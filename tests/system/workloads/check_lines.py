"""Decodes the lines of a large module with the library named, and prints how many agree with Python's, and differ."""

import argparse
import ctypes
import dis
import sys

python_line = ctypes.CDLL(sys.argv[1]).python_line
python_line.argtypes = [ctypes.c_uint, ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint, ctypes.c_int32]
results = []


def check(code):
    if sys.version_info >= (3, 10):
        table, stretches = code.co_linetable, code.co_lines()
    else:
        starts = list(dis.findlinestarts(code))
        ends = [start for start, _ in starts[1:]] + [len(code.co_code)]
        table, stretches = code.co_lnotab, [(start, end, line) for (start, line), end in zip(starts, ends)]
    results.extend(python_line(sys.version_info.minor, table, len(table), code.co_firstlineno, position) == (line or 0)
                   for start, end, line in stretches for position in range(start, end, 2))
    for constant in code.co_consts:
        if isinstance(constant, type(code)):
            check(constant)


with open(argparse.__file__, encoding="utf-8") as source:
    check(compile(source.read() + "\n" * 70000 + "far_below = 1", "argparse.py", "exec"))
print(results.count(True), results.count(False))

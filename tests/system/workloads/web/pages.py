"""Serves the pages of test_protocols.py through WSGI."""

import time


def application(environment, start):
    path = environment["PATH_INFO"]
    start("500 Failed" if path == "/fail" else "200 OK", [])
    if path == "/large":
        yield b"x" * 300000
    if path in ("/nap", "/large"):
        time.sleep(0.05)
    yield b"done"

"""Serves on the port in its argument. Each endpoint uses CPU in a function of its own."""

import asyncio
import os
import sys

ROUNDS = 150_000
REPLY = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"


def burn_directly():
    for _ in range(ROUNDS):
        pass


def burn_after_sleep():
    for _ in range(ROUNDS):
        pass


def burn_in_pool():
    for _ in range(ROUNDS):
        pass


async def serve(reader, writer):
    while head := await reader.read(4096):
        path = head.split()[1]
        if path == b"/direct":
            burn_directly()
        elif path == b"/after":
            await asyncio.sleep(0.003)
            burn_after_sleep()
        elif path == b"/pool":
            await asyncio.to_thread(burn_in_pool)
        writer.write(REPLY)
    writer.close()


async def main():
    await (await asyncio.start_server(serve, "127.0.0.1", int(sys.argv[1]))).serve_forever()


if __name__ == "__main__":
    if os.environ.get("LOOP") == "uvloop":
        import uvloop
        uvloop.install()
    asyncio.run(main())

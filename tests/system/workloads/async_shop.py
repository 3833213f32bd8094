"""async_shop.py PORT: an HTTP server with a task for each request. Each path burns CPU in a function of its name."""

import asyncio
import sys
import time

BURN_SECONDS = 0.002


def burn():
    end = time.thread_time() + BURN_SECONDS
    while time.thread_time() < end:
        for _ in range(2000):
            pass


async def direct():
    burn()


async def after():
    await asyncio.sleep(0.003)
    burn()


async def pool():
    def pool_job():
        burn()

    await asyncio.get_running_loop().run_in_executor(None, pool_job)


async def cheap():
    await asyncio.sleep(0.001)


class Server(asyncio.Protocol):
    def connection_made(self, transport):
        self.transport = transport

    def data_received(self, data):
        self.task = asyncio.ensure_future(self.serve(data.split()[1].decode()))

    async def serve(self, path):
        await globals()[path[1:]]()
        self.transport.write(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok")


async def main():
    server = await asyncio.get_running_loop().create_server(Server, "127.0.0.1", int(sys.argv[1]))
    print("ready", flush=True)
    await server.serve_forever()


asyncio.run(main())

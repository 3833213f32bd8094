"""async_shop.py PORT [uvloop]: an HTTP server with a task for each request. Each path has a function of its name."""

import asyncio
import sys
import time

BURN_SECONDS = 0.002
NAP_SECONDS = 0.1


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


async def child(number):
    """Each way to await a task in turn. The child's work is over long before its parent goes on."""
    async def child_job():
        burn()
        await asyncio.sleep(0.003)

    async def in_group():
        async with asyncio.TaskGroup() as group:
            group.create_task(child_job())

    ways = [lambda: asyncio.gather(child_job(), cheap()), lambda: asyncio.create_task(child_job()),
            lambda: asyncio.wait_for(child_job(), 9), lambda: asyncio.wait([asyncio.create_task(child_job())]),
            lambda: asyncio.gather(asyncio.wait_for(child_job(), 9)), *[in_group] * hasattr(asyncio, "TaskGroup")]
    await ways[int(number) % len(ways)]()


async def nap():
    await asyncio.sleep(NAP_SECONDS)  # line: nap


async def locked():
    lock = asyncio.Lock()
    await lock.acquire()
    asyncio.get_running_loop().call_later(NAP_SECONDS, lock.release)
    await lock.acquire()  # line: locked


class Server(asyncio.Protocol):
    def connection_made(self, transport):
        self.transport = transport

    def data_received(self, data):
        self.task = asyncio.ensure_future(self.serve(data.split()[1].decode()))

    async def serve(self, path):
        name, *arguments = path[1:].split("?")
        await globals()[name](*arguments)
        self.transport.write(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok")


async def main():
    server = await asyncio.get_running_loop().create_server(Server, "127.0.0.1", int(sys.argv[1]))
    print("ready", flush=True)
    await server.serve_forever()


if sys.argv[2:] == ["uvloop"]:
    import uvloop
    uvloop.install()
asyncio.run(main())

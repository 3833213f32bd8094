"""As asyncio_server.py, with a thread for each connection."""

import concurrent.futures
import socketserver
import sys
import time

from asyncio_server import REPLY, burn_after_sleep, burn_directly, burn_in_pool

pool = concurrent.futures.ThreadPoolExecutor(2)


class Handler(socketserver.BaseRequestHandler):
    def handle(self):
        while head := self.request.recv(4096):
            path = head.split()[1]
            if path == b"/direct":
                burn_directly()
            elif path == b"/after":
                time.sleep(0.003)
                burn_after_sleep()
            elif path == b"/pool":
                pool.submit(burn_in_pool).result()
            self.request.sendall(REPLY)


socketserver.ThreadingTCPServer.request_queue_size = 128
socketserver.ThreadingTCPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()

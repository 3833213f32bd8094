"""half_sent.py SOCKET COUNT: opens connections to redis, leaves a request half sent on each, and says when it has."""

import socket
import sys

links = [socket.socket(socket.AF_UNIX) for _ in range(int(sys.argv[2]))]
for link in links:
    link.connect(sys.argv[1])
    link.sendall(b"*2\r\n$3\r\nGET\r\n")
print("sent", flush=True)
sys.stdin.read()

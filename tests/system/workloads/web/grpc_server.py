"""A gRPC server whose messages are plain bytes. Its argument is a port."""

import concurrent.futures
import sys
import threading
import time

import grpc


def nap(request, context):
    time.sleep(0.05)
    return request


def hang(request, context):
    cancelled = threading.Event()
    if context.add_callback(cancelled.set):
        cancelled.wait()
    return request


def chat(requests, context):
    yield from requests


unary = grpc.unary_unary_rpc_method_handler
server = grpc.server(concurrent.futures.ThreadPoolExecutor(8), [grpc.method_handlers_generic_handler("shop.Users", {
    "GetUserByID": unary(lambda request, context: request),
    "Nap": unary(nap),
    "Fail": unary(lambda request, context: context.abort(grpc.StatusCode.INTERNAL, "planted")),
    "Hang": unary(hang),
    "Chat": grpc.stream_stream_rpc_method_handler(chat),
})])
server.add_insecure_port(f"127.0.0.1:{sys.argv[1]}")
server.start()
server.wait_for_termination()

"""The floor: a grpc.aio server that does nothing but return the bytes that it was started with.

It runs on uvloop, and is given a Fanfold page of median size. It parses nothing and checks no key,
so no grpcio server can answer a single call for less.
"""

import sys

import grpc
import uvloop


async def serve(reply: bytes) -> None:
    async def page(request: bytes, context: object) -> bytes:
        return reply

    async def post(request: bytes, context: object) -> bytes:
        return b""

    methods: dict[str, grpc.RpcMethodHandler[bytes, bytes]] = {
        "GetHomeFeed": grpc.unary_unary_rpc_method_handler(page),
        "CreatePost": grpc.unary_unary_rpc_method_handler(post),
    }
    server = grpc.aio.server(
        handlers=[grpc.method_handlers_generic_handler("fanfold.v1.FeedService", methods)]
    )
    port = server.add_insecure_port("127.0.0.1:0")
    await server.start()
    print(f"127.0.0.1:{port}", flush=True)
    await server.wait_for_termination()


if __name__ == "__main__":
    uvloop.run(serve(bytes.fromhex(sys.argv[1])))

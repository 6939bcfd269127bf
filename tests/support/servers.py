"""Real servers on loopback, each in a thread of its own."""

import asyncio
import socket
import threading
import time

import uvicorn


class Server:
    """Runs an ASGI app on a free port, which it keeps across restarts.

        with Server(app) as server: ...          # server.url is "http://127.0.0.1:PORT"

    Pass `factory=` for an app that can start only once, as MCP's do, or that must know
    its address: it is called with the server at each start.
    """

    def __init__(self, app=None, *, factory=None):
        self._factory = factory or (lambda server: app)
        self._running = None
        self.port = 0
        # Bound but not listening: it refuses connections, and keeps the port ours.
        self._reservation = self._bind()
        self.port = self._reservation.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"

    def _bind(self):
        sock = socket.socket(proto=socket.IPPROTO_TCP)  # asyncio then sets NODELAY
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        sock.bind(("127.0.0.1", self.port))
        return sock

    def start(self):
        config = uvicorn.Config(self._factory(self), log_config=None, access_log=False, ws="none")
        server = uvicorn.Server(config)
        loop = asyncio.new_event_loop()

        def run():
            with asyncio.Runner(loop_factory=lambda: loop) as runner:
                runner.run(server.serve([self._bind()]))

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        while not server.started:
            assert thread.is_alive(), "the server did not start"
            time.sleep(0.005)
        self._running = server, loop, thread
        return self

    def stop(self):
        """Stops as a crash would: open connections are cut, not finished."""
        if self._running is None:
            return
        server, loop, thread = self._running
        self._running = None

        def cut():
            for listener in server.servers:
                listener.close()
            for connection in list(server.server_state.connections):
                connection.transport.abort()
            for task in server.server_state.tasks:
                task.cancel()
            # Not `should_exit`: SSE streams of every server in the process watch it.
            server.on_tick = finished

        async def finished(counter):
            return True

        loop.call_soon_threadsafe(cut)
        thread.join(30)

    def restart(self):
        self.stop()
        self.start()

    def __enter__(self):
        return self.start()

    def __exit__(self, *exception):
        self.stop()
        self._reservation.close()


def mcp_server(server, wrap=lambda app: app):
    """A `Server` for an SDK `MCPServer`. Its endpoint is `.url + "/mcp"`."""
    return Server(factory=lambda _: wrap(server.streamable_http_app()))

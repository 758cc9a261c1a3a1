"""A proxy on loopback that ends TLS, as one in front of a team's server does."""

import contextlib
import select
import socket
import socketserver
import ssl
import threading

import trustme


@contextlib.contextmanager
def tls_proxy(name, port_behind):
    """Yields its port, and a client's context that trusts its certificate for `name`."""
    authority, serving = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(name).configure_cert(serving)
    authority.configure_trust(trusting := ssl.create_default_context())

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            with (
                contextlib.suppress(OSError),
                serving.wrap_socket(self.request, server_side=True) as front,
                socket.create_connection(("127.0.0.1", port_behind)) as back,
            ):
                while True:
                    source = select.select([front, back], [], [])[0][0]
                    if not (data := source.recv(65_536)):
                        return
                    (back if source is front else front).sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server.server_address[1], trusting
        finally:
            server.shutdown()

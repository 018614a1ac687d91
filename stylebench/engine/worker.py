"""A worker process of the local executor. It takes batches from a socket, and answers with progress and failures."""

import os
import signal
import sys
from multiprocessing.connection import Connection
from typing import Any

import cloudpickle

from stylebench.machine import pin


def serve(connection: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Ctrl-C, the parent ends its workers
    sys.path[:], cores, device = connection.recv()
    pin(cores)

    # Imported once pinned, so that their threads are pinned too.
    import jax

    from stylebench.engine.execute import run_batch

    def send(message: Any) -> None:
        try:
            connection.send(message)
        except OSError:  # the parent was killed
            os._exit(1)

    while True:
        batch = cloudpickle.loads(connection.recv_bytes())
        with jax.default_device(jax.devices()[device % jax.device_count()]):
            send(run_batch(batch, send))


if __name__ == "__main__":
    try:
        serve(Connection(int(sys.argv[1])))
    except (EOFError, ConnectionError):
        sys.exit(1)

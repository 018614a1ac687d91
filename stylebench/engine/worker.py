"""A worker process of the local executor. It takes batches from a socket, and answers with progress and failures."""

import os
import sys
from multiprocessing.connection import Connection

from stylebench.machine import pin


def serve(connection: Connection) -> None:
    os.set_inheritable(connection.fileno(), False)  # or a child of a user's code would hide this process's death
    os.register_at_fork(after_in_child=connection.close)
    sys.path[:], cores = connection.recv()
    pin(cores)

    # Imported once pinned, so that their threads are pinned too.
    from stylebench.engine.execute import run_packed

    while True:
        connection.send(run_packed(connection.recv_bytes(), connection.send))


if __name__ == "__main__":
    try:
        serve(Connection(int(sys.argv[1])))
    except (EOFError, ConnectionError):
        sys.exit(1)

"""A helper that runs the shell commands it is sent, as one that hosts a third party's server would run that."""

import subprocess

import trio

from agentproc.protocol.frames import Request
from agentproc.protocol.link import Link
from agentproc.shared.worker import worker_handlers
from supervisor.gateway.processes.child import connect


class Shell(Request[None, str]):
    command: str


async def serve(connection):
    async def shell(request):
        done = await trio.run_process(
            request.command, shell=True, check=False, capture_stdout=True, stderr=subprocess.STDOUT
        )
        return done.stdout.decode()

    handlers = worker_handlers()
    handlers.add(Shell, shell)
    await Link(connection, handlers).serve()


if __name__ == "__main__":
    trio.run(serve, connect("test helper"))

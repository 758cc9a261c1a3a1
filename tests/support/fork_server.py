"""Run `sluice` in a process of its own, forked from one that has already done a build's imports.

Those imports are most of the time that a command takes on a tiny project.
"""

import importlib
import json
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

PRELOADED = ("duckdb", "psycopg", "sqlglot", "sluicegate.dbt.invoke", "sluicegate.dbt.builder")
STREAMS = ("stdin", "stdout", "stderr")


@contextmanager
def fork_server():
    """Gives a function that is called as `subprocess.run` is, with the command's arguments."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-P", __file__], **pipes) as server:

        def run(arguments, cwd, env, input, timeout):
            with tempfile.TemporaryDirectory() as folder:
                stdin, stdout, stderr = (Path(folder, name) for name in STREAMS)
                stdin.write_text(input or "")
                request = [arguments, str(cwd), env, folder, timeout]
                print(json.dumps(request), file=server.stdin, flush=True)
                code = int(server.stdout.readline())
                said = stdout.read_text(), stderr.read_text()
                return subprocess.CompletedProcess(arguments, code, *said)

        yield run


def _become(arguments, cwd, env, folder, timeout):
    for descriptor, name in enumerate(STREAMS):
        os.dup2(os.open(Path(folder, name), os.O_RDWR | os.O_CREAT), descriptor)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.argv = ["sluice", *arguments]
    signal.alarm(timeout)


def _serve():
    from sluicegate.cli.main import main

    for module in PRELOADED:
        importlib.import_module(module)
    while request := sys.stdin.readline():
        if not (child := os.fork()):
            _become(*json.loads(request))
            return main()
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
    return None


if __name__ == "__main__":
    _serve()

"""PostgreSQL, Ray nodes and front ends on this machine, in namespaces that have only loopback."""

import asyncio
import json
import os
import runpy
import secrets
import socket
import sys
import tempfile
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from pathlib import Path

import click
from kills import BETIMES

# Nothing outlives a namespace for processes, and PostgreSQL runs for any user but root.
ISOLATED = ["unshare", "--map-user=65534", "--map-group=65534", "--keep-caps", "--net"]
ISOLATED += ["--pid", "--fork", "--kill-child", "--mount-proc"]
ISOLATED += ["sh", "-c", 'ip link set lo up && exec "$@"', "-"]
NODE = {"object_store_memory": 80 * 2**20, "num_gpus": 0}
# By default Ray takes far longer to give a node up.
QUICK = {
    "health_check_initial_delay_ms": 0,
    "health_check_period_ms": 1000,
    "health_check_failure_threshold": 3,
}


def isolate():
    """Start this script again in the namespaces, unless it is in them."""
    if [name for _, name in socket.if_nameindex()] != ["lo"] or os.getpid() != 1:
        os.execvp("unshare", [*ISOLATED, sys.executable, *sys.orig_argv[1:]])
    os.environ.update(RAY_USAGE_STATS_ENABLED="0", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    # Or Ray would leave a token in the home folder, and seek a route outwards to learn its address.
    os.environ.update(RAY_AUTH_TOKEN=secrets.token_hex(32), RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")
    os.environ["RAY_worker_niceness"] = "0"  # noqa: SIM112  (by default all else on a node comes first)
    os.environ.pop("BETIMES_TOKEN", None)


class Testbed:
    def __init__(self, cluster, postgres, folder):
        self.cluster, self.postgres, self.folder = cluster, postgres, folder

    @asynccontextmanager
    async def serve(self, settings, *options, ray=True):
        """A front end, or a single process, once it says that it is serving."""
        path = self.folder / "settings.yaml"
        path.write_text(json.dumps(settings))
        options += ("--ray", self.cluster.address) if ray else ()
        command = [*BETIMES, "serve", path, "--port", "0", *map(str, options)]
        process = await asyncio.create_subprocess_exec(*command, stdout=asyncio.subprocess.PIPE)
        try:
            if not (line := await asyncio.wait_for(process.stdout.readline(), 600)):
                raise click.ClickException("The service did not start.")
            process.url = line.split()[-1].decode()
            yield process
        finally:
            with suppress(ProcessLookupError):
                process.terminate()
            await process.wait()


@contextmanager
def ray_nodes(count, folder):
    """A head without cores, and this many nodes of one core each."""
    os.environ["RAY_TMPDIR"] = str(folder)
    from ray.cluster_utils import Cluster

    head = {"num_cpus": 0, "include_dashboard": False, "_system_config": QUICK}
    cluster = Cluster(initialize_head=True, head_node_args=NODE | head)
    try:
        for _ in range(count):
            cluster.add_node(num_cpus=1, **NODE)
        yield cluster
    finally:
        cluster.shutdown()


@contextmanager
def testbed(nodes):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        fixtures = runpy.run_path(str(Path(__file__).parents[1] / "tests/agent/conftest.py"))
        if (programs := fixtures["postgres_programs"]()) is None:
            raise click.ClickException("PostgreSQL is not installed.")
        postgres = fixtures["Postgres"](programs, folder)
        postgres.start()
        stack.callback(postgres.crash)
        yield Testbed(stack.enter_context(ray_nodes(nodes, folder)) if nodes else None, postgres, folder)

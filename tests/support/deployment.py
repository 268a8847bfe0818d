"""The topology of deploy/ as processes on loopback: PostgreSQL, two replicas, workers, and nginx with its own file."""

import json
import os
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path

import psycopg
from prometheus_client.parser import text_string_to_metric_families

from harness.processes import environment, eventually, free_port, meanmap, running
from harness.service import Api, ok, service
from tests.support.faults import Faults
from tests.support.postgres import cluster, require

KEY = "a-made-up-key-for-tests"

_NGINX_CONF = Path(__file__).parents[2] / "deploy/nginx.conf"

# The database itself notes each time that a job ends, or changes after it has, whichever process does it.
_WITNESS = """
CREATE TABLE endings (job text);
CREATE FUNCTION note_ending() RETURNS trigger LANGUAGE plpgsql AS
    'BEGIN INSERT INTO endings VALUES (NEW.id); RETURN NEW; END';
CREATE TRIGGER ending AFTER UPDATE ON jobs FOR EACH ROW
    WHEN (NEW.status NOT IN ('queued', 'running') OR OLD.status NOT IN ('queued', 'running'))
    EXECUTE FUNCTION note_ending();
"""


def log_lines(path):
    """Fails on a line that is not JSON. A line still being written is left out."""
    return [json.loads(line) for line in path.read_text().split("\n")[:-1]]


def samples(api):
    """A replica's metrics, each under its name and the values of its labels."""
    families = text_string_to_metric_families(api.get("/metrics").text)
    return {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}


class Deployment:
    """`front` calls through nginx, and each of `replicas` directly. No two processes share a folder."""

    def __init__(self, folder, stack, settings):
        nginx = require(shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin"), "nginx")
        self.folder, self._stack, self._numbers = folder, stack, count()
        self.postgres, self.faults = stack.enter_context(cluster()), Faults(folder)
        self.settings = {"database_url": self.postgres.new_database(), "api_key": KEY, "drain_seconds": 3} | settings
        assert (migrated := meanmap("migrate", **self.settings)).returncode == 0, migrated.stderr
        self.sql(_WITNESS)
        self._workers = []
        with ThreadPoolExecutor() as pool:
            workers = [pool.submit(self.start_worker) for _ in range(2)]
            self.replicas = list(pool.map(self.start_replica, [free_port(), free_port()]))
            for worker in workers:
                worker.result()
        self.front = self._start_nginx(nginx)

    @property
    def workers(self):
        return [worker for worker in self._workers if worker.poll() is None]

    def start_replica(self, port):
        folder = self.folder / f"replica-{next(self._numbers)}"
        return self._stack.enter_context(service(folder, "api", port, **self.settings))

    def start_worker(self):
        (folder := self.folder / f"worker-{next(self._numbers)}").mkdir()
        log, variables = folder / "worker.log", environment(data_dir=folder, **self.settings)
        worker = self._stack.enter_context(running([*self.faults.program, "worker"], log, env=variables))
        eventually(lambda: "worker ready" in log.read_text() or worker.poll() is not None, 120, "the worker's start")
        assert worker.poll() is None, log.read_text()
        worker.log = log
        self._workers.append(worker)
        return worker

    def worker_of(self, process):
        ancestors = {parent.pid for parent in process.parents()}
        return next(worker for worker in self.workers if worker.pid in ancestors)

    def sql(self, statement, *parameters):
        with psycopg.connect(self.settings["database_url"]) as connection:
            cursor = connection.execute(statement, parameters or None)
            return cursor.fetchall() if cursor.description else None

    def check_nothing_is_lost_or_half_written(self):
        """Every job ends exactly once, and a model has all that it should if it succeeded, and nothing if not."""
        eventually(lambda: not self.sql("SELECT id FROM jobs WHERE status IN ('queued', 'running')"), 120, "the end")
        assert self.sql("SELECT id FROM jobs WHERE (SELECT count(*) FROM endings WHERE job = id) <> 1") == []
        assert self.sql("SELECT id FROM resources WHERE kind = 'model' EXCEPT SELECT resource_id FROM jobs") == []
        for model in ok(self.front.get("/v1/models", params={"limit": 1000}))["data"]:
            documents = self.sql("SELECT name FROM documents WHERE resource_id = %s", model["id"])
            if model["status"] == "succeeded":
                ok(self.front.get(f"/v1/models/{model['id']}/export"))
                ok(self.front.get(f"/v1/statistics/{model['statistic']}/mu"))
            else:
                assert (documents, model["statistic"], model["classes"]) == ([], None, None)
        unused = "SELECT id FROM resources WHERE kind = 'statistic' AND implicit EXCEPT SELECT used_id FROM uses"
        assert self.sql(unused) == []

    def _start_nginx(self, nginx):
        folder = Path(self._stack.enter_context(tempfile.TemporaryDirectory()))
        folder.chmod(0o755)  # started by root, its workers run as nobody
        port, configuration = free_port(), _NGINX_CONF.read_text()
        for theirs, ours in {
            "/tmp/": f"{folder}/",
            "listen 8080": f"listen 127.0.0.1:{port}",
            "api-1:8000 resolve": f"127.0.0.1:{self.replicas[0].base_url.port}",
            "api-2:8000 resolve": f"127.0.0.1:{self.replicas[1].base_url.port}",
        }.items():
            assert theirs in configuration
            configuration = configuration.replace(theirs, ours)
        (folder / "nginx.conf").write_text(configuration)
        command = [nginx, "-e", "stderr", "-c", folder / "nginx.conf", "-g", "daemon off;"]
        self._stack.enter_context(running(command, self.folder / "nginx.txt"))
        front = self._stack.enter_context(Api(f"http://127.0.0.1:{port}{self.settings.get('root_path', '')}", KEY))
        eventually(front.is_ready, what="nginx's start")
        return front


@contextmanager
def deployment(folder, **settings):
    with ExitStack() as stack:
        yield Deployment(folder, stack, settings)

"""A standalone cluster on 127.0.0.1."""

import json
import urllib.request

from tests.cluster.processes import SPARK_BIN, free_port, wait_for
from tests.support import fresh_environment


def start_cluster(start, home, launchers, **variables):
    """Start a one-core worker for each launcher, the words that go before its command.

    Return the master's address and the workers.
    """
    environment = fresh_environment(
        SPARK_HOME=str(SPARK_BIN.parent),
        SPARK_WORKER_OPTS="-XX:TieredStopAtLevel=1",
        SPARK_MASTER_OPTS="-Dspark.master.rest.enabled=false",
        **variables,
    )
    port, web = free_port(), free_port()
    url = f"spark://127.0.0.1:{port}"

    def daemon(launcher, name, *arguments):
        command = [SPARK_BIN / "spark-class", f"org.apache.spark.deploy.{name}"]
        return start(*launcher, *command, "--host", "127.0.0.1", *arguments, env=environment)

    def worker(number, launcher):
        own = ["-d", home / f"work{number}", "--webui-port", free_port()]
        return daemon(launcher, "worker.Worker", "-c", 1, "-m", "2g", *own, url)

    daemon([], "master.Master", "--port", port, "--webui-port", web)
    workers = [worker(*pair) for pair in enumerate(launchers)]

    def all_alive():
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with direct.open(f"http://127.0.0.1:{web}/json/") as status:
                return json.load(status)["aliveworkers"] == len(workers)
        except OSError:
            return False

    wait_for(all_alive, pause=0.5)
    return url, workers

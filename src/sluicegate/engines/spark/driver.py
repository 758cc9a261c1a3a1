"""Reach Spark: through a Connect server, or through a driver that this process starts."""

import os
import re
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from sluicegate.core.errors import Unreachable, UsageError

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

Settings = Mapping[str, str]

GRACE = 10.0
"""Seconds that cancelled tasks have to end."""

_ALWAYS = {"spark.app.name": "sluice", "spark.ui.showConsoleProgress": "false"}
# A driver lives for one command. On few cores, the optimizing compiler costs more than it saves.
_ON_FEW_CORES = {"spark.driver.defaultJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseParallelGC"}
_WARM_UP = """
select count(*) from (select id from range(4) where id > 0 group by id having count(*) > 0) as a
left join range(2) as b on a.id = b.id
"""
_ON_ONE_MACHINE = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    # There is one session, and a class loader of its own would compile each query's code twice.
    "spark.sql.artifact.isolation.enabled": "false",
    "spark.sql.shuffle.partitions": str(2 * (os.cpu_count() or 1)),
}


@contextmanager
def connected(url: str, settings: Settings, retries: int) -> Iterator[Any]:
    from pyspark.errors import PySparkException
    from pyspark.sql.connect.client.retries import DefaultPolicy
    from pyspark.sql.connect.session import SparkSession

    _silence_error_logs()
    try:
        spark = SparkSession(url)
        # The client's own policy would wait ten minutes for a server that is not there.
        spark.client.set_retry_policies([DefaultPolicy(max_retries=3 + retries)])
        for key, value in settings.items():
            spark.conf.set(key, value)
    except (PySparkException, ValueError) as error:
        details = re.search(r'details = "(.*)"', str(error))  # Within a page of gRPC's state.
        raise Unreachable(details[1] if details else str(error).strip().splitlines()[0]) from None
    try:
        yield spark
    finally:
        # A session that the address names is someone else's to end.
        with suppress(PySparkException):
            spark.client.close() if "session_id=" in url else spark.stop()


class Driver:
    """The one Spark driver that a process can have. Its last user stops it.

    That frees the cluster's executors, and the lock on an embedded metastore.
    """

    _lock: ClassVar = threading.RLock()
    _running: ClassVar["Driver | None"] = None

    def __init__(self, root: Path, settings: Settings) -> None:
        self._identity = (root, dict(settings))
        self._users = 0
        self._stopping = ExitStack()
        self.is_stopped = False
        self.spark = self._stopping.enter_context(_launched(root, settings))
        if str(self.spark.sparkContext.master).startswith("local"):
            warming = threading.Thread(target=_warm_up, args=[self.spark], daemon=True)
            warming.start()
            self._stopping.callback(_end_warm_up, self.spark, warming)

    @classmethod
    @contextmanager
    def shared(cls, root: Path, settings: Settings) -> Iterator["Driver"]:
        with cls._lock:
            driver = cls._running = cls._running or cls(root, settings)
            if driver._identity != (root, dict(settings)):
                raise UsageError(
                    "this process already runs Spark with other settings. "
                    "Use one Spark target at a time, or reach Spark through `spark.remote`."
                )
            driver._users += 1
        try:
            yield driver
        finally:
            with cls._lock:
                driver._users -= 1
                if not driver._users:
                    driver.stop()

    def stop(self) -> None:
        with self._lock:
            if not self.is_stopped:
                self.is_stopped, Driver._running = True, None
                self._stopping.close()

    def has_stuck_tasks(self) -> bool:
        """Wait up to `GRACE` for every running task to belong to a stage that is still wanted."""
        from py4j.java_gateway import get_method
        from py4j.protocol import Py4JError

        deadline = time.monotonic() + GRACE
        with suppress(Py4JError, ConnectionError):  # Another thread may have stopped it.
            # The status tracker will not do: its figures lag behind the scheduler's, by seconds.
            scheduler = self.spark._jsparkSession.sparkContext().taskScheduler()
            task_sets = get_method(scheduler.taskIdToTaskSetManager(), "values")()
            while not self.is_stopped and time.monotonic() < deadline:
                time.sleep(0.3)
                if not any(task_set.isZombie() for task_set in task_sets.toArray()):
                    return False
            return not self.is_stopped
        return False


@contextmanager
def _launched(root: Path, settings: Settings) -> Iterator["SparkSession"]:
    from py4j.protocol import Py4JError
    from pyspark import SparkConf, SparkContext
    from pyspark.errors import PySparkException
    from pyspark.java_gateway import launch_gateway
    from pyspark.sql import SparkSession

    _silence_error_logs()
    tuning = _ON_FEW_CORES if (os.cpu_count() or 1) <= 4 and not _is_tuned(settings) else {}
    given = {"spark.sql.catalogImplementation": "hive", **_ALWAYS, **tuning, **settings}
    with tempfile.TemporaryFile("w+", errors="replace") as log, ExitStack() as stack:
        try:
            # Spark keeps its default metastore and warehouse in the folder where it starts.
            gateway = launch_gateway(  # type: ignore[no-untyped-call]
                SparkConf(loadDefaults=False).setAll(list(given.items())),
                {"cwd": root, "stdout": log, "stderr": log},
            )
            stack.callback(_shut_down, gateway)
            conf = SparkConf(_jvm=gateway.jvm)  # Now with what spark-defaults.conf says.
            if conf.get("spark.master", "local").startswith("local"):
                for key, value in _ON_ONE_MACHINE.items():
                    conf.setIfMissing(key, value)
            context = SparkContext(conf=conf, gateway=gateway)
        except (Py4JError, PySparkException) as error:
            log.seek(0)
            said = getattr(error, "java_exception", None) or log.read().strip() or error
            raise Unreachable(str(said).splitlines()[-1]) from None
        context.pythonExec = os.environ.get("PYSPARK_PYTHON", sys.executable)
        spark = SparkSession(context)
        try:
            yield spark
        finally:
            with suppress(Py4JError, ConnectionError):  # The JVM may have died.
                spark.stop()


def _warm_up(spark: "SparkSession") -> None:
    """Load the planner and the code generator, which takes seconds, while the metastore opens."""
    with suppress(Exception):  # Whatever is wrong, a real query will say it.
        spark.sql(_WARM_UP).limit(1).collect()


def _end_warm_up(spark: "SparkSession", warming: threading.Thread) -> None:
    """It may be waiting for cores that stuck tasks will never give up."""
    while warming.is_alive():
        with suppress(Exception):  # The JVM may have died, which ends the thread too.
            spark.sparkContext.cancelAllJobs()
        warming.join(0.2)


def _is_tuned(settings: Settings) -> bool:
    """Whether the user may have chosen a garbage collector. Java refuses to start with two."""
    elsewhere = ("SPARK_HOME", "SPARK_CONF_DIR", "JAVA_TOOL_OPTIONS", "_JAVA_OPTIONS")
    return any(key.endswith("JavaOptions") for key in settings) or any(map(os.getenv, elsewhere))


def _silence_error_logs() -> None:
    """PySpark would also print each error, unmasked, as a page of JSON."""
    from pyspark.logger import PySparkLogger

    for name in ("SQLQueryContextLogger", "DataFrameQueryContextLogger"):
        PySparkLogger.getLogger(name).disabled = True


def _shut_down(gateway: Any) -> None:
    from pyspark import SparkContext

    SparkContext._gateway = SparkContext._jvm = SparkContext._active_spark_context = None
    gateway.shutdown()
    gateway.proc.stdin.close()  # The JVM exits when this does.
    gateway.proc.wait()

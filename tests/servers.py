"""Throwaway Postgres and Redis servers on loopback: in Docker if an engine runs, else from the system's programs."""

import functools
import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import psycopg2
import redis
import s3fs


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def until(condition, seconds=120, ignoring=()):
    """The first true value of `condition()`. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(*ignoring):
            if value := condition():
                return value
        time.sleep(0.1)
    raise TimeoutError(f"still waiting after {seconds} s")


@functools.cache
def use_docker():
    """STERLING_TEST_SERVERS, `docker` or `system`, overrides the choice."""
    if choice := os.environ.get("STERLING_TEST_SERVERS"):
        return choice == "docker"
    return bool(shutil.which("docker")) and subprocess.run(["docker", "info"], capture_output=True).returncode == 0


def program(name):
    debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))  # kept off the PATH there
    if found := debian[-1] if debian else shutil.which(name):
        return str(found)
    raise RuntimeError(f"The tests need {name}. `make test` installs it where it can.")


def docker(*arguments):
    return subprocess.run(["docker", *arguments], check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


class Server:
    """Subclasses give `command`, `ping`, and `container` if there is an image."""

    container = user = id = process = None
    crash_signal = signal.SIGKILL

    def __enter__(self):
        self.port, self.password = free_port(), secrets.token_hex(8)
        self.folder = Path(tempfile.mkdtemp(prefix="sterling-"))  # pytest's own folders are closed to other users
        with ExitStack() as cleanup:
            cleanup.callback(shutil.rmtree, self.folder, ignore_errors=True)
            if self.container and use_docker():
                network = docker("network", "create", f"sterling-test-{self.port}")  # an engine may have no default one
                cleanup.callback(docker, "network", "rm", network)
                self.id = docker("create", "--network", network, *self.container())
                cleanup.callback(docker, "rm", "--force", "--volumes", self.id)
            cleanup.callback(lambda: self.process and self.crash())
            self.start()
            self.cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_):
        self.cleanup.close()

    def start(self):
        if self.id:
            docker("start", self.id)
        else:
            command = self.command()
            with (self.folder / "log").open("ab") as log:
                self.process = subprocess.Popen(command, cwd=self.folder, user=self.user, stdout=log, stderr=log)
        until(self.ping, ignoring=(OSError, psycopg2.OperationalError, redis.RedisError))

    def crash(self):
        if self.id:
            docker("kill", self.id)
        else:
            self.process.send_signal(self.crash_signal)
            self.process.wait()


class Postgres(Server):
    user = "nobody" if os.geteuid() == 0 else None  # Postgres refuses to run as root
    crash_signal = signal.SIGQUIT  # every backend stops at once, and the next start recovers from the log
    options = ("-c", "fsync=off", "-c", "max_connections=300")  # no test here cuts the machine's power

    def container(self):
        password = f"POSTGRES_PASSWORD={self.password}"
        return "-p", f"127.0.0.1:{self.port}:5432", "-e", password, "postgres:17", *self.options

    def command(self):
        if not (self.folder / "data").exists():
            (self.folder / "password").write_text(self.password)
            if self.user:
                shutil.chown(self.folder, self.user)
            setup = "data -U postgres --pwfile password -A md5 -E UTF8 --no-locale --no-sync".split()  # noqa: SIM905
            subprocess.run([program("initdb"), *setup], cwd=self.folder, user=self.user, check=True, stdout=-1)
        return [program("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", "", *self.options]

    def url(self, database):
        return f"postgresql+psycopg2://postgres:{self.password}@127.0.0.1:{self.port}/{database}"

    def execute(self, statement):
        connection = psycopg2.connect(self.url("postgres").replace("+psycopg2", ""))
        connection.autocommit = True
        connection.cursor().execute(statement)
        connection.close()

    def ping(self):
        self.execute("SELECT 1")
        return True

    def create_database(self):
        """The URL of a new, empty database."""
        name = f"test_{secrets.token_hex(6)}"
        self.execute(f"CREATE DATABASE {name}")
        return self.url(name)


class Redis(Server):
    def options(self):
        return "--requirepass", self.password, "--save", ""

    def container(self):
        return "-p", f"127.0.0.1:{self.port}:6379", "redis:7", *self.options()

    def command(self):
        return [program("redis-server"), "--bind", "127.0.0.1", "--port", str(self.port), *self.options()]

    @property
    def url(self):
        return f"redis://:{self.password}@127.0.0.1:{self.port}/0"

    def ping(self):
        return redis.Redis.from_url(self.url).ping()

    def has_queue(self, name):
        """Whether a Celery worker or sender has declared it."""
        return redis.Redis.from_url(self.url).exists(f"_kombu.binding.{name}")

    def flush(self):
        redis.Redis.from_url(self.url).flushall()


class S3(Server):
    """SeaweedFS, with one bucket."""

    def command(self):
        key = {"accessKey": "test", "secretKey": self.password}
        identity = {"name": "test", "credentials": [key], "actions": ["Admin", "Read", "Write", "List"]}
        (self.folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        parts = ("master.port", "volume.port", "filer.port")
        ports = [f"-{part}{kind}={free_port()}" for part in parts for kind in ("", ".grpc")]
        s3 = ["-s3", "-s3.config=s3.json", f"-s3.port={self.port}", f"-s3.port.grpc={free_port()}"]
        s3 += ["-s3.port.iceberg=0", "-s3.localSocket=s3.sock", "-filer.localSocket=filer.sock"]
        alone = ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.volumeSizeLimitMB=256"]
        return [program("weed"), "server", f"-dir={self.folder}", "-volume.max=16", *alone, *ports, *s3]

    @property
    def env(self):
        return {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.port}",
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": self.password,
        }

    def ping(self):
        socket.create_connection(("127.0.0.1", self.port)).close()
        store = s3fs.S3FileSystem(key="test", secret=self.password, endpoint_url=self.env["AWS_ENDPOINT_URL"])
        store.makedirs("sterling", exist_ok=True)
        return store.pipe_file("sterling/ready", b"yes") or True

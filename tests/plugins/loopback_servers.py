"""Servers on loopback, for the tests of databases, buckets and web addresses."""

import json
import os
import shutil
import signal
import socket
import socketserver
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

PASSWORD = "s3cr3t-Pa55"
S3_KEY, S3_SECRET = "tester", "dummy/S3cr3t+key"


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


@contextmanager
def running(command, is_ready, log, stop=signal.SIGKILL, **options):
    with log.open("w") as output:
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=output, cwd=log.parent, **options)
    try:
        deadline = time.monotonic() + 120
        while True:
            with suppress(Exception):
                is_ready()
                break
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.2)
        yield
    finally:
        process.send_signal(stop)
        process.wait()


class Database:
    def __init__(self, port, name="postgres", user="owner"):
        self.port, self.name = port, name
        self.public = f"postgresql://{user}@127.0.0.1:{port}/{name}"
        self.url = self.public.replace("@", f":{PASSWORD}@")

    def connect(self, autocommit=True):
        from adbc_driver_postgresql import dbapi

        return dbapi.connect(self.url, autocommit=autocommit)

    def run(self, *statements):
        with self.connect() as connection, connection.cursor() as cursor:
            for statement in statements:
                cursor.execute(statement)

    def rows(self, query):
        with self.connect() as connection, connection.cursor() as cursor:
            cursor.execute(query)
            return cursor.fetchall()

    def load(self, name, table):
        with self.connect() as connection, connection.cursor() as cursor:
            cursor.adbc_ingest(name, table)

    def as_user(self, user):
        self.run(f"create role {user} login password '{PASSWORD}'")
        return Database(self.port, self.name, user)


@pytest.fixture(scope="session")
def postgresql_server():
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not found:
        pytest.skip("PostgreSQL's server is not installed")
    programs, (port,) = Path(found).resolve().parent, free_ports(1)
    account = {"user": "nobody"} if os.geteuid() == 0 else {}  # it refuses to run as root
    with tempfile.TemporaryDirectory(prefix="postgresql-") as name:  # pytest's own folders are closed to that account
        folder, server = Path(name), Database(port)
        (folder / "password").write_text(PASSWORD)
        if account:
            shutil.chown(folder, **account)
        setup = ["-D", "data", "-U", "owner", "--pwfile=password", "--auth=md5", "-E", "UTF8", "--no-locale", "-N"]
        subprocess.run([programs / "initdb", *setup], cwd=folder, check=True, capture_output=True, **account)
        command = [programs / "postgres", "-D", "data", "-F", "-h", "127.0.0.1", "-p", port, "-k", ""]
        with running(command, lambda: server.rows("select 1"), folder / "log", signal.SIGQUIT, **account):
            yield server


@pytest.fixture
def database(postgresql_server, monkeypatch, tmp_path):
    """An empty database, whose password is in its `url` and nowhere in the environment."""
    monkeypatch.delenv("PGPASSWORD", raising=False)
    monkeypatch.setenv("PGPASSFILE", str(tmp_path / "pgpass"))
    name = f"test_{uuid.uuid4().hex[:8]}"
    postgresql_server.run(f"create database {name}")
    return Database(postgresql_server.port, name)


class Bucket:
    def __init__(self, scheme, system, environment):
        self.name, self.system, self.environment = f"test-{uuid.uuid4().hex[:8]}", system, environment
        self.url = f"{scheme}://{self.name}"
        system.mkdir(self.name)

    def put(self, key, content):
        self.system.pipe_file(f"{self.name}/{key}", content.encode() if isinstance(content, str) else content)

    def get(self, key):
        return self.system.cat_file(f"{self.name}/{key.removeprefix(self.url).lstrip('/')}")

    def keys(self):
        return sorted(key.removeprefix(f"{self.name}/") for key in self.system.find(self.name))


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    """SeaweedFS. Gives a client, and the variables that keep any other client to this server."""
    weed = shutil.which("weed") or shutil.which(Path(__file__).parents[2] / ".tools/seaweedfs/bin/weed")
    if not weed:
        pytest.skip("SeaweedFS (weed) is not installed")
    from s3fs import S3FileSystem

    folder = tmp_path_factory.mktemp("s3")
    login = {"accessKey": S3_KEY, "secretKey": S3_SECRET}
    identity = {"name": "tester", "credentials": [login], "actions": ["Admin", "Read", "Write", "List"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    services = [f"{service}.port{kind}" for service in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    ports = dict(zip(services, free_ports(len(services)), strict=True))
    command = [
        *(weed, "server", "-s3", "-s3.config=s3.json", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"),
        *("-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=64", "-volume.max=1000"),
        *("-volume.minFreeSpace=0", "-s3.port.iceberg=0", "-s3.localSocket=s3.sock", "-filer.localSocket=filer.sock"),
        *(f"-{service}={port}" for service, port in ports.items()),
    ]
    environment = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['s3.port']}",
        "AWS_ACCESS_KEY_ID": S3_KEY,
        "AWS_SECRET_ACCESS_KEY": S3_SECRET,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "NO_PROXY": "127.0.0.1",
        "no_proxy": "127.0.0.1",
    }

    def is_ready():
        socket.create_connection(("127.0.0.1", ports["s3.port"])).close()
        Bucket("s3", system, environment).put("ready", "yes")

    with pytest.MonkeyPatch.context() as patch:
        for name, value in environment.items():
            patch.setenv(name, value)
        signing = {"config_kwargs": {"signature_version": "s3v4"}}
        system = S3FileSystem(endpoint_url=environment["AWS_ENDPOINT_URL"], use_listings_cache=False, **signing)
        one_volume = {"WEED_MASTER_VOLUME_GROWTH_COPY_1": "1"}  # for each bucket, not seven
        with running(command, is_ready, folder / "log", env={"HOME": str(folder), **one_volume}):
            yield system, environment
    for service, port in ports.items():  # it makes these whatever TMPDIR says
        Path(f"/tmp/seaweedfs-{service.partition('.')[0]}-grpc-{port}.sock").unlink(missing_ok=True)


@pytest.fixture
def bucket(s3_server):
    return Bucket("s3", *s3_server)


@pytest.fixture
def gs_bucket(tmp_path, monkeypatch):
    """Google has no server to run at home, so this one is an emulator."""
    (port,) = free_ports(1)
    environment = {
        "STORAGE_EMULATOR_HOST": f"http://127.0.0.1:{port}",
        "NO_GCE_CHECK": "true",
        "GCSFS_EXPERIMENTAL_ZB_HNS_SUPPORT": "false",
        "NO_PROXY": "127.0.0.1",
        "no_proxy": "127.0.0.1",
    }
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    from fsspec.config import conf
    from gcsfs.core import GCSFileSystem

    for protocol in ("gs", "gcs"):  # so that no client looks for credentials
        monkeypatch.setitem(conf, protocol, {"token": "anon", "endpoint_url": environment["STORAGE_EMULATOR_HOST"]})
    command = [sys.executable, "-m", "gcp_storage_emulator", "start", "-H", "127.0.0.1", "--port", port, "--in-memory"]
    with running(command, lambda: socket.create_connection(("127.0.0.1", port)).close(), tmp_path / "gs.log"):
        yield Bucket("gs", GCSFileSystem(token="anon", project="test", use_listings_cache=False), environment)


@contextmanager
def serving(server):
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    with server:
        yield server
        server.shutdown()


@pytest.fixture
def web(tmp_path, monkeypatch):
    """Serves `web.folder`, and notes each request. `web.answer`, if set, may answer one itself and give True."""

    class Handler(SimpleHTTPRequestHandler):
        def send_head(self):
            server.requests.append((self.command, self.path))
            return None if server.answer(self) else super().send_head()

        def log_message(self, *_):
            pass

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    folder = tmp_path / "site"
    folder.mkdir()
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder))
    server.folder, server.requests, server.answer = folder, [], lambda request: False
    server.url = f"http://127.0.0.1:{server.server_port}"
    with serving(server):
        yield server


@pytest.fixture
def flaky_link():
    """A relay to one of these servers, whose first `drops` long answers break off after `after` bytes."""

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", self.server.target)) as upstream:
                threading.Thread(target=self.carry, args=(self.request, upstream, False), daemon=True).start()
                self.carry(upstream, self.request, True)

        def carry(self, source, sink, is_answer):
            link, carried = self.server, 0
            with suppress(OSError):
                while data := source.recv(16_384):
                    carried += len(data)
                    if is_answer and carried > link.after and link.drops:
                        link.drops -= 1
                        break
                    sink.sendall(data)
                link.carried += carried
            with suppress(OSError):
                sink.shutdown(socket.SHUT_RDWR)

    def start(port, after, drops):
        link = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay)
        link.daemon_threads, link.port = True, link.server_address[1]
        link.target, link.after, link.drops, link.carried = port, after, drops, 0
        return stack.enter_context(serving(link))

    with ExitStack() as stack:
        yield start


@pytest.fixture
def no_pauses(monkeypatch):
    monkeypatch.setattr("recommender.sources.remote.retrying.PAUSES", (0, 0, 0))

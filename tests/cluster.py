"""The several-machines deployment as plain processes: two web processes, two workers, PostgreSQL, Redis and nginx."""

import subprocess
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from tests.product import MANAGE, Product
from tests.services import PostgreSQL, Redis, Service, program


@dataclass
class Cluster:
    webs: list
    workers: list
    postgresql: PostgreSQL | None = None
    redis: Redis | None = None

    def start(self):
        """All at once."""
        for process in [*self.webs, *self.workers]:
            process.launch("worker" if process in self.workers else "serve")
        for process in [*self.webs, *self.workers]:
            process.until_ready()
        return self


@contextmanager
def cluster(folder, *, durable=False, **variables):
    with ExitStack() as stack:
        postgresql, redis = stack.enter_context(PostgreSQL(durable=durable)), stack.enter_context(Redis())
        shared = {"DATABASE_URL": postgresql.url(), "REDIS_URL": redis.url, "SAYSO_DATA_DIR": str(folder / "data")}
        processes = []
        for name in ("web-1", "web-2", "worker-1", "worker-2"):
            (folder / name).mkdir()
            processes.append(stack.enter_context(Product(folder / name)))
            processes[-1].env |= shared | variables
        yield Cluster(processes[:2], processes[2:], postgresql, redis)


class Nginx(Service):
    """With the configuration that we ship. A cookie `web` chooses the process, so that a test knows who is where."""

    def __init__(self):
        super().__init__()
        self.url, self.ports = f"https://127.0.0.1:{self.port}", []

    def prepare(self):
        subject = ["-subj", "/CN=127.0.0.1", "-keyout", "key.pem", "-out", "certificate.pem"]
        request = [program("openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes", *subject]
        subprocess.run(request, cwd=self.folder, check=True, capture_output=True)
        shipped = (MANAGE.parent / "deploy/nginx.conf").read_text()
        for old, new in {
            "127.0.0.1:8001": f"127.0.0.1:{self.ports[0]}",
            "127.0.0.1:8002": f"127.0.0.1:{self.ports[1]}",
            "listen 443": f"listen 127.0.0.1:{self.port}",
            "/etc/ssl/sayso": str(self.folder),
            "http://sayso;": "http://$chosen;",
        }.items():
            assert old in shipped
            shipped = shipped.replace(old, new)
        choices = "".join(f"{number} 127.0.0.1:{port};" for number, port in enumerate(self.ports, 1))
        temporary = "".join(
            f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        )
        (self.folder / "nginx.conf").write_text(
            "daemon off; master_process off; pid nginx.pid; events {}"
            f"http {{ {temporary} map $cookie_web $chosen {{ default sayso; {choices} }}\n{shipped} }}"
        )

    @property
    def command(self):
        return [program("nginx"), "-p", self.folder, "-c", "nginx.conf", "-e", "stderr"]

"""The sweep and failing jobs, on Procrastinate's rows."""

import os
import subprocess
import sys

import pytest

from tests.product import MANAGE
from tests.services import PostgreSQL, Redis


@pytest.mark.slow
def test_the_sweep_enqueues_nothing_twice_and_a_failing_job_ends(tmp_path):
    with PostgreSQL() as postgresql, Redis() as redis:
        env = {
            **os.environ,
            "DJANGO_SETTINGS_MODULE": "chatapp.settings",
            "SAYSO_DATA_DIR": str(tmp_path),
            "DATABASE_URL": postgresql.url(),
            "REDIS_URL": redis.url,
        }
        command = [sys.executable, "-m", "tests.jobs.on_workers"]
        done = subprocess.run(command, env=env, cwd=MANAGE.parent, capture_output=True, text=True, timeout=100)
    assert (done.returncode, done.stdout) == (0, "done\n"), done.stderr

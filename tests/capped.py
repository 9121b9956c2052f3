"""Running a size case in a child process, under limits on processor time and memory, which hold on a busy machine."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
_START = """
import importlib, os, resource, sys
module, name, seconds, megabytes, *arguments = sys.argv[1:]
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_CPU, (int(seconds),) * 2)
if sys.platform == "linux":
    resource.setrlimit(resource.RLIMIT_DATA, (int(megabytes) * 2**20,) * 2)
os.environ.pop("SAYSO_TEST_DATABASE", None)
os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
import django
django.setup()
getattr(importlib.import_module(module), name)(*arguments)
"""


def problem_of(case, *arguments, seconds=30, megabytes=700):
    """Why this function of a test module failed under the limits, or "" if it did not. It has no database."""
    command = [sys.executable, "-c", _START, case.__module__, case.__name__, str(seconds), str(megabytes), *arguments]
    child = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    return f"exit status {child.returncode}: {child.stderr[-2000:]}" if child.returncode else ""

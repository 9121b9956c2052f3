"""Running a harness so that a failure is noted by its place, and the search goes on."""

import re
import signal
import traceback
from pathlib import Path

PROJECT = Path(__file__).parents[2]
MOST_SECONDS = 10  # of processor time, for one input
KEPT = 6  # inputs, for one place


class TooSlow(BaseException):
    """The parser may catch any Exception."""


def _interrupt(*_):
    raise TooSlow


def failure_of(check, data):
    signal.signal(signal.SIGPROF, _interrupt)
    signal.setitimer(signal.ITIMER_PROF, MOST_SECONDS)
    try:
        check(data)
    except (Exception, TooSlow) as error:
        return error
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return None


def place_of(error):
    """The innermost function of ours that it came through. An assertion is told from others by its message."""
    frames = traceback.extract_tb(error.__traceback__)
    folders = (str(PROJECT / "chatapp"), str(PROJECT / "tests"))
    last = [frame for frame in frames if frame.filename.startswith(folders) and frame.name != "_interrupt"][-1]
    what = type(error).__name__
    if isinstance(error, AssertionError):
        what = str(error).partition(":")[0][:90] or last.line[:60]
    return re.sub(r"\W+", "-", f"{Path(last.filename).stem} {last.name} {what}")


def shrunk(check, data, place):
    """Without the bytes that it fails in the same place without."""
    size = len(data) // 2
    while size:
        start = 0
        while start < len(data):
            shorter = data[:start] + data[start + size :]
            error = failure_of(check, shorter)
            if error and place_of(error) == place:
                data = shorter
            else:
                start += size
        size = size // 2 if size > 4 else size - 1
    return data


class Findings:
    """A folder with a few short inputs that failed in each place, since one property can fail for several causes."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)

    def note(self, place, data):
        file = self.folder / f"{place}.{len(data) % KEPT}"
        if not file.exists() and not any(self.folder.glob(f"{place}.*")):
            print(f"Found {place}", flush=True)
        if not file.exists() or len(data) < file.stat().st_size:
            file.write_bytes(data)

    def run(self, check, data):
        if error := failure_of(check, data):
            self.note(place_of(error), data)

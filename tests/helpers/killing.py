"""Kills a job at each moment at which it changes a folder."""

import itertools
import multiprocessing
import os
import shutil
import signal
import sys


def contents(folder):
    """The files that a user sees."""
    return {path.name: path.read_bytes() for path in folder.glob("[!.]*")}


def _die_at(moment, job, folder):
    countdown = itertools.count(moment, -1)

    def watch(event, arguments):
        touches = event in ("open", "os.rename", "os.remove") and str(folder) in str(arguments)
        if touches and next(countdown) == 0:
            os.kill(os.getpid(), signal.SIGKILL)

    def watch_writes(frame, event, function):
        """A file that is open but not yet written is the worst case."""
        if event == "c_call" and function.__name__ == "write":
            watch("open", (getattr(function.__self__, "name", ""),))

    sys.addaudithook(watch)
    sys.setprofile(watch_writes)
    job(folder)


def states_after_kills(job, earlier, folder):
    """What `job(folder)` leaves of a copy of `earlier`, killed ever later, and last not at all."""
    for moment in itertools.count():
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(earlier, folder)
        process = multiprocessing.get_context("fork").Process(
            target=_die_at, args=(moment, job, folder)
        )
        process.start()
        process.join()
        assert process.exitcode in (0, -signal.SIGKILL)
        yield contents(folder)
        if process.exitcode == 0:
            return


def torn_files(job, earlier, folder):
    """The files that some kill leaves neither as they were nor as they should become."""
    before = contents(earlier)
    *killed, after = states_after_kills(job, earlier, folder)
    assert after != before and len(killed) >= 2 * len(after)
    return {
        name
        for state in killed
        for name in before
        if state.get(name) not in (before[name], after[name])
    }

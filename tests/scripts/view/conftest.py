import asyncio
import queue
import threading
from contextlib import ExitStack, contextmanager, suppress

import pytest
import soundfile

from eigenliquid.model import save_model
from eigenliquid.scripts.view.server import serve
from eigenliquid.scripts.view.session import Session
from helpers.words import HIGH, LOW, RATE, said, word_model

WORDS = [LOW, "", HIGH, "", LOW, "", "", HIGH, "", LOW, "", HIGH, ""] * 2


@pytest.fixture(scope="session")
def words(tmp_path_factory):
    """model.npz, and two recordings of WORDS. The labels of one lack a word and have one more."""
    folder = tmp_path_factory.mktemp("words")
    save_model(word_model(), folder / "model.npz")
    for name in ("plain.wav", "labelled.wav"):
        soundfile.write(folder / name, said(WORDS), RATE)
    labels = {**dict(enumerate(WORDS)), 4: "", 18: LOW}
    lines = (f"{at + 0.3}\t{at + 0.7}\t{word}\n" for at, word in labels.items() if word)
    (folder / "labelled.txt").write_text("".join(lines))
    return folder


@contextmanager
def _served(session):
    started = queue.Queue()

    def ready(*addresses):
        started.put((addresses, asyncio.current_task()))

    def run():
        with suppress(asyncio.CancelledError):
            asyncio.run(serve(session, ready))

    (thread := threading.Thread(target=run)).start()
    addresses, task = started.get(timeout=120)
    try:
        yield addresses
    finally:
        task.get_loop().call_soon_threadsafe(task.cancel)
        thread.join()


@pytest.fixture
def served(tmp_path):
    """Serves a page from this process, into `takes`. Gives its address, and the single-use one."""
    with ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(
            _served(Session(tmp_path / "takes", *arguments, **options))
        )

"""Three figures of `eigenliquid view`, in headless Chromium on the same machine.

They are how soon a live event is on the page, how soon an hour's recording opens, and the memory
over an hour of streaming. MODEL listens to sound, and SOUND raises some events. It is repeated.
"""

import argparse
import asyncio
import json
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import psutil
import soundfile
from tornado.websocket import websocket_connect

from eigenliquid.model import load_model
from eigenliquid.model.data.sounds import sound
from eigenliquid.model.evaluation.detection import detect

sys.path.append(str(Path(__file__).parents[1] / "docs" / "tools"))
from browser import chromium, viewing

HOUR, EVENTS, MICROPHONE_RATE, PATIENCE_MS = 3600, 20, 48_000, 600_000

# From when the page had the last reading of an event's window, to the frame after its row's.
CLOCK = """async () => {
    const {state, watch} = await import("./link.js");
    const [blocks, send, seen] = [[], WebSocket.prototype.send, new Set()];
    const rate = new AudioContext().sampleRate;
    window.delays = [];
    WebSocket.prototype.send = function (data) {
        const end = (blocks.at(-1)?.end ?? 0) + data.length / rate;
        if (data.buffer) blocks.push({end, sent: performance.now()});
        send.call(this, data);
    };
    watch(["entries"], () => state.entries.filter(({time}) => !seen.has(time)).forEach(({time}) => {
        seen.add(time);
        const {end, sent} = blocks.find(({end}) => end >= time);
        const heard = sent - 1000 * (end - time);
        requestAnimationFrame(() => setTimeout(() => delays.push(performance.now() - heard)));
    }));
}"""
STATE = "async () => (await import('./link.js')).state.entries.map(({time}) => time)"


def opened(browser, address):
    context = browser.new_context(
        permissions=["microphone"], viewport={"width": 1400, "height": 860}
    )
    context.set_default_timeout(PATIENCE_MS)
    (page := context.new_page()).goto(address)
    return page


def live(browser, model):
    with viewing(model) as (address, _), opened(browser, address) as page:
        page.locator("#listen").wait_for()
        page.evaluate(CLOCK)
        page.click("#listen")
        page.wait_for_function(f"() => delays.length >= {EVENTS}", polling=1000)
        delays = page.evaluate("() => delays")
    print(
        f"Live: {len(delays)} events showed a median of {np.median(delays):.0f} ms after the last "
        f"reading of their window, and at most {max(delays):.0f} ms."
    )


def recording(browser, model, path):
    began = time.perf_counter()
    with viewing(model, path) as (address, process), opened(browser, address) as page:
        page.get_by_text("so far").or_(page.get_by_text("60.0 minutes")).wait_for()
        first = time.perf_counter() - began
        page.get_by_text(", 60.0 minutes").wait_for()
        whole, server = time.perf_counter() - began, psutil.Process(process.pid)
        cpu, memory, shown = (
            sum(server.cpu_times()[:2]),
            server.memory_info().rss,
            page.evaluate(STATE),
        )
    results = detect(load_model(model), path)
    times = [t for each in results for t in each.times[each.tasks[0].raised].round(6).tolist()]
    print(
        f"An hour's recording: drawn {first:.1f} s after the command, and read to its end after "
        f"{whole:.1f} s, with {cpu:.1f} s of the server's CPU and {memory / 1e6:.0f} MB. Its "
        f"{len(shown):,} events {'equal' if shown == times else 'DIFFER FROM'} those of detect."
    )


def streaming(browser, model, floats, rate):
    """The hour is sent as fast as the server takes it, while a page follows it."""

    async def speak(address, proceed, reached):
        socket = await websocket_connect(f"ws{address[4:].replace('?token=', '')}/socket")

        async def call(name, **given):
            await socket.write_message(json.dumps({"number": 0, "call": name, "given": given}))
            while "number" not in json.loads(await socket.read_message()):
                pass

        await call("listen", rate=rate)
        for second in range(1, HOUR + 1):
            block = floats.take(second * rate + np.arange(rate), mode="wrap")
            await socket.write_message(block.tobytes(), binary=True)
            await call("moment", time=second)
            if second % 600 == 0:
                reached.release()
                proceed.acquire()
        socket.close()

    with viewing(model) as (address, process), opened(browser, address) as page:
        tools, turns = page.context.new_cdp_session(page), [threading.Semaphore(0) for _ in "ab"]
        threading.Thread(target=asyncio.run, args=[speak(address, *turns)], daemon=True).start()
        for minutes in range(10, 61, 10):
            turns[1].acquire()
            tools.send("HeapProfiler.collectGarbage")
            heap = tools.send("Runtime.getHeapUsage")["usedSize"]
            server = psutil.Process(process.pid).memory_info().rss
            print(
                f"After {minutes} minutes: server {server / 1e6:.0f} MB, page {heap / 1e6:.1f} MB"
            )
            turns[0].release()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("sound", type=Path)
    parser.add_argument("--only", choices=["live", "recording", "streaming"])
    given = parser.parse_args()
    rate = int(load_model(given.model).schema.rate)
    words = np.concatenate([*sound.words(given.sound, rate)])[:, 0]
    with tempfile.TemporaryDirectory() as folder:
        microphone, hour = Path(folder, "microphone.wav"), Path(folder, "hour.wav")
        soundfile.write(
            microphone, next(sound.words(given.sound, MICROPHONE_RATE)), MICROPHONE_RATE
        )
        with chromium(microphone) as browser:
            if given.only in (None, "live"):
                live(browser, given.model)
            if given.only in (None, "recording"):
                soundfile.write(hour, np.resize(words, HOUR * rate), rate)
                recording(browser, given.model, hour)
            if given.only in (None, "streaming"):
                streaming(browser, given.model, (words / sound.FULL_SCALE).astype("<f4"), rate)


if __name__ == "__main__":
    main()

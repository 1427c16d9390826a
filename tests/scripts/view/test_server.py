import asyncio
import http.client
import json
import signal
from urllib.parse import urlsplit

import numpy as np
import psutil
import pytest
import soundfile
from browser import viewing
from tornado.websocket import websocket_connect

pytestmark = pytest.mark.slow

UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "A" * 22 + "==",
}


def fetched(address, path, **headers):
    connection = http.client.HTTPConnection(urlsplit(address).netloc, timeout=60)
    try:
        connection.request("GET", path, headers=headers)
        return connection.getresponse()
    finally:
        connection.close()


def test_only_the_printed_address_is_answered(served):
    address, single_use = served()
    host, token = urlsplit(address).netloc, address.partition("=")[2]
    port = host.partition(":")[2]
    for path, headers, status in (
        ("/?token=%s", {}, 200),
        ("/%s/main.js", {}, 200),
        ("/%s/bokeh.min.js", {}, 200),
        ("/%s/take.svg?name=yes&file=0001.wav", {}, 404),
        ("/%s/socket", UPGRADE, 101),
    ):
        assert fetched(address, path % token, Origin=f"http://{host}", **headers).status == status
        for wrong in ("", token[:-1], token[::-1], "%C3%A9"):
            assert fetched(address, path % wrong, **headers).status == 403
        for other in (
            {"Host": f"example.invalid:{port}"},
            {"Host": f"localhost:{port}"},
            {"Origin": "http://example.invalid"},
            {"Origin": "http://127.0.0.1"},
            {"Origin": "null"},
        ):
            assert fetched(address, path % token, **headers, **other).status == 403
    assert fetched(address, f"/{token}/../server.py").status == 404
    assert (
        "default-src 'self'"
        in fetched(address, f"/?token={token}").headers["Content-Security-Policy"]
    )
    once = "/?" + urlsplit(single_use).query
    assert fetched(address, once).headers["Location"] == f"/?token={token}"
    assert fetched(address, once).status == 403


async def called(socket, call, **given):
    await socket.write_message(json.dumps({"number": 1, "call": call, "given": given}))
    while "number" not in (reply := json.loads(await socket.read_message())):
        pass
    return reply


def test_the_command_listens_on_loopback_and_ctrl_c_saves_the_take(tmp_path):
    async def interrupted_take(address, process):
        socket = await websocket_connect(
            address.replace("http", "ws").replace("?token=", "") + "/socket"
        )
        assert "no call" in (await called(socket, "close"))["error"]
        await called(socket, "listen", rate=48000)
        await called(socket, "record", name="yes", takes=1, seconds=60, countdown=0)
        await socket.write_message(np.full(48000, 0.25, "<f4").tobytes(), binary=True)
        assert await called(socket, "takes", name="yes") == {"number": 1, "result": {}}
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0
        socket.close()

    with viewing("-o", tmp_path) as (address, process):
        assert [each.laddr.ip for each in psutil.Process(process.pid).net_connections()] == [
            "127.0.0.1"
        ]
        asyncio.run(interrupted_take(address, process))
    sound, rate = soundfile.read(tmp_path / "yes" / "0001.wav")
    assert (rate, np.median(sound)) == (16000, 0.25)
    assert len(sound) > 15000

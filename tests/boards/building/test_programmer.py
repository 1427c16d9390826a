"""`flash` against a script that stands in for openFPGALoader."""

import pytest

from eigenliquid.boards import find_board, flash
from eigenliquid.model.support.errors import CheckFailed, InputError

ICE40 = bytes.fromhex("ff0000ff 7eaa997e 5100 0105 920020 6202b3 820000 720150 1100 0101")
HX8K = bytes.fromhex("ff0000ff 7eaa997e 5100 0105 920020 620367 720110 820000 1100 0101")
ECPIX5 = b"\xff\x00Part: LFE5UM5G-85F-8CABGA554\x00"
ECP5 = b"\xff\x00Part: LFE5U-25F-6CABGA381\x00"
GOWIN = f"{0xA5C3:016b}\n{6 << 56 | 0x1100481B:064b}\n".encode()
FOMU = "amaranth_boards.fomu_pvt:FomuPVTPlatform"
BITSY = "amaranth_boards.icebreaker_bitsy:ICEBreakerBitsyPlatform"
WITH_WEIGHTS = ICE40.ljust(1 << 17, b"\xff") + b"weights"


@pytest.fixture
def loader(tmp_path, monkeypatch):
    script = tmp_path / "openFPGALoader"
    script.write_text(
        '#!/bin/sh\nprintf "%s\\n" "$@" > arguments\nprintf "$SAYS"\nexit ${STATUS:-0}\n'
    )
    script.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    return script


def bitstream(loader, content):
    path = loader.with_name("-a b; $(c).bit")
    path.write_bytes(content)
    return path


@pytest.mark.parametrize(
    ("board", "content", "options", "arguments"),
    [
        ("icebreaker", ICE40, {}, "--board ice40_generic"),
        ("upduino", ICE40, {"cable": "ft2232"}, "--board ice40_generic --cable ft2232"),
        ("ulx3s-25f", ECP5, {"keep": True}, "--board ulx3s --write-flash"),
        ("colorlight-5a-75b", ECP5, {"cable": "ft232"}, "--cable ft232"),
        ("hx8k", HX8K, {}, "--board ice40_generic"),
        ("ecpix5-r03-85f", ECPIX5, {}, "--board ecpix5 --cable ft4232"),
        pytest.param(FOMU, WITH_WEIGHTS, {}, "--board fomu", id="fomu"),
        ("orangecrab-25f", ECP5, {}, "--board orangeCrab"),
        ("orangecrab-25f", ECP5, {"cable": "ft232"}, "--cable ft232"),
    ],
)
def test_arguments_reach_the_loader_as_they_are(loader, board, content, options, arguments):
    path = bitstream(loader, content)
    flash(path.name, board, **options)
    received = loader.with_name("arguments").read_text().splitlines()
    assert received == [*arguments.split(), str(path.resolve())]


@pytest.mark.parametrize(
    ("board", "content", "cause"),
    [
        ("icebreaker", ECP5, "not a bitstream for"),
        ("icebreaker", b"\x07\x0f", "not a bitstream for"),
        ("icebreaker", HX8K, "It is for the iCE40HX8K"),
        ("hx8k", ICE40, "It is for the iCE40UP5K"),
        ("icebreaker", ICE40[:12], "not a bitstream for"),
        ("ulx3s-85f", ECP5, "not a bitstream for"),
        ("colorlight-5a-75b", ECP5, "--cable"),
    ],
)
def test_wrong_request_never_reaches_the_loader(loader, board, content, cause):
    with pytest.raises(InputError, match=cause):
        flash(bitstream(loader, content), board)
    assert not loader.with_name("arguments").exists()


def test_missing_loader_says_how_to_get_it(loader):
    loader.unlink()
    with pytest.raises(InputError, match="apt install openfpgaloader"):
        flash(bitstream(loader, ICE40), "icebreaker")


def test_failure_of_the_loader_is_a_failed_check(loader, monkeypatch):
    monkeypatch.setenv("STATUS", "3")
    with pytest.raises(CheckFailed, match="exit status 3"):
        flash(bitstream(loader, ICE40), "icebreaker")


@pytest.mark.parametrize(
    ("says", "advice"),
    [
        ("Done\nWait for CDONE Fail\n", "CDONE Fail"),
        ("Wait for CDONE \x1b[31mFAIL\x1b[0m\n", "CDONE FAIL"),
        ("Error: block protection is set\nWait for CDONE DONE\n", "--unprotect-flash"),
    ],
)
def test_failure_that_exits_0_is_a_failed_check(loader, monkeypatch, says, advice):
    monkeypatch.setenv("SAYS", says)
    with pytest.raises(CheckFailed, match=advice):
        flash(bitstream(loader, ICE40), "icebreaker")


def test_a_files_name_is_no_failure(loader, monkeypatch):
    path = bitstream(loader, ICE40).rename("fail.bin").resolve()
    monkeypatch.setenv("SAYS", f"Open file {path} DONE\nWait for CDONE DONE\n")
    flash(path, "icebreaker")
    assert str(path) in loader.with_name("arguments").read_text()


@pytest.mark.parametrize(
    ("board", "content", "where"),
    [
        ("ulx3s-25f", ECP5, "--offset=1048576"),
        ("tang-nano-9k", GOWIN, "--external-flash --offset=1048576"),
    ],
)
def test_keep_prepares_the_slots_and_then_stores_the_bitstream(loader, board, content, where):
    keep_the_first = 'for last; do :; done; [ -f slots ] || /bin/cp "$last" slots'
    loader.write_text(f'#!/bin/sh\necho "$@" >> calls\n{keep_the_first}\n')
    slots = b"mark".ljust(4100, b"\xff")
    path = bitstream(loader, find_board(board).chip.with_flash_data(content, slots))
    flash(path, board, keep=True)
    flash(path, board)
    first, second, third = loader.with_name("calls").read_text().splitlines()
    assert f"--write-flash {where}" in first and loader.with_name("slots").read_bytes() == slots
    assert second.endswith(f"--write-flash {path}") and "--write-flash" not in third


def test_a_bitsy_gets_its_weights_in_the_second_zone_before_it_restarts(loader):
    dfu = loader.with_name("dfu-util")
    keep_the_file = 'for last; do :; done; /bin/cp "$last" slot$4'
    dfu.write_text(f'#!/bin/sh\necho "$1 $2 $3 $4 $5" >> calls\n{keep_the_file}\n')
    dfu.chmod(0o755)
    flash(bitstream(loader, WITH_WEIGHTS), BITSY)
    calls, first, second = (loader.with_name(name) for name in ("calls", "slot0", "slot1"))
    assert calls.read_text().splitlines() == ["-d 1d50:6146 -a 1 -D", "-d 1d50:6146 -a 0 -R"]
    assert (first.read_bytes(), second.read_bytes()) == (WITH_WEIGHTS[: 1 << 17], b"weights")
    with pytest.raises(InputError, match="bootloader holds 131,072"):
        flash(bitstream(loader, WITH_WEIGHTS + bytes(1 << 17)), BITSY)


@pytest.mark.parametrize(
    ("board", "command"),
    [("icesugar", "icesprog"), ("pico-ice", "dfu-util -d 1209:b1c0 -a 0 -R -D")],
)
def test_a_boards_own_programmer_gets_the_whole_file(loader, board, command):
    program, *arguments = command.split()
    loader.rename(program)
    path = bitstream(loader, WITH_WEIGHTS)
    flash(path, board)
    assert loader.with_name("arguments").read_text().splitlines() == [*arguments, str(path)]


@pytest.mark.parametrize("board", [FOMU, BITSY])
def test_a_cable_never_overwrites_an_ice40s_bootloader(loader, board):
    with pytest.raises(InputError, match="overwrite its bootloader"):
        flash(bitstream(loader, ICE40), board, cable="ft2232")


def test_orangecrabs_bootloader_is_explained_and_never_overwritten(loader, monkeypatch):
    with pytest.raises(InputError, match="bootloader"):
        flash(bitstream(loader, ECP5), "orangecrab-25f", cable="ft232", keep=True)
    monkeypatch.setenv("STATUS", "1")
    with pytest.raises(CheckFailed, match="Hold its button"):
        flash(bitstream(loader, ECP5), "orangecrab-25f")

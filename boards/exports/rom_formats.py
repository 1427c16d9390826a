"""One ROM as the bytes of a file, in each format that FPGA tools read."""

from collections.abc import Callable

import bincopy

from eigenliquid.boards.exports.rom import Rom


def _hex_words(rom: Rom) -> list[str]:
    digits = (rom.width + 3) // 4
    return [f"{word:0{digits}x}" for word in rom.words]


def memh(rom: Rom) -> str:
    """For Verilog's $readmemh."""
    return "\n".join(_hex_words(rom)) + "\n"


def coe(rom: Rom) -> str:
    """For Xilinx's memory generators."""
    vector = ",\n".join(_hex_words(rom))
    return f"memory_initialization_radix=16;\nmemory_initialization_vector=\n{vector};\n"


def mif(rom: Rom) -> str:
    """For Intel's Quartus."""
    content = "".join(
        f"{address:X} : {word.upper()};\n" for address, word in enumerate(_hex_words(rom))
    )
    return (
        f"DEPTH = {len(rom.values)};\nWIDTH = {rom.width};\n"
        f"ADDRESS_RADIX = HEX;\nDATA_RADIX = HEX;\nCONTENT BEGIN\n{content}END;\n"
    )


def binary(rom: Rom) -> bytes:
    """Each word in whole bytes, least significant first, with zeros above its width."""
    return b"".join(word.to_bytes(rom.word_bytes, "little") for word in rom.words)


def intel_hex(rom: Rom) -> str:
    """The bytes of `binary`, addressed by byte."""
    image = bincopy.BinFile()
    image.add_binary(binary(rom))
    return image.as_ihex(number_of_data_bytes=16)


# By format: the file's ending and its writer.
WRITERS: dict[str, tuple[str, Callable[[Rom], str | bytes]]] = {
    "memh": (".memh", memh),
    "coe": (".coe", coe),
    "mif": (".mif", mif),
    "ihex": (".hex", intel_hex),
    "bin": (".bin", binary),
}

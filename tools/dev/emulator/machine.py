"""A computer in Bochs that runs firmware.s, with its memory open to us. Virtual and physical addresses are the same."""

import array
import errno
import mmap
import os
import re
import signal
import struct
import subprocess
import tempfile
from pathlib import Path

PAGE = 0x1000
MEMORY_SIZE = 0x8000_0000
ROM, ROM_SIZE = 0xF0000, 0x10000
WAITING, RESULT, THREAD_POINTER, STACK_POINTER, RESUME_AT, REQUEST = range(0x1000, 0x1030, 8)
TOP_PAGE_TABLE, DIRECTORY_POINTERS, DIRECTORIES = 0x2000, 0x3000, 0x4000
PAGE_TABLES = MEMORY_SIZE - MEMORY_SIZE // PAGE * 8
PRESENT, WRITABLE = 1, 2
READ_WRITE = mmap.PROT_READ | mmap.PROT_WRITE
BOCHS_NAMES = {"skylake": "corei7_skylake_x", "ice_lake": "corei7_icelake_u"}
BELL = b"\xff"


def pages(address: int, size: int) -> range:
    return range(address // PAGE, (address + size + PAGE - 1) // PAGE)


def start_bochs(bochs: Path, processor: str, folder: Path) -> subprocess.Popen[bytes]:
    """`bochs` holds Debian's unpacked packages, whose C library may be newer than the system's."""
    rom, libraries = folder / "rom", bochs / "usr/lib/x86_64-linux-gnu"
    subprocess.run(["as", Path(__file__).with_name("firmware.s"), "-o", rom], check=True)
    subprocess.run(["objcopy", "--output-target=binary", rom], check=True)
    settings = [
        # With so many instructions in a second, the devices' timers seldom fire.
        f"cpu: model={BOCHS_NAMES.get(processor, processor)}, ips=2000000000, reset_on_triple_fault=0",
        f"memory: guest={MEMORY_SIZE >> 20}, host={MEMORY_SIZE >> 20}, block_size=8192",
        f"romimage: file={rom}",
        f"vgaromimage: file={rom}",
        "vga: extension=none, update_freq=1, realtime=0",
        "display_library: term",
        "plugin_ctrl: speaker=0, parallel=0, serial=0, gameport=0, iodebug=0",
        "pci: enabled=0",
        "port_e9_hack: enabled=1",
        "panic: action=fatal",
    ]
    loader: list[str | Path] = [libraries / "ld-linux-x86-64.so.2", "--library-path", libraries]
    return subprocess.Popen(
        ["setpriv", "--pdeathsig=KILL", *loader, bochs / "usr/bin/bochs-bin", "-q", "-f", os.devnull, *settings],
        env={"PATH": os.defpath, "TERM": "dumb", "LTDL_LIBRARY_PATH": str(libraries / "bochs/plugins")},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )


class Machine:
    """It stands still, except within `run`."""

    def __init__(self, bochs: Path, processor: str):
        with tempfile.TemporaryDirectory() as folder:
            self._bochs = start_bochs(bochs, processor, Path(folder))
            log = self._await_request()
        self._base = int(re.findall(rb"after alignment, vector=(\w+)", log)[0], 16)
        self._memory = os.open(f"/proc/{self._bochs.pid}/mem", os.O_RDWR)
        self._is_taken = bytearray(PAGE_TABLES // PAGE)

        self._point_to(TOP_PAGE_TABLE, pages(DIRECTORY_POINTERS, PAGE), PRESENT | WRITABLE)
        self._point_to(DIRECTORY_POINTERS, pages(DIRECTORIES, (MEMORY_SIZE >> 30) * PAGE), PRESENT | WRITABLE)
        self._point_to(DIRECTORIES, pages(PAGE_TABLES, MEMORY_SIZE - PAGE_TABLES), PRESENT | WRITABLE)
        self.map(0, ROM + ROM_SIZE, 0)
        self.map(WAITING, PAGE, READ_WRITE)
        self.map(ROM, ROM_SIZE, mmap.PROT_READ)

    def close(self) -> None:
        self._bochs.kill()
        self._bochs.wait()

    def run(self) -> tuple[int, ...]:
        """Until the next request, which it gives."""
        self.write_word(WAITING, 0)
        self._bochs.send_signal(signal.SIGCONT)
        self._await_request()
        return struct.unpack("7q", self.read(REQUEST, 7 * 8))

    def read(self, address: int, size: int) -> bytes:
        return os.pread(self._memory, size, self._in_bochs(address, size))

    def write(self, address: int, data: bytes) -> int:
        return os.pwrite(self._memory, data, self._in_bochs(address, len(data)))

    def read_word(self, address: int) -> int:
        return int.from_bytes(self.read(address, 8), "little", signed=True)

    def write_word(self, address: int, word: int) -> None:
        self.write(address, struct.pack("q", word))

    def find_room(self, size: int) -> int:
        page = self._is_taken.rfind(bytes(len(pages(0, size))))
        if page < 0:
            raise OSError(errno.ENOMEM, "the emulated memory is full")
        return page * PAGE

    def map(self, address: int, size: int, protection: int) -> None:
        span = pages(address, size)
        self._is_taken[span.start : span.stop] = b"\1" * len(span)
        bits = (PRESENT if protection else 0) | (WRITABLE if protection & mmap.PROT_WRITE else 0)
        self._point_to(PAGE_TABLES + 8 * span.start, span, bits)

    def unmap(self, address: int, size: int) -> None:
        """Free pages hold zeros."""
        span = pages(address, size)
        self.map(address, size, 0)
        self.write(address, bytes(len(span) * PAGE))
        self._is_taken[span.start : span.stop] = bytes(len(span))

    def _point_to(self, entries: int, targets: range, bits: int) -> None:
        self.write(entries, array.array("Q", range(targets.start * PAGE | bits, targets.stop * PAGE, PAGE)).tobytes())

    def _in_bochs(self, address: int, size: int) -> int:
        if not 0 <= address <= address + size <= MEMORY_SIZE:
            raise OSError(errno.EFAULT, f"the address {address:#x} is outside the emulated memory")
        return self._base + address

    def _await_request(self) -> bytes:
        """Gives what Bochs has printed meanwhile. The firmware spins as it waits, so Bochs is stopped."""
        assert self._bochs.stdout
        printed = b""
        while BELL not in printed:
            if not (more := os.read(self._bochs.stdout.fileno(), 1 << 16)):
                raise RuntimeError(f"Bochs has stopped:\n{printed[-3000:].decode(errors='replace')}")
            printed += more
        self._bochs.send_signal(signal.SIGSTOP)
        return printed

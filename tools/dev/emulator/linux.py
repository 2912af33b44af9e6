"""As much of Linux as a static program with one thread needs. Its files are ours, by the same descriptors."""

import errno
import mmap
import os
import signal
import struct
import sys
import time
from pathlib import Path
from typing import NoReturn

from tools.dev.emulator.machine import PAGE, READ_WRITE, RESULT, RESUME_AT, STACK_POINTER, THREAD_POINTER, Machine

STACK_SIZE = 8 << 20
MAP_FIXED, AT_EMPTY_PATH, ARCH_SET_FS = 0x10, 0x1000, 0x1002
AT_PHDR, AT_PHNUM, AT_PAGESZ, AT_RANDOM = 3, 5, 6, 25
PT_LOAD, PT_INTERP = 1, 3
EXECUTABLE_FOR_X86_64 = b"\x02\0\x3e\0"
# By the processor's vector. Any other is a segmentation fault.
SIGNALS = {0: signal.SIGFPE, 3: signal.SIGTRAP, 6: signal.SIGILL, 16: signal.SIGFPE, 19: signal.SIGFPE}


class Ended(Exception):
    """The program's exit status or, as in `subprocess`, the negated signal that killed it."""


class Process:
    def __init__(self, machine: Machine, arguments: list[str]):
        self._machine = machine
        self._make_stack(arguments, self._load(Path(arguments[0])))

    def run(self) -> NoReturn:
        """Raises `Ended`."""
        while True:
            number, *arguments = self._machine.run()
            if number < 0:
                self._fault(~number, arguments[0])
            try:
                result = self._system_call(number, *arguments)
            except OSError as error:
                result = -(error.errno or errno.EIO)
            self._machine.write_word(RESULT, result or 0)

    def _load(self, program: Path) -> dict[int, int]:
        """Gives the auxiliary vector."""
        image = program.read_bytes()
        refusal = RuntimeError(f"{program} is not a program for x86-64 that was linked with -static")
        if not image.startswith(b"\x7fELF") or image[16:20] != EXECUTABLE_FOR_X86_64:
            raise refusal
        entry, headers_at, header_size, header_count = struct.unpack_from("=QQ14xHH", image, 24)
        headers = image[headers_at : headers_at + header_size * header_count]
        for kind, flags, offset, address, _, file_size, size, _ in struct.iter_unpack("2I6Q", headers):
            if kind == PT_INTERP:
                raise refusal
            if kind == PT_LOAD:
                self._machine.map(address, size, mmap.PROT_READ | flags & mmap.PROT_WRITE)
                self._machine.write(address, image[offset : offset + file_size])
        self._machine.write_word(RESUME_AT, entry)
        random = self._copy_in(os.urandom(16))
        return {AT_PHDR: self._copy_in(headers), AT_PHNUM: header_count, AT_PAGESZ: PAGE, AT_RANDOM: random}

    def _make_stack(self, arguments: list[str], auxiliary: dict[int, int]) -> None:
        words = [len(arguments)]
        for texts in arguments, [f"{name}={value}" for name, value in os.environ.items()]:
            words += [*(self._copy_in(os.fsencode(text) + b"\0") for text in texts), 0]
        words += [*(word for pair in auxiliary.items() for word in pair), 0, 0]
        bottom = self._mmap(STACK_SIZE)
        self._machine.map(bottom, PAGE, 0)
        top = (bottom + STACK_SIZE - 8 * len(words)) & ~15
        self._machine.write(top, struct.pack(f"{len(words)}Q", *words))
        self._machine.write_word(STACK_POINTER, top)

    def _copy_in(self, data: bytes) -> int:
        self._machine.write(address := self._mmap(len(data)), data)
        return address

    def _fault(self, vector: int, address: int) -> NoReturn:
        number = SIGNALS.get(vector, signal.SIGSEGV)
        access = f", which uses the address {address:#x}" if vector == 14 else ""
        print(f"{number.name} in the instruction at {self._machine.read_word(RESUME_AT):#x}{access}", file=sys.stderr)
        raise Ended(-number)

    def _system_call(self, number: int, a: int, b: int, c: int, d: int, e: int, f: int) -> int | None:
        machine = self._machine
        match number:
            case 0:  # read
                return machine.write(b, os.read(a, c))
            case 1:  # write
                return os.write(a, machine.read(b, c))
            case 3:  # close
                os.close(a)
            case 5:  # fstat
                self._describe(os.fstat(a), b)
            case 8:  # lseek
                return os.lseek(a, b, c)
            case 9:  # mmap
                return self._mmap(b, c, d, a, e, f)
            case 10:  # mprotect
                machine.map(a, b, c)
            case 11:  # munmap
                machine.unmap(a, b)
            case 12:  # brk, which stays at 0, so that the C library turns to mmap
                return 0
            case 20:  # writev
                parts = struct.iter_unpack("2Q", machine.read(b, 16 * c))
                return os.writev(a, [machine.read(*part) for part in parts])
            case 87:  # unlink
                os.unlink(self._text(a))
            case 158 if a == ARCH_SET_FS:  # arch_prctl
                machine.write_word(THREAD_POINTER, b)
            case 202:  # futex, on which nobody else can wait
                return 0
            case 228:  # clock_gettime
                machine.write(b, struct.pack("2q", *divmod(time.clock_gettime_ns(a), 10**9)))
            case 231:  # exit_group
                raise Ended(a & 0xFF)
            case 234:  # tgkill
                raise Ended(-c)
            case 257:  # openat
                return os.open(self._text(b), c, d & 0o7777)
            case 262:  # newfstatat
                self._describe(os.stat(a if d & AT_EMPTY_PATH else self._text(b)), c)
            case 318:  # getrandom
                return machine.write(a, os.urandom(b))
            case _:
                return -errno.ENOSYS
        return None

    def _mmap(
        self,
        size: int,
        protection: int = READ_WRITE,
        flags: int = mmap.MAP_ANONYMOUS,
        address: int = 0,
        file: int = -1,
        offset: int = 0,
    ) -> int:
        """A file is copied."""
        if flags & MAP_FIXED:
            self._machine.unmap(address, size)
        else:
            address = self._machine.find_room(size)
        if not flags & mmap.MAP_ANONYMOUS:
            self._machine.write(address, os.pread(file, size, offset))
        self._machine.map(address, size, protection)
        return address

    def _text(self, address: int) -> bytes:
        return self._machine.read(address, PAGE).partition(b"\0")[0]

    def _describe(self, file: os.stat_result, address: int) -> None:
        fields = file.st_dev, file.st_ino, file.st_nlink, file.st_mode, file.st_size, 1 << 16
        self._machine.write(address, struct.pack("3QI20x2q80x", *fields))

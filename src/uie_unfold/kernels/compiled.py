"""Turning `Code` into a function for this CPU.

llvmlite ships LLVM as a wheel, so users need no compiler. The machine code is kept beside Python's
own bytecode, where that can be written. ctypes releases the GIL during a call.
"""

import ctypes
import hashlib
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from importlib.util import cache_from_source
from pathlib import Path
from typing import TypeVarTuple, cast

import llvmlite
from llvmlite import binding

from uie_unfold.files import atomic
from uie_unfold.kernels.code import Code

FOLDER = Path(cache_from_source(__file__)).parent
# Every package whose code can end up in a kernel.
_WRITERS = ("color", "kernels", "image", "correction", "render")
_FILES = sorted(
    path for name in _WRITERS for path in Path(__file__).parents[1].glob(f"{name}/*.py")
)
_SOURCES = hashlib.sha256(b"".join(path.read_bytes() for path in _FILES)).digest()
_CHECKSUM = hashlib.sha256().digest_size
_compiling = threading.Lock()

Kernel = Callable[..., None]
Arguments = TypeVarTuple("Arguments")


@cache
def _target() -> tuple[str, str, str]:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    features = binding.get_host_cpu_features().flatten()
    return binding.get_process_triple(), binding.get_host_cpu_name(), features


def _stored(path: Path) -> bytes | None:
    """A checksum, then the number of the kernel's arguments, then its object file."""
    with suppress(OSError):
        data = path.read_bytes()
        if hashlib.sha256(data[_CHECKSUM:]).digest() == data[:_CHECKSUM]:
            return data[_CHECKSUM:]
    return None


def _store(path: Path, content: bytes) -> None:
    with suppress(OSError), atomic(path) as partial:
        partial.write_bytes(hashlib.sha256(content).digest() + content)


def _load(write: Callable[[], Code], path: Path) -> Kernel:
    if stored := _stored(path):
        count, source = stored[0], ""
    else:
        code = write()
        count, source = len(code.arguments), code.finished()
    triple, cpu, features = _target()
    machine = binding.Target.from_triple(triple).create_target_machine(cpu, features, jit=True)
    engine = binding.create_mcjit_compiler(binding.parse_assembly(source), machine)
    engine.set_object_cache(
        lambda _, built: _store(path, bytes([count]) + built), lambda _: stored and stored[1:]
    )
    engine.finalize_object()
    kernel = ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * count)(
        engine.get_function_address("kernel")
    )
    kernel.engine = engine  # type: ignore[attr-defined]  # it owns the machine code
    return kernel


def compiled(write: Callable[[*Arguments], Code]) -> Callable[[*Arguments], Kernel]:
    """Decorates a function in one of `_WRITERS`, whose arguments are known by their `repr`."""

    @cache
    def load(*arguments: *Arguments) -> Kernel:
        origin = _SOURCES, llvmlite.__version__, _target(), write.__module__, write.__name__
        digest = hashlib.sha256(repr((origin, arguments)).encode()).hexdigest()
        return _load(lambda: write(*arguments), FOLDER / f"{digest[:32]}.kernel")

    @cache  # so that a kernel which is loaded never waits for the lock
    @wraps(write)
    def kernel(*arguments: *Arguments) -> Kernel:
        with _compiling:  # threads that ask at once get the first one's
            return load(*arguments)

    return cast(Callable[[*Arguments], Kernel], kernel)

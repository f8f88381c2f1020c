"""Compiling a loop with numba, which is slow to load: import a module of kernels only where it is used.

A kernel calls no kernel of another file, because numba's cache would not notice a change there. It checks no bounds.
It allocates nothing either, which shortens the time to compile it: its caller passes the arrays to fill.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba.extending
import numpy as np
from llvmlite import ir
from numba.core import cgutils

from foldwise.arrays import Bytes, Numbers

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


def kernel(function: Function) -> Function:
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # numba found no writable cache directory
        return cast(Function, numba.njit(**_OPTIONS)(function))


def helper(function: Function) -> Function:
    """For kernels to call. Python must not: it has no wrapper for that."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def _place(context: Any, builder: Any, kind: Any, array: Any, at: Any) -> Any:
    return builder.gep(context.make_array(kind)(context, builder, array).data, [at])


def _word_at(context: Any, builder: Any, kind: Any, data: Any, at: Any) -> Any:
    return builder.bitcast(_place(context, builder, kind, data, at), ir.IntType(64).as_pointer())


def _load_word(typing: Any, data: Any, at: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_word_at(context, builder, data, *arguments), align=1)

    return numba.uint64(data, numba.intp), generate


def _store_word(typing: Any, data: Any, at: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _word_at(context, builder, data, *arguments[:2]), align=1)

    return numba.void(data, numba.intp, numba.uint64), generate


def _prefetch(typing: Any, array: Any, at: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        place = builder.bitcast(_place(context, builder, array, *arguments), cgutils.voidptr_t)
        to_read, keep_near, as_data = map(cgutils.int32_t, (0, 3, 1))
        kind = ir.FunctionType(ir.VoidType(), [place.type, *[cgutils.int32_t] * 3])
        builder.call(
            builder.module.declare_intrinsic("llvm.prefetch", [place.type], kind), [place, to_read, keep_near, as_data]
        )

    return numba.void(array, numba.intp), generate


# For kernels: ask for an entry that will soon be read; and eight bytes from any place, on a little-endian machine.
prefetch: Callable[[Numbers, int], None] = numba.extending.intrinsic(_prefetch)
load_word: Callable[[Bytes, int], np.uint64] = numba.extending.intrinsic(_load_word)
store_word: Callable[[Bytes, int, np.uint64], None] = numba.extending.intrinsic(_store_word)

"""Text to kernels. The language is a subset of Python's expressions, read by `ast` and never evaluated."""

import ast
import threading
from collections.abc import Callable

from statistician.errors import InputError
from statistician.kernels.expression import CP, CW, SHAPE_PARAMETERS, ZERO, Base, Fixed, Kernel

MAX_LENGTH = 10_000
_ONE_AT_A_TIME = threading.Lock()  # Python 3.11.7's `ast.parse` can fail when two threads are inside it
_CHANGES: dict[str, Callable[..., Kernel]] = {"CP": CP, "CW": CW}
_HELP = (
    f"Join {', '.join(SHAPE_PARAMETERS)} with + and *, CP(before, after) or CW(outside, inside), "
    "as in 'LIN + SE*PER + WN'."
)


def parse(text: str) -> Kernel:
    """Read text such as `LIN + SE*PER(period=Fixed(12)) + WN`, in any letter case."""
    if len(text) > MAX_LENGTH:
        raise InputError(f"The kernel is {len(text):,} characters long; the limit is {MAX_LENGTH:,}.")
    try:
        with _ONE_AT_A_TIME:
            tree = ast.parse(" ".join(text.replace("×", "*").split()), mode="eval")
        return _kernel(tree.body)
    except InputError as error:
        raise InputError(f"Cannot read the kernel '{text}'. {error}") from None
    except (SyntaxError, ValueError, OverflowError, RecursionError):
        raise InputError(f"Cannot read the kernel '{text}'. {_HELP}") from None


def _kernel(node: ast.expr) -> Kernel:
    match node:
        case ast.BinOp(left, ast.Add(), right):
            return _kernel(left) + _kernel(right)
        case ast.BinOp(left, ast.Mult(), right):
            return _kernel(left) * _kernel(right)
        case ast.Constant(0):
            return ZERO
        case ast.Name(name):
            return _named(name.upper(), [], {})
        case ast.Call(ast.Name(name), operands, keywords):
            values = {str(keyword.arg).lower(): _number(keyword.value) for keyword in keywords}
            return _named(name.upper(), [_kernel(operand) for operand in operands], values)
    raise InputError(f"'{ast.unparse(node)}' is not a kernel. {_HELP}")


def _named(name: str, operands: list[Kernel], values: dict[str, float]) -> Kernel:
    if name in _CHANGES and len(operands) == 2:
        return _CHANGES[name](operands[0], operands[1], **values)
    if name in _CHANGES:
        raise InputError(f"{name} takes two kernels, as in {name}(SE, C).")
    if name not in SHAPE_PARAMETERS:
        raise InputError(f"There is no kernel called '{name}'. {_HELP}")
    if operands:
        raise InputError(f"{name} takes only named parameters, as in {name}(sd=1).")
    return Base(name)(**values)


def _number(node: ast.expr) -> float:
    match node:
        case ast.Constant(int(value) | float(value)):
            return float(value)
        case ast.UnaryOp(ast.USub(), ast.Constant() as operand):
            return -_number(operand)
        case ast.Call(ast.Name(name), [operand], []) if name.lower() == "fixed":
            return Fixed(_number(operand))
    raise InputError(f"'{ast.unparse(node)}' is not a number.")

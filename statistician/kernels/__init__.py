"""The kernel language: an immutable expression tree, its parser and its sum-of-products normal form."""

from statistician.kernels.expression import CP, CW, DAMP, EXP, LIN, PER, RQ, RW, SE, WN, ZERO, C, Fixed, Kernel
from statistician.kernels.normal_form import normal_form, simplify
from statistician.kernels.parser import parse

__all__ = [
    "CP", "CW", "DAMP", "EXP", "LIN", "PER", "RQ", "RW", "SE", "WN", "ZERO",
    "C", "Fixed", "Kernel", "normal_form", "parse", "simplify",
]  # fmt: skip

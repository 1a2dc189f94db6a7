"""Fuzz the reader or the kernel parser: python tests/fuzz.py reader|kernels SECONDS. Needs atheris.

Anything but an InputError is a fault. Each new one is printed with its input's file, and the exit status is then 1.
"""

import os
import shutil
import sys
import tempfile
import traceback
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["statistician"]):
    from statistician.data.files.content import FileContent
    from statistician.data.options import AGGREGATES, PERIODS, ReadOptions
    from statistician.data.reader import read_series
    from statistician.data.streams.coding import coder_for
    from statistician.data.streams.stream import open_stream
    from statistician.data.tables.table import read_table
    from statistician.errors import InputError
    from statistician.kernels.normal_form import normal_form
    from statistician.kernels.parser import parse

KERNELS = ("LIN + SE*PER(period=Fixed(12), lengthscale=1) + WN(sd=0.1)", "CP(RQ, CW(C, 0), location=-3)*EXP + RW")
FOLDER, FAULTS = Path(tempfile.mkdtemp()), set()


def reader(content):
    file, k = FileContent("data", content, ""), len(content)
    if k % 5 == 0:
        read_table(file)
    elif k % 5 == 1:
        with open_stream(file, ReadOptions()) as stream:
            for lines in (part.lines() for part in stream.in_order()):
                coder_for(stream, lines, ReadOptions(), None, ()).code(lines)
    else:
        gathering = {"per": (None, *PERIODS)[k % 7], "aggregate": (None, *AGGREGATES)[k % 6]} if k % 5 == 2 else {}
        series = read_series(file, value="2" if k % 5 == 3 else None, **gathering)
        series.axis.stamps(series.future_times(3))


def kernels(content):
    kernel = parse(content.decode(errors="replace"))
    parse(kernel.text(parameters=True))
    normal_form(kernel)


def attempt(content):
    try:
        with suppress(InputError):
            TARGET(content)
    except Exception as error:
        ours = [frame for frame in traceback.extract_tb(error.__traceback__) if "statistician" in frame.filename]
        if (place := (type(error), [(frame.filename, frame.lineno) for frame in ours][-1])) not in FAULTS:
            FAULTS.add(place)
            (path := FOLDER / f"fault-{len(FAULTS)}").write_bytes(content)
            print(f"Fault in {path}: {place[1]}: {error!r:.200}", flush=True)


if __name__ == "__main__":
    TARGET, corpus = {"reader": reader, "kernels": kernels}[sys.argv[1]], FOLDER / "corpus"
    if TARGET is reader:
        shutil.copytree(Path(__file__).parent / "inputs", corpus)
    else:
        corpus.mkdir()
        for number, text in enumerate(KERNELS):
            (corpus / str(number)).write_text(text)
    if os.fork():  # libFuzzer ends the process itself
        sys.exit(bool(os.wait()[1] or any(FOLDER.glob("fault-*"))))
    limits = [f"-max_total_time={sys.argv[2]}", "-max_len=6000", "-timeout=30", f"-artifact_prefix={FOLDER}/"]
    atheris.Setup([sys.argv[0], *limits, str(corpus)], attempt)
    atheris.Fuzz()

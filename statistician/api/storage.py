"""Results on disk: strict JSON, with the arrays that it names in one file beside it. Nothing is pickled."""

import base64
import hashlib
import io
import json
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np
import pandas as pd

from statistician.api.analyses import ANALYSES
from statistician.api.pairing import HASH, is_pair
from statistician.errors import InputError

FORMAT = 2  # it only adds to format 1, which is read with defaults in place of what it lacks
RESULT, ARRAYS = "result.json", "arrays.npz"

Saved = TypeVar("Saved")


def encode(content: dict[str, Any], analysis: str, one_file: bool = False) -> dict[str, bytes]:
    """With `one_file`, the arrays are in the JSON itself."""
    arrays: dict[str, Any] = {}

    def plain(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray):
            raise TypeError(f"Cannot save a {type(value).__name__}.")
        if one_file:
            np.save(packed := io.BytesIO(), value, allow_pickle=False)
            return {"npy": base64.b64encode(packed.getvalue()).decode()}
        arrays[name := f"a{len(arrays)}"] = value
        return {"array": name}

    tree = {"format": FORMAT, "analysis": analysis, **msgspec.to_builtins(content, enc_hook=plain)}
    if arrays:
        arrays[HASH] = np.zeros(0)
    np.savez(packed := io.BytesIO(), allow_pickle=False, **arrays)
    if arrays:
        tree[HASH] = hashlib.sha256(packed.getvalue()).hexdigest()
    return {ARRAYS: packed.getvalue(), RESULT: json.dumps(tree, indent=1, ensure_ascii=False, allow_nan=False).encode()}


def with_plain_numbers(facts: Saved) -> Saved:
    """With Python's numbers in place of NumPy's, as `Folder.read` would give them."""
    arrays: list[np.ndarray] = []

    def plain(value: Any) -> Any:
        arrays.append(value)
        return value.item() if isinstance(value, np.generic) else len(arrays) - 1

    return msgspec.convert(msgspec.to_builtins(facts, enc_hook=plain), type(facts), dec_hook=lambda _, k: arrays[k])


def as_arrays(table: pd.DataFrame | None) -> dict[str, np.ndarray] | None:
    """A table of numbers, in the form that `Folder.table` reads."""
    return None if table is None else {str(name): column.to_numpy() for name, column in table.items()}


class Folder:
    """A saved result, opened."""

    def __init__(self, path: Path) -> None:
        self.path = path.parent if path.name == RESULT else path
        try:
            self.tree = json.loads((self.path / RESULT).read_bytes())
            if self.tree["format"] > FORMAT or self.tree["analysis"] not in ANALYSES:
                raise InputError(f"The result in '{self.path}' was saved by a newer statistician. Upgrade to open it.")
            packed = (self.path / ARRAYS).read_bytes()
            with np.load(io.BytesIO(packed), allow_pickle=False) as arrays:
                self.arrays = dict(arrays)
        except OSError as error:
            raise InputError(f"Cannot open a result in '{self.path}': {error.strerror}: {error.filename}.") from None
        except InputError:
            raise
        except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile):
            raise self._damaged() from None
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            if is_pair(self.path, self.tree, packed, self.arrays):
                return
        raise InputError(
            f"The {RESULT} and {ARRAYS} in '{self.path}' come from different runs, or one is damaged. "
            "Copy both from one run, or run the analysis again."
        )

    def read(self, kind: type[Saved], key: str | None = None) -> Saved:
        """One entry of result.json, or the whole of it, as the given type."""
        try:
            tree = self.tree if key is None else self.tree[key]
            return msgspec.convert(tree, kind, dec_hook=lambda _, value: self._array(value))
        except (msgspec.ValidationError, KeyError, TypeError, ValueError, EOFError):
            raise self._damaged() from None

    def table(self, key: str) -> pd.DataFrame | None:
        columns = self.read(dict[str, np.ndarray] | None, key)  # type: ignore[arg-type]
        return None if columns is None else pd.DataFrame(columns)

    def _array(self, entry: dict[str, str]) -> np.ndarray:
        if "npy" in entry:
            return np.load(io.BytesIO(base64.b64decode(entry["npy"])), allow_pickle=False)
        return self.arrays[entry["array"]]

    def _damaged(self) -> InputError:
        return InputError(f"The result in '{self.path}' is damaged. Run the analysis again.")

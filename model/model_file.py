"""The model file: one .npz of plain arrays. docs/model-file.md gives the format."""

import io
import json
import math
import zipfile
import zlib
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from eigenliquid.model.contract.design import Design, Encoder, Network, Scaler, Task, Timing
from eigenliquid.model.contract.samples import Decisions, Samples, Vectors
from eigenliquid.model.data.options import Dialect
from eigenliquid.model.data.treatment import Treatment
from eigenliquid.model.support.atomic import replacing
from eigenliquid.model.support.errors import InputError

if TYPE_CHECKING:
    from eigenliquid.model.classifier import LiquidClassifier

__all__ = ["Model", "load_model", "save_model"]

FORMAT = "eigenliquid model"
VERSION = 1
MAX_BYTES = 2**28  # of the file, and of its arrays unpacked
_MAX_ARRAYS = 256
_DAMAGE = (
    *(ValueError, TypeError, LookupError, AttributeError, ArithmeticError, EOFError, RuntimeError),
    *(zipfile.BadZipFile, zlib.error),
)

Arrays = dict[str, NDArray[Any]]


@dataclass(frozen=True, eq=False)
class Model:
    """A design, the way its data files are read, and vectors for self-tests."""

    design: Design
    treatment: Treatment
    vectors: Vectors

    def __post_init__(self) -> None:
        self.treatment.check_against(self.design)

    @classmethod
    def of(cls, design: Design, treatment: Treatment) -> Self:
        from eigenliquid.model.liquid.golden import make_vectors  # opening a file needs no numba

        return cls(design, treatment, make_vectors(design))

    def read(self, data: str | Path, dialect: Dialect | None = None) -> Samples:
        """The samples of a file or built-in set, as the raw words that the core takes."""
        from eigenliquid.model.data.records import read_records  # nor Arrow

        return read_records(data, self.treatment, dialect).encoded(self.treatment, self.design)


def save_model(model: "Model | Design | LiquidClassifier", path: str | Path) -> None:
    """Write a model, a design or a fitted classifier. The same model gives the same bytes."""
    if not isinstance(model, Model):
        design = getattr(model, "design_", model)
        if not isinstance(design, Design):
            raise InputError(f"A {type(model).__name__} that is not fitted cannot be saved.")
        names = list(getattr(model, "feature_names_in_", ()))
        model = Model.of(design, Treatment.plain(design, names))
    arrays = {name: _narrowest(array) for name, array in _arrays_of(model).items()}
    if (size := sum(array.nbytes for array in arrays.values())) > MAX_BYTES:
        raise InputError(f"The model takes {size:,} bytes; the limit is {MAX_BYTES:,}.")
    with replacing(Path(path)) as scratch, scratch.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)


def load_model(path: str | Path) -> Model:
    """Open a model file and check all of it. Sizes come first, and nothing in it is executed."""
    path = Path(path)
    if not path.is_file():
        raise InputError(f"There is no model file {path}.")
    if (size := path.stat().st_size) > MAX_BYTES:
        raise InputError(f"{path} has {size:,} bytes; the limit for a model is {MAX_BYTES:,}.")
    if not zipfile.is_zipfile(path):
        raise InputError(f"{path} is not a model file, or is truncated. `train` writes one.")
    try:
        with zipfile.ZipFile(io.BytesIO(path.read_bytes())) as archive:
            header = _read_header(archive)
            arrays = {m.filename[:-4]: _read_array(archive, m) for m in archive.infolist()}
        return _model_of(header, arrays)
    except KeyError as error:
        raise InputError(f"The model file {path} is damaged: it lacks {error}.") from None
    except InputError as error:
        raise InputError(f"{path} cannot be used as a model. {error}") from None
    except _DAMAGE as error:
        raise InputError(f"The model file {path} is damaged: {error}") from None


def _arrays_of(model: Model) -> Arrays:
    design, raw = model.design, model.vectors.raw
    arrays: Arrays = {}

    def take_arrays(prefix: str, part: Any) -> dict[str, Any]:
        """Move a record's arrays into the file, and return its other values."""
        values = {field.name: getattr(part, field.name) for field in fields(part)}
        found = {name: value for name, value in values.items() if isinstance(value, np.ndarray)}
        arrays.update({f"{prefix}_{name}": array for name, array in found.items()})
        return {name: value for name, value in values.items() if name not in found}

    take_arrays("encoder", design.encoder)
    take_arrays("scaler", design.scaler)
    header = {
        "format": FORMAT,
        "version": VERSION,
        "bits": design.bits,
        "network": take_arrays("network", design.network),
        "timing": asdict(design.timing),
        "tasks": [take_arrays(f"task{at}", task) for at, task in enumerate(design.tasks)],
        "treatment": asdict(model.treatment),
    }
    if design.basis is not None:
        arrays["basis"] = design.basis
    take_arrays("vectors", raw)
    arrays["vectors_results"] = model.vectors.expected.words()
    text = json.dumps(header, default=int, allow_nan=False)
    return {"header": np.frombuffer(text.encode(), np.uint8), **arrays}


def _narrowest(array: NDArray[Any]) -> NDArray[Any]:
    """One type and order for given values, whatever computed them."""
    if array.dtype.kind == "i":
        size = np.min_scalar_type(min(int(array.min()), -1 - int(array.max()), -1)).itemsize
        return array.astype(f"<i{size}", order="C")
    return array.astype("<f8") if array.dtype.kind == "f" else array


def _read_header(archive: zipfile.ZipFile) -> dict[str, Any]:
    members = archive.infolist()
    if len(members) > _MAX_ARRAYS or sum(member.file_size for member in members) > MAX_BYTES:
        raise InputError(f"It is past the limit of {_MAX_ARRAYS} arrays and {MAX_BYTES:,} bytes.")
    header = {}
    if "header.npy" in archive.namelist():
        header = json.loads(_read_array(archive, archive.getinfo("header.npy")).tobytes())
    if header.get("format") != FORMAT:
        raise InputError("It was not written by eigenliquid. `train` writes a model.")
    if header["version"] != VERSION:
        raise InputError(
            f"Its format is version {header['version']}, and this eigenliquid reads version "
            f"{VERSION}. Upgrade eigenliquid."
        )
    return header


def _read_array(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> NDArray[Any]:
    """Trust an array's stated shape only if the bytes are there."""
    with archive.open(member) as file:
        npy.read_magic(file)
        shape, fortran, dtype = npy.read_array_header_1_0(file)
        if dtype.kind not in "iuf":
            raise InputError(f"{member.filename} holds {dtype}, not numbers.")
        if math.prod(shape) * dtype.itemsize != member.file_size - file.tell():
            raise InputError(f"{member.filename} states the shape {shape}, and has another size.")
        array = np.frombuffer(file.read(), dtype).reshape(shape, order="F" if fortran else "C")
    return array.astype({"i": np.int64, "f": np.float64}.get(dtype.kind, dtype), order="C")


def _model_of(header: dict[str, Any], arrays: Arrays) -> Model:
    def record(kind: Any, prefix: str, **values: Any) -> Any:
        rest = [field.name for field in fields(kind) if field.name not in values]
        return kind(**values, **{name: arrays[f"{prefix}_{name}"] for name in rest})

    def task(at: int, label: str, classes: list[str], **margins: int) -> Task:
        if not all(isinstance(text, str) for text in (label, *classes)):
            raise InputError("Its labels and classes must be text.")
        return record(Task, f"task{at}", label=label, classes=tuple(classes), **_whole(margins))

    design = Design(
        encoder=record(Encoder, "encoder"),
        scaler=record(Scaler, "scaler"),
        network=record(Network, "network", **_whole(header["network"])),
        timing=Timing(**_whole(header["timing"])),
        tasks=tuple(task(at, **stored) for at, stored in enumerate(header["tasks"])),
        basis=arrays.get("basis"),
        bits=_whole({"bits": header["bits"]})["bits"],
    )
    vectors = _checked_vectors(design, record(Samples, "vectors"), arrays["vectors_results"])
    return Model(design, Treatment.from_json(header["treatment"]), vectors)


def _whole(numbers: dict[str, Any]) -> dict[str, Any]:
    for name, number in numbers.items():
        if not isinstance(number, int):
            raise InputError(f"{name} must be a whole number, not {number!r}.")
    return numbers


def _checked_vectors(design: Design, raw: Samples, results: NDArray[Any]) -> Vectors:
    raw.check_against(design)
    expected, words = Decisions.from_words(design, results), raw.values.astype(np.int16)
    if not (
        raw.starts.dtype == raw.lengths.dtype == np.int64
        and raw.starts.shape == raw.lengths.shape == (len(expected),)
        and raw.starts.min() >= 0
        and (raw.starts <= len(words) - raw.lengths).all()
        and words.ndim == 2
        and (words == raw.values).all()
    ):
        raise InputError("Its test vectors are malformed.")
    return Vectors(Samples(words, raw.starts, raw.lengths), expected)

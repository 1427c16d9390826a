"""`eigenliquid teach`."""

import logging
from contextlib import nullcontext
from pathlib import Path

import click

from eigenliquid.model.data.options import Dialect
from eigenliquid.model.support.errors import InputError
from eigenliquid.scripts.commands.adapt import new_model_option
from eigenliquid.scripts.commands.load import KEPT, keep_option
from eigenliquid.scripts.data_options import dialect_options
from eigenliquid.scripts.output import json_option, show
from eigenliquid.scripts.port_options import baud_option, port_option

_log = logging.getLogger(__name__)


@click.command("teach")
@click.argument("model_path", metavar="MODEL", type=click.Path(path_type=Path))
@click.argument("data", required=False)
@new_model_option
@port_option(required=False)
@baud_option
@keep_option
@click.option(
    "--rounds",
    type=click.IntRange(1, 100),
    default=4,
    show_default=True,
    metavar="N",
    help="How often each sample is taught.",
)
@dialect_options
@json_option
def command(
    model_path: Path,
    data: str | None,
    output: Path,
    port: str | None,
    baud: int | None,
    keep: bool,
    rounds: int,
    dialect: Dialect,
    as_json: bool,
) -> None:
    """Let the chip learn DATA by itself, and save what it then holds. MODEL needs `train --learn`.

    The golden model tries the lessons first, and only those that help are given. A board's weights
    are read back and compared with it, and the board then answers to NEW. With no DATA, what the
    board has learned from its teach pins is saved. `load MODEL` restores the trained state.
    """
    if data is None and port is None:
        raise InputError("Give DATA to learn, or a --port to read a board back from.")
    if keep and port is None:
        raise InputError("--keep stores the model in a board's flash, so it needs a --port.")
    from eigenliquid.boards import Connection
    from eigenliquid.cosim.teaching import teach_and_compare
    from eigenliquid.model.estimators.adaptation import useful_lessons, with_design
    from eigenliquid.model.estimators.examples import Examples
    from eigenliquid.model.estimators.model_file import load_model, save_model
    from eigenliquid.model.kernel import learning

    model = load_model(model_path)
    design = model.design
    learning.rule_of(design)
    examples = None if data is None else Examples.of(model, data, dialect=dialect)
    lessons, change = list[learning.Lesson](), None
    with Connection(port, baud=baud) if port else nullcontext() as board:
        if board and keep:
            board.check_keeps()
        learned = board.read_back(design) if board else design
        if examples:
            lessons, change = useful_lessons(learned, examples, rounds)
            if board:
                learned = teach_and_compare(board, design, examples.raw, lessons)
            else:
                learned = learning.taught(design, examples.raw, lessons)
        new, changed = with_design(model, learned), learned.digest() != design.digest()
        save_model(new, output)
        _log.info(f"Wrote {output}.")
        if board and (changed or keep):  # the same weights, under the new model's name
            rate, scales = new.schema.rate, new.schema.sensor_scales
            board.load(learned, new.vectors, rate=rate, scales=scales, keep=keep)
    fields = {"lessons": len(lessons), "changed": changed, "kept": keep}
    fields |= change.fields() if change else {}
    lines = [f"The readouts {'differ from' if changed else 'are still'} those of {model_path}."]
    lines += ["The weights read back equal the golden model's."] * bool(port and lessons)
    lines += [f"The board now holds {output}."] * bool(port) + [KEPT] * keep
    show(fields, "\n".join(lines + ([change.text()] if change else [])), as_json)

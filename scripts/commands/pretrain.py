"""`eigenliquid pretrain`."""

import logging
from pathlib import Path

import click

from eigenliquid.model.support.atomic import FileKind
from eigenliquid.scripts.output import json_option, output_file, show

_log = logging.getLogger(__name__)

_OUTPUT = output_file(FileKind("a pretrained stack", rb"(?s)PK.{28}pretrained_stack"))


@click.command("pretrain")
@click.argument(
    "speech", nargs=-1, required=True, type=click.Path(exists=True, file_okay=False, path_type=Path)
)
@click.option(
    "--transcripts",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A file of transcripts that lies outside the folders; repeat it for several.",
)
@click.option("-o", "--output", type=_OUTPUT, required=True, help="The file, for `train --start`.")
@click.option(
    "--batches",
    type=click.IntRange(1, 10**7),
    metavar="N",
    default=20_000,
    show_default=True,
    help="Of 32 excerpts each.",
)
@click.option(
    "--seed", type=click.IntRange(0), default=0, metavar="N", help="For the random draws."
)
@click.option("--credit", default="", help="Whose speech it is, to be kept in the file.")
@json_option
def command(
    speech: tuple[Path, ...],
    transcripts: tuple[Path, ...],
    output: Path,
    batches: int,
    seed: int,
    credit: str,
    as_json: bool,
) -> None:
    """Teach a stack the phonemes of English, as a start for training on words.

    SPEECH is one or more folders of recordings. A recording's transcript is a line of a .txt file
    that starts with its name, as in LibriSpeech, or else the name of its folder. It needs the
    extra `pretrain`. The package holds a stack that was made in this way.
    """
    from eigenliquid.model.training.pretraining.phonemes import pretrain

    report = pretrain(speech, transcripts, output, batches=batches, seed=seed, credit=credit)
    _log.info(f"Wrote {output}.")
    show(report.fields(), report.text(), as_json)

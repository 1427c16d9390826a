"""Where a study's jobs run."""

import click

jobs_option = click.option(
    "--jobs", type=click.IntRange(min=1), help="Processes on this machine. Default: one a core."
)
scheduler_option = click.option(
    "--scheduler",
    metavar="ADDRESS",
    help="Run on a Dask cluster instead. Its workers need this version of eigenliquid.",
)

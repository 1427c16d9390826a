"""Help that lists a command's many options by topic, with the common ones first."""

import click

from eigenliquid.model.training.recipe import OPTIONS

# In help's order. A flag that is not named here goes by the topic that its `Option` declares.
_FLAGS = {
    "Common": "--output --board --sensor --background --label --test --window --hop --bits --seed "
    "--json --help",
    "Comparisons": "--seeds --jobs --scheduler",
    "Other tasks": "--target --anomaly --false-alarms --add-to --learn",
    "Held-out data": "--holdout --group --folds",
    "Columns and files": "--ignore --keep --name-pattern --encoding --decimal --header --sheet "
    "--missing",
    "Time": "--series --audio --rate --bands",
    "Liquid": "--latency --layers --lattice --steps --epochs --preset --plasticity --unlabelled",
    "Readout": "",
    "Decision": "",
    "Laplacian basis": "",
    "Simulation and build": "--sim --samples --lanes --clock --uart --baud --pin --internal-clock",
    "More": "",
}
_TOPIC_OF = {flag: topic for topic, flags in _FLAGS.items() for flag in flags.split()}


def by_topic(command: click.Command, ctx: click.Context) -> dict[str, list[tuple[str, str]]]:
    """The flags and help of each option. Most commands have few, and the one topic `Options`."""
    named = list(_TOPIC_OF)
    rows: dict[str, list[tuple[int, tuple[str, str]]]] = {t: [] for t in (*_FLAGS, "Options")}
    for option in command.get_params(ctx):
        if isinstance(option, click.Option) and (record := option.get_help_record(ctx)):
            flag, topic = max(option.opts, key=len), "Options"
            if isinstance(command, Topical):
                declared = OPTIONS.get(option.name or "")
                topic = _TOPIC_OF.get(flag, declared.topic if declared else "More")
            place = named.index(flag) if _TOPIC_OF.get(flag) == topic else len(named)
            rows[topic].append((place, record))
    return {
        topic: [record for _, record in sorted(own, key=lambda row: row[0])]
        for topic, own in rows.items()
        if own
    }


class Topical(click.Command):
    """A command that trains."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for topic, rows in by_topic(self, ctx).items():
            with formatter.section(topic):
                formatter.write_dl(rows, col_max=24)

"""Users' text in the CSV files that we write."""

import re

_FORMULA = re.compile(r"[\t\r]|\s*(=|[-+@].*\w)", re.DOTALL)
_NUMBER = re.compile(r"[-+](\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?")


def csv_text(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula.

    Signed numbers and bare signs, such as the classes -1 and +, stay as they are. Quoting is left
    to the CSV writer.
    """
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text

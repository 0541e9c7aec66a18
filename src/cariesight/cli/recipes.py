"""`cariesight recipes`."""

import json

import cariesight
from cariesight.cli.console import say, say_table
from cariesight.cli.options import AsJson


def command(as_json: AsJson = False) -> None:
    """List the built-in training recipes."""
    summaries = cariesight.recipes()
    if as_json:
        for each in summaries:
            say(json.dumps(each.recipe.model_dump() | {"parameters": each.parameters}))
    else:
        rows = ([s.recipe.name, f"{s.parameters:,}", s.recipe.description] for s in summaries)
        say_table(["Recipe", "Parameters", "What it is"], rows)

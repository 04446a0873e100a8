"""`triforce schemes`: list the schemes, print one, or compare two."""

import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from data.errors import InputError
from triforce_cli.options import JsonOption, SetOption, TermsOption
from triforce_cli.sources import chosen_schemes
from triforce_cli.terminal import notice, print_json, results

if TYPE_CHECKING:
    from rewards import Scheme


def schemes(
    names: Annotated[list[str] | None, typer.Argument(metavar="NAME|FILE", show_default=False)] = None,
    sets: SetOption = None,
    terms: TermsOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the built-in schemes, print one as a file to edit, or show how two differ."""
    from rewards.schemes import BUILT_IN_SCHEMES
    from rewards.schemes.text import as_toml

    if names and len(names) > 2:
        raise InputError("Name one scheme to print it, or two to compare them.")
    loaded = [chosen_schemes([name], sets, terms, scores=False)[0] for name in names or BUILT_IN_SCHEMES]
    if not names:
        _list(loaded, as_json)
    elif len(names) == 2:
        _compare(loaded, names, as_json)
    elif as_json:
        print_json({"name": loaded[0].name, **loaded[0].to_plain()})
    else:
        sys.stdout.buffer.write(as_toml(loaded[0]).encode())  # TOML is UTF-8 in any locale


def _list(loaded: list[Scheme], as_json: bool) -> None:
    from triforce_cli.tables import new_table

    about = {each.name: {"description": each.settings.description, "terms": len(each.paid)} for each in loaded}
    if as_json:
        print_json({"schemes": about})
        return
    table = new_table("Built-in schemes", ["name", ""], ["terms"])
    for name, scheme in about.items():
        table.add_row(name, *map(str, scheme.values()))
    results.print(table)
    notice("`triforce schemes flat > mine.toml` gives one to edit, and `triforce schemes flat pbrs` compares two.")


def _compare(loaded: list[Scheme], names: list[str], as_json: bool) -> None:
    from data.documents import toml_value
    from rewards.schemes.text import differences
    from triforce_cli.tables import new_table

    def shown(value: Any) -> str:
        return "-" if value is None else toml_value(value)

    found = differences(*loaded)
    if as_json:
        print_json({"schemes": names, "differences": found})
    elif found:
        table = new_table("Settings that differ", ["setting"], names)
        for key, values in found.items():
            table.add_row(key, *map(shown, values))
        results.print(table)
    else:
        results.print("The two schemes are the same.")

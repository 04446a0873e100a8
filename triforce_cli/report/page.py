"""A report as one HTML page, with no script and nothing to fetch."""

from base64 import b64encode
from io import BytesIO

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure
from rich.table import Table

from training.report import Report
from triforce_cli.maps.endings import endings_picture
from triforce_cli.report import diagnoses, plots, runs, tables


def render_page(report: Report) -> str:
    environment = Environment(loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined)
    environment.filters |= {"png": _png, "rows": _rows}
    page = environment.get_template("page.html")
    return page.render(
        report=report, diagnoses=diagnoses, endings_picture=endings_picture, plots=plots, runs=runs, tables=tables
    )


def _rows(table: Table) -> list[list[list[str]]]:
    """The lines of each cell."""
    rows = zip(*(column.cells for column in table.columns), strict=True)
    return [[str(cell).split("\n") for cell in row] for row in rows]


def _png(figure: Figure) -> str:
    image = BytesIO()
    figure.savefig(image, format="png", dpi=110)
    return f"data:image/png;base64,{b64encode(image.getvalue()).decode()}"

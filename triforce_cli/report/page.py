"""A report as one HTML page, with no script and nothing to fetch."""

from base64 import b64encode
from io import BytesIO

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from training.report import Report
from triforce_cli.report import plots, tables
from triforce_cli.report.runs import short_count
from triforce_cli.tables import percent


def render_page(report: Report) -> str:
    environment = Environment(loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined)
    environment.filters |= {"png": _png, "percent": percent, "short_count": short_count}
    return environment.get_template("page.html").render(report=report, plots=plots, tables=tables)


def _png(figure: Figure) -> str:
    image = BytesIO()
    figure.savefig(image, format="png", dpi=110)
    return f"data:image/png;base64,{b64encode(image.getvalue()).decode()}"

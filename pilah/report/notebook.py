"""A model in a notebook's output cell."""

from pilah.models.fitted import Fitted
from pilah.report import contents
from pilah.report.markup import render, showing

_MOST_LEAVES = 300  # The HTML is saved in the notebook, so it stays small.


def model_html(fitted: Fitted) -> str:
    importances = [contents.abridged(table, 15) for table in contents.importances(fitted)]
    return render("notebook.html", model=showing(fitted, _MOST_LEAVES), importances=importances)

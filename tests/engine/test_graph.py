"""A preset's report, tables and figures replace no file of the user's."""

import pytest

from figureground.errors import FiguregroundError
from figureground.studies.planner import Plan


def plan_among(folder, contents):
    for name, text in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return Plan({"results": str(folder), "studies": "colored-mnist", "experiments": "erm"})


@pytest.mark.parametrize("name", ["report.html", "tables/runs.csv", "figures/a.png", "tables"])
def test_a_results_folder_with_the_users_own_is_refused(tmp_path, name):
    with pytest.raises(FiguregroundError, match=f"holds '{name}', which this workflow"):
        plan_among(tmp_path, {name: "mine"})


def test_the_users_report_is_kept_among_our_tables_too(tmp_path):
    with pytest.raises(FiguregroundError, match=r"holds 'report\.html', which"):
        plan_among(tmp_path, {"report.html": "mine", "cache/tables/written.json": "[]"})


@pytest.mark.parametrize(
    "contents",
    [
        {"reference/costs.csv": "", "notes.txt": "", "figures/.DS_Store": ""},
        {"figures/a.png": "", "report.html": "<title>figureground: demo results</title>"},
        {"figures/a.png": "", "tables/runs.csv": "study,setting,experiment,seed,selection\n"},
        {"figures/a.png": "", "cache/tables/written.json": "[]"},
    ],
)
def test_any_remains_of_an_earlier_run_show_that_the_folder_is_ours(tmp_path, contents):
    assert plan_among(tmp_path, contents).has_report

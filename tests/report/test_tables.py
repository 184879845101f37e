import re

import pytest

from figureground.report.choices import recovery_table
from figureground.report.comparisons import grids, groups_table
from figureground.report.latex import latex
from figureground.report.study_page import headline, render
from figureground.report.summary import counterpart
from figureground.report.tables import prior_work_table, rejection_table, study_table, theory_table
from figureground.report.writing import terminal_text
from figureground.specs.config import Config
from figureground.studies.presets import load_preset

TRICKY = r"<script>50% & more_{x}\</script>"


@pytest.fixture
def summary():
    shared = {"study": "s", "selection": "last", "published": None, "published_spread": None}
    shared |= {
        "cpu_seconds": 9,
        "given": "nothing",
        "episodes": 0,
        "data": "d",
        "scored_on": "test",
        "device": "cpu",
        "diverged": False,
        "budget": "mlp; 10 epochs",
        "last_accuracy": 41,
        "aligned_accuracy": 99,
        "conflicting_accuracy": None,
        "worst_group_accuracy": 5,
    }
    results = [("99", "erm", 40), ("99", "erm", 44), ("99", "lff", 70), ("95", "lff", 90)]
    runs = [
        shared
        | {
            "setting": s,
            "experiment": e,
            "method": e,
            "seed": n,
            "accuracy": a,
            "oracle_accuracy": a + 1,
        }
        for n, (s, e, a) in enumerate(results)
    ]
    study = {"kind": "bias", "title": TRICKY, "about": TRICKY, "note": TRICKY, "credits": [TRICKY]}
    study |= {
        "citation": None,
        "oracle_holdout": 0,
        "experiments": {"erm": TRICKY, "lff": ""},
        "prior_work": [],
        "prior_work_note": "",
        "attack": [],
        "theory": [],
        "selection": "last",
        "grids": [{"name": "methods", "title": TRICKY, "experiments": ["lff"]}],
        "diagnostics": [],
        "search": [],
        "auditions": [],
    }
    about = {"preset": "p", "about": TRICKY, "selection": "last", "outdated": []}
    return about | {"studies": {"s": study}, "runs": runs}


def test_mean_and_sample_deviation_over_seeds(summary):
    assert study_table(summary, "s", brief=True).rows[:2] == [
        ["99", "erm", "42.0 ± 2.8", "43.0 ± 2.8", "-", "2"],
        ["99", "lff", "70.0", "71.0", "-", "1"],
    ]


def test_the_headline_compares_within_the_strongest_bias(summary):
    assert headline(summary, "s") == (
        "At a bias of 99%, the most accurate experiment is lff, with 70.0% right. "
        "The least is erm, with 42.0%."
    )


def test_a_users_text_stays_text(summary, tmp_path):
    page = render(summary, [], tmp_path)
    assert "<script>" not in page
    assert "&lt;script&gt;50% &amp; more" in page
    assert r"50\% \& more\_\{x\}\textbackslash{}" in latex(study_table(summary, "s"))


def test_published_figures_are_matched_by_ratio_and_name():
    studies = load_preset(Config(preset="paper")).studies
    assert counterpart(studies["colored-mnist"], "99.9", "irmcon-ipw") == (66.7, 2.3)
    assert counterpart(studies["colored-mnist"], "95", "lff") == (86.8, 0.5)
    assert counterpart(studies["colored-mnist"], "99.9", "lambda-0") == (60.1, 1.3)
    assert counterpart(studies["corrupted-cifar"], "95", "feat-aug") == (52.0, 0.7)
    assert counterpart(studies["bar"], "99", "erm-noaug") == (35.2, 2.1)
    assert counterpart(studies["pacs"], "sketch", "v-rex") == (77.6, 0.7)
    assert counterpart(studies["pacs"], "photo", "trm") == (None, None)
    assert counterpart(studies["digits"], "default", "full") == (90.2, None)
    assert counterpart(studies["digits"], "default", "mine") == (None, None)
    assert counterpart(studies["omniglot"], "5-way", "full") == (95.8, None)


def test_prior_work_is_ranked_with_our_headline_rows(summary):
    summary["runs"][2]["experiment"] = "full"
    others = [("human", 98), ("older", 60)]
    rows = [{"setting": "99", "method": name, "accuracy": accuracy} for name, accuracy in others]
    summary["studies"]["s"]["prior_work"] = rows
    assert [row[1] for row in prior_work_table(summary, "s").rows] == [
        "human",
        "full (our run of their method)",
        "older",
    ]


def test_the_theory_table_says_when_the_upper_bound_is_void(summary):
    row = {
        "setting": "default",
        "object_error": 0.1,
        "k": 0.1,
        "lower": 0.05,
        "risk": 0.1,
        "classes": 10,
    }
    summary["studies"]["s"]["theory"] = [
        row | {"experiment": "a", "alpha": 0.9, "upper": 0.2, "void_classes": 0},
        row | {"experiment": "b", "alpha": 1.2, "upper": None, "void_classes": 3},
    ]
    assert [row[-1] for row in theory_table(summary, "s").rows] == ["0.2000", "void for 3 of 10"]


def test_a_grid_has_a_column_a_setting_and_takes_in_unlisted_experiments(summary):
    summary["runs"][3]["published"] = 86.8
    assert grids(summary, "s")["methods"].rows == [
        ["lff", "70.0 [71.0]", "90.0 [91.0] (86.8)", "1", "nothing"],
        ["erm", "42.0 ± 2.8 [43.0]", "-", "2", "nothing"],
    ]


def test_a_diverged_run_is_named_and_never_raises_a_mean(summary):
    for run in summary["runs"][1:3]:
        run |= {"diverged": True, "accuracy": None, "oracle_accuracy": None}
    assert [row[2] for row in study_table(summary, "s").rows] == [
        "20.0 ± 28.3, 1 diverged",
        "diverged",
        "90.0",
    ]
    assert "erm, with 20.0%" in headline(summary, "s")
    assert "counts as 0" in grids(summary, "s")["methods"].legend["Experiment"]
    survivor = {"setting": "99", "experiment": "erm", "false_accepts": 10, "auroc": 90}
    summary["studies"]["s"]["rejection"] = [survivor]
    assert rejection_table(summary, "s").rows == [["erm", "55.0 ± 63.6", "45.0 ± 63.6", "2"]]


def test_every_table_shows_a_difference_in_budget_and_else_states_the_budget(summary):
    for table in (study_table(summary, "s"), grids(summary, "s")["methods"]):
        assert "Budget" not in table.legend
        assert "the same budget: mlp; 10 epochs" in table.markdown()
    for run in summary["runs"][2:]:
        run["budget"] = "mlp; 50 epochs"
    for table in (study_table(summary, "s"), grids(summary, "s")["methods"]):
        cells = [dict(zip(table.legend, row, strict=True)) for row in table.rows]
        assert {c["Experiment"]: c["Budget"] for c in cells} == {"erm": "same", "lff": "50 epochs"}
        assert "The budget of erm is: mlp; 10 epochs" in table.legend["Budget"]
        assert r"\textsuperscript{a}Budget: 50 epochs" in latex(table)
    assert "lff differs: 50 epochs" in terminal_text(summary)


def test_a_grid_in_latex_has_one_figure_a_cell(summary):
    summary["studies"]["s"]["citation"] = "Qi et al."
    summary["runs"][3]["published"] = 86.8
    text = latex(grids(summary, "s")["methods"], "s")
    assert re.findall(r"\\label{(.*)}", text) == ["tab:s", "tab:s-oracle", "tab:s-published"]
    assert [line for line in text.splitlines() if line.startswith("LfF")] == [
        r"LfF & \textbf{70.0} & 90.0 & 1 \\",
        r"LfF & \textbf{71.0} & 91.0 \\",
        r"LfF & 86.8 \\",
    ]


def test_differences_from_erm_are_paired_by_seed(summary):
    first = summary["runs"][0]
    results = {"erm": [40, 50, 60], "lff": [41, 52, 63, 99], "jtt": [45, 55]}
    summary["runs"] = [
        first | {"experiment": name, "seed": seed, "accuracy": accuracy}
        for name, accuracies in results.items()
        for seed, accuracy in enumerate(accuracies)
    ]
    table = groups_table(summary, "s")
    assert [row[-1] for row in table.rows] == ["-", "+2.0 (-0.5 to +4.5)", "+5.0 (too few seeds)"]
    assert list(table.legend)[2:4] == ["Aligned", "Worst group"]


def test_a_domain_grid_has_a_mean_only_where_every_domain_is_there(summary):
    summary["studies"]["s"]["kind"] = "domain"
    assert [row[3] for row in grids(summary, "s")["methods"].rows] == ["80.0 [81.0]", "-"]


def test_the_recovered_share_of_the_gap_to_the_oracle(summary):
    assert recovery_table(summary, "s").rows[0] == ["99", "erm", "41.0", "42.0", "43.0", "50%"]


def test_latex_has_a_label_a_short_caption_the_best_in_bold_and_no_empty_column(summary):
    text = latex(study_table(summary, "s"), "s")
    assert r"\label{tab:s}" in text
    assert re.findall(r"\\textbf{(.*?)}", text) == ["70.0"]  # at 95, lff has no rival
    assert "Published" not in text
    (caption,) = (line for line in text.splitlines() if line.startswith(r"\caption"))
    assert "per cent" not in caption

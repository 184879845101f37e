import re
import shutil
import subprocess

import pytest
from matplotlib.figure import Figure

from figureground.report.figures import Captioned
from figureground.report.latex import latex, proper_name
from figureground.report.table import Table
from figureground.report.writing import write_tables
from tools.reference.records import kept


def bold(*figures):
    rows = [[f"m{number}", figure] for number, figure in enumerate(figures)]
    table = Table("", "", {"Experiment": "", "Accuracy": ""}, rows, ("Accuracy",))
    return re.findall(r"\\textbf{(.*?)}", latex(table))


def test_only_a_clear_lead_is_bold():
    assert bold("70.0", "71.0") == ["71.0"]
    assert bold("70.0 ± 0.5", "71.0 ± 0.9", "diverged") == ["71.0"]
    assert bold("71.0", "71.0", "60.0") == []
    assert bold("70.0 ± 1.5", "71.0 ± 0.2") == []


def test_methods_get_the_names_of_their_papers():
    names = ["irmcon-ipw", "irm", "lff-no-floor", "erm-dinov2", "ermine"]
    assert [*map(proper_name, names)] == [
        "IRMCon-IPW",
        "IRM",
        "LfF (no floor)",
        "ERM (DINOv2)",
        "ermine",
    ]


def test_the_published_tables_and_awkward_text_compile_within_the_page(tmp_path):
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex with booktabs (Debian: texlive-latex-recommended)")
    text = "[a] *b* 50% & {c}_d^e ~ \\ <|> # $ é ±\n\nnext"
    awkward = Table(text, text, {"Experiment": text, "Given": ""}, [["*", text], ["[x]", "y"]])
    tables = [path for path in write_tables(kept("paper"), tmp_path) if path.suffix == ".tex"]
    assert len(tables) > 5
    body = "".join(rf"\input{{{path.name}}}\clearpage" for path in tables) + latex(awkward)
    document = rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{body}"
    (tmp_path / "paper.tex").write_text(document + r"\end{document}", encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-draftmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace", check=False)
    assert done.returncode == 0, done.stdout
    assert "Overfull" not in done.stdout
    assert "multiply defined" not in done.stdout


def test_a_pdf_embeds_truetype_and_no_type_3_font(tmp_path):
    figure = Figure((1, 1))
    figure.suptitle("accuracy")
    _, pdf = Captioned("plot", figure, "").save(tmp_path, "study")
    assert b"/FontFile2" in pdf.read_bytes()
    assert b"/Type3" not in pdf.read_bytes()

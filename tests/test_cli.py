import pytest
from snakemake.cli import parse_args
from typer.testing import CliRunner

from figureground import __version__
from figureground.cli import app, snakemake_arguments


def parsed(*given):
    return parse_args(snakemake_arguments(list(given)))[1]


def test_the_users_arguments_beat_the_defaults():
    assert parsed("--cores", "7").cores == 7
    assert parsed("results/report.html").targets == ["results/report.html"]
    assert "--cores" not in snakemake_arguments(["--profile=profiles/mine"])


@pytest.mark.parametrize("flag", ["-n", "-np", "--dry-run", "--printshellcmds"])
def test_jobs_are_listed_when_the_user_asks_to_see_them(flag):
    assert parsed().quiet
    assert not parsed(flag).quiet


def test_version():
    assert CliRunner().invoke(app, ["--version"]).output.strip() == __version__

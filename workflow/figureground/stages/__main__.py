"""Runs one job: `python -m figureground.stages FOLDER`."""

from figureground.stages._process import main, prepare

prepare()
main()

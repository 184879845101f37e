"""Runs one job: `python -m figureground.stages FOLDER`."""

from figureground.engine.runner import main, prepare

prepare()
main()

"""Writes class folders with a shortcut, to try audit and debias on: python coloured_digits.py DIR

These are the digits of `figureground example`.
"""

import sys
from pathlib import Path

from figureground.data.examples import write_coloured_digits

write_coloured_digits(Path(sys.argv[1]))

"""`python -m semdrift`, for an environment whose scripts are not on the PATH."""

import os
import sys

from ._program import program

os.execv(program(), ["semdrift", *sys.argv[1:]])

"""The name that the user called this program by, for the commands that help and advice quote."""

import sys
from pathlib import Path

# kubectl runs `kubectl lameduck` as the program `kubectl-lameduck`.
AS_PLUGIN = Path(sys.argv[0]).stem == "kubectl-lameduck"
LAMEDUCK = "kubectl lameduck" if AS_PLUGIN else "lameduck"

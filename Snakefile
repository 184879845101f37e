import os
import sys
from pathlib import Path

# In a checkout, the workflow and its jobs use the library beside them, whatever is installed.
LIBRARY = str(Path(workflow.current_basedir.join("workflow").get_path_or_uri(secret_free=True)))
sys.path.insert(0, LIBRARY)
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [LIBRARY, os.environ.get("PYTHONPATH")]))

from figureground.plan import host

# Reads config.yaml, with --configfile and --config on top.
plan = host.start(workflow, config)


rule all:
    default_target: True
    input:
        plan.goals,


include: "workflow/rules/data.smk"
include: "workflow/rules/training.smk"
include: "workflow/rules/own.smk"


if plan.has_report:

    include: "workflow/rules/report.smk"

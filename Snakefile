import sys

# In a checkout, the workflow uses the library beside it, whatever is installed.
sys.path.insert(0, workflow.current_basedir.join("workflow").get_path_or_uri(secret_free=True))

from figureground.plan import host

# Reads config.yaml, with --configfile and --config on top.
plan = host.start(workflow, config)


onstart:
    host.claim(plan)
    host.calm_scheduler(workflow)


onerror:
    host.show_failures(plan)


rule all:
    default_target: True
    input:
        plan.goals,


include: "workflow/rules/data.smk"
include: "workflow/rules/training.smk"
include: "workflow/rules/own.smk"


if plan.has_report:

    include: "workflow/rules/report.smk"

import sys

# In a checkout, the workflow uses the library beside it, whatever is installed.
sys.path.insert(0, workflow.current_basedir.join("workflow").get_path_or_uri(secret_free=True))

from figureground.engine import host
from figureground.engine.rules import rules
from figureground.studies.planner import Plan

# Reads config.yaml, with --configfile and --config on top.
plan = host.start(workflow, config, Plan)


onstart:
    host.begin(workflow, plan)


onerror:
    host.show_failures(plan)


wildcard_constraints:
    source="[^/]+",
    part="[a-z-]+",
    shard="[0-9]+-of-[0-9]+",
    study="[^/]+",
    setting="[^/]+",
    experiment="[^/]+",
    seed="[0-9]+",
    run="[0-9a-f]{10}",
    key="[0-9a-f]{10}",


rule all:
    default_target: True
    input:
        plan.goals,


# One rule for each module of workflow/figureground/stages/, from its declaration.
# Most inputs are `ancient`: a folder's name fixes its content, so file times must not redo work.
# Checkpoints are no outputs, because Snakemake deletes the outputs of a killed job.
# Where it is safe, `host.begin` has a job forked with the arguments of its shell command instead.
for each in rules(plan):

    rule:
        name:
            each.name
        input:
            each.followed,
            ancient(each.other_inputs),
        output:
            each.record,
            [report(path, category="Results") for path in each.published],
        log:
            each.log,
        localrule: each.stage.local
        conda:
            plan.environment
        threads: each.threads(workflow)
        resources:
            **each.resources,
        params:
            command=each.command,
        shell:
            "{params.command:q} --threads {threads} --log {log:q}"

    workflow.get_rule(each.name).docstring = each.about

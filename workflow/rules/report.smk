rule tables:
    """Every finished run of the preset, as CSV, Markdown and LaTeX."""
    input:
        [plan.record(job) for job in plan.evaluations],
    output:
        plan.record(plan.tables),
        report(plan.path("tables", "runs.csv"), category="Results"),
    log:
        plan.log(plan.tables),
    localrule: True
    conda:
        plan.environment
    params:
        command=plan.command("tables"),
    shell:
        "{params.command:q} --log {log:q}"


rule figures:
    """Plots and sheets, as PNG and PDF."""
    input:
        plan.inputs("figures"),
    output:
        plan.record(plan.figures),
    log:
        plan.log(plan.figures),
    localrule: True
    conda:
        plan.environment
    params:
        command=plan.command("figures"),
    shell:
        "{params.command:q} --log {log:q}"


rule report:
    """One self-contained page."""
    input:
        plan.inputs("report"),
    output:
        plan.record(plan.report),
        report(plan.path("report.html"), category="Results"),
    log:
        plan.log(plan.report),
    localrule: True
    conda:
        plan.environment
    params:
        command=plan.command("report"),
    shell:
        "{params.command:q} --log {log:q}"

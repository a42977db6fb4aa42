rule prune:
    """Choose the trees of every split's forest, by one method at one level."""
    input:
        result(layout.TALLY),
    output:
        result(layout.SELECTION),
    log:
        log_file("prune/{dataset}/{method}/{level}"),
    conda:
        ENVIRONMENT
    threads: plan.prune_threads
    resources:
        mem_mb=plan.own_request("mem_mb", memory(plan.votes_memory)),
        runtime=plan.own_request("runtime", minutes(plan.votes_minutes)),
    params:
        task=task("prune", plan.prune, plan.prune_code),
    shell:
        RUN


rule metrics:
    """Score those selections, or the unpruned forests, on the test rows."""
    input:
        result(layout.TALLY),
        plan.selection,
    output:
        result(layout.SCORES),
    log:
        log_file("metrics/{dataset}/{method}/{level}"),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory(plan.votes_memory),
        runtime=minutes(plan.votes_minutes),
    params:
        task=task("metrics", plan.each_split),
    shell:
        RUN

rule split:
    """Give each row its role: fit, prune or test."""
    input:
        result(layout.DATASET),
    output:
        result(layout.SPLIT),
    log:
        log_file("split/{dataset}/{split}"),
    localrule: True
    conda:
        ENVIRONMENT
    params:
        task=task("split", plan.split),
    shell:
        RUN


rule forest:
    """Fit a forest, and take its votes on the pruning rows and on the test rows."""
    input:
        result(layout.DATASET),
        result(layout.SPLIT),
    output:
        forest=result(layout.FOREST),
        votes=result(layout.VOTES),
    log:
        log_file("forest/{dataset}/{split}"),
    conda:
        ENVIRONMENT
    threads: plan.forest_threads
    resources:
        mem_mb=memory(400, per_input_mb=plan.forest_scale(250)),
        runtime=minutes(per_input_mb=plan.forest_scale(1)),
    params:
        task=task("forest", plan.forest),
    shell:
        RUN


# Later jobs depend on this one file and not on every split's votes, which keeps the graph small.
rule tally:
    """Count a dataset's rows by split, role, group and label, once all its forests are fitted."""
    input:
        lambda w: plan.per_split(layout.SPLIT, plan.dataset(w)),
        lambda w: plan.per_split(layout.VOTES, plan.dataset(w)),
    output:
        result(layout.TALLY),
    log:
        log_file("tally/{dataset}"),
    localrule: True
    conda:
        ENVIRONMENT
    params:
        task=task("tally", plan.each_split),
    shell:
        RUN

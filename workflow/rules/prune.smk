rule prune:
    """Choose the trees of every split's forest, by one method at one size."""
    input:
        result(layout.TALLY),
    output:
        result(layout.SELECTION),
    log:
        log_file("prune/{dataset}{at_model}/{method}/{size}"),
    wildcard_constraints:
        method=plan.methods_of("pruner"),
    conda:
        ENVIRONMENT
    threads: plan.method_threads
    resources:
        mem_mb=plan.own_request("mem_mb", memory(plan.votes_memory)),
        runtime=plan.own_request("runtime", minutes(plan.votes_minutes)),
    params:
        task=task("prune", plan.method, plan.prune_code),
    shell:
        RUN


# This rule and the next start first, so that their long jobs do not end the study on one core.
rule compress:
    """Compress every split's model to one budget."""
    input:
        result(layout.TALLY),
    output:
        result(layout.SELECTION),
    log:
        log_file("compress/{dataset}{at_model}/{method}/{size}"),
    wildcard_constraints:
        method=plan.methods_of("compress"),
    priority: 1
    conda:
        ENVIRONMENT
    threads: plan.method_threads
    resources:
        mem_mb=plan.own_request("mem_mb", memory(plan.rows_memory)),
        runtime=plan.own_request("runtime", minutes(plan.rows_minutes)),
    params:
        task=task("compress", plan.method),
    shell:
        RUN


rule baseline:
    """Call the `fit` of a baseline or of a plug-in on every split."""
    input:
        result(layout.TALLY),
    output:
        result(layout.SELECTION),
    log:
        log_file("baseline/{dataset}{at_model}/{method}/{size}"),
    wildcard_constraints:
        method=plan.methods_of("baseline"),
    priority: 1
    conda:
        ENVIRONMENT
    threads: plan.method_threads
    resources:
        mem_mb=plan.own_request("mem_mb", memory(plan.rows_memory)),
        runtime=plan.own_request("runtime", minutes(plan.rows_minutes)),
    params:
        task=task("baseline", plan.baseline, plan.baseline_code),
    shell:
        RUN


rule metrics:
    """Score what a method made, or the whole models, on the test rows."""
    input:
        result(layout.TALLY),
        plan.selection,
    output:
        result(layout.SCORES),
    log:
        log_file("metrics/{dataset}{at_model}/{method}/{size}"),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory(plan.votes_memory),
        runtime=minutes(plan.votes_minutes),
    params:
        task=task("metrics", plan.metrics, plan.metrics_code),
    shell:
        RUN


rule predictions:
    """Write each test row's score and decision, by what a method made or by the whole models."""
    input:
        result(layout.TALLY),
        plan.selection,
    output:
        result(layout.PREDICTIONS),
    log:
        log_file("predictions/{dataset}{at_model}/{method}/{size}"),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory(plan.predictions_memory),
        runtime=minutes(plan.votes_minutes),
    params:
        task=task("predictions", plan.each_model),
    shell:
        RUN

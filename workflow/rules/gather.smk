NODES, PREDICTIONS = plan.nodes(), plan.predictions()
PEOPLE = [result(layout.PEOPLE), result(layout.REPEAT_FLIPS)] if PREDICTIONS else []


rule gather:
    """Join the jobs' results into the study's tables."""
    input:
        NODES,
    output:
        result(layout.METRICS),
        result(layout.GROUPS),
        result(layout.AUDIT),
        result(layout.SPLITS),
        result(layout.SELECTIONS),
        result(layout.BOUNDS),
    log:
        log_file("gather"),
    localrule: True
    conda:
        ENVIRONMENT
    params:
        task=task("gather", plan.grid),
    shell:
        RUN


rule costs:
    """Join the jobs' records of their time and memory, with the scheduler's where it has any."""
    input:
        NODES,
        PREDICTIONS,
    output:
        result(layout.RESOURCES),
        result(layout.EFFICIENCY),
    log:
        log_file("costs"),
    localrule: True
    conda:
        ENVIRONMENT
    params:
        task=task("costs", plan.costs),
    shell:
        RUN


if PREDICTIONS:

    rule people:
        """Find the people whose decision flips in one split after another."""
        input:
            PREDICTIONS,
        output:
            PEOPLE,
        log:
            log_file("people"),
        conda:
            ENVIRONMENT
        resources:
            mem_mb=memory(500, per_input_mb=10),
            runtime=minutes(per_input_mb=0.02),
        params:
            task=task("people", plan.grid),
        shell:
            RUN

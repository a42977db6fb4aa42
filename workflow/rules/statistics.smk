from fairtrim.study.statistics.analysis_settings import ANOVA_TABLES, COMPARISON_TABLES
from fairtrim.study.statistics.analysis_settings import resolve, weak_designs
from fairtrim.study.config import n_splits

try:
    analysis = resolve(study, description)
except ValueError as error:
    raise WorkflowError(f"The configuration is not valid. {error}") from None
if workflow.is_main_process:
    keep_whole = analysis["plan"]["keep_whole"]
    for warning in weak_designs(description["cells"], n_splits(study), keep_whole):
        logger.warning(warning)

STATISTICS = {
    table: result(layout.STATISTIC.format(table=table, format="parquet"))
    for table in COMPARISON_TABLES + ANOVA_TABLES
}


rule statistics:
    input:
        result(layout.METRICS),
        result(layout.GROUPS),
        result(layout.SPLITS),
        result(layout.EFFICIENCY),
        plan.tables(study["datasets"]),
    output:
        expand(result(layout.STATISTIC), table=COMPARISON_TABLES, format="parquet"),
        report(
            expand(result(layout.STATISTIC), table=COMPARISON_TABLES, format="csv"),
            caption=str(WORKFLOW / "report/captions/statistics.rst"),
            category="Tables",
        ),
    log:
        log_file("statistics"),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory(500 + len(study["datasets"]) * len(study["methods"]) ** 2 / 4, 20),
        runtime=minutes(per_input_mb=1),
    params:
        task=task("statistics", lambda w: {key: analysis[key] for key in ("plan", "tolerances")}),
    shell:
        RUN


rule anova:
    input:
        result(layout.METRICS),
    output:
        expand(result(layout.STATISTIC), table=ANOVA_TABLES, format="parquet"),
        report(
            expand(result(layout.STATISTIC), table=ANOVA_TABLES, format="csv"),
            caption=str(WORKFLOW / "report/captions/anova.rst"),
            category="Tables",
        ),
    log:
        log_file("anova"),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory(400, per_input_mb=20),
        runtime=minutes(per_input_mb=analysis["permutations"] / 5000),
    params:
        task=task(
            "anova",
            lambda w: {key: analysis[key] for key in ("plan", "anova_methods", "permutations")}
            | {"seed": study["seed"]},
        ),
    shell:
        RUN

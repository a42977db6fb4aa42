DRAWN_DATASETS = plan.tables(analysis["drawn"]["datasets"])

# Each family is a module of fairtrim.study.figures. This is what it reads besides the metrics.
FAMILIES = {
    "data": [result(layout.SPLITS), STATISTICS["composition"], *DRAWN_DATASETS],
    "levels": [
        *map(result, [layout.SPLITS, layout.GROUPS]),
        STATISTICS["safety"],
        STATISTICS["summary"],
        *DRAWN_DATASETS,
    ],
    "comparisons": [STATISTICS[table] for table in ("wins", "trends", "ranks", "curves")],
    "relations": [],
    "efficiency": [result(layout.EFFICIENCY), STATISTICS["pareto"]],
}
FIGURES = expand(result(layout.FIGURES), family=FAMILIES if DRAWN_DATASETS else [])

for family, tables in FAMILIES.items():

    rule:
        name:
            f"figures_{family}"
        input:
            result(layout.METRICS),
            tables,
        output:
            # A folder is emptied before its job runs, so no figure outlives its dataset.
            report(
                directory(result(layout.FIGURES.format(family=family))),
                patterns=["{figure}.png", "{figure}.pdf"],
                caption=str(WORKFLOW / f"report/captions/{family}.rst"),
                category="Figures",
                subcategory=family.capitalize(),
            ),
        log:
            log_file(f"figures/{family}"),
        conda:
            ENVIRONMENT
        resources:
            mem_mb=memory(600, per_input_mb=60),
            runtime=minutes(len(DRAWN_DATASETS) * len(study["models"])),
        params:
            task=task(
                f"figures_{family}",
                lambda w, family=family: {"plan": analysis["drawn"], "family": family},
                lambda w, family=family: [f"fairtrim.study.figures.{family}"],
                module="figures",
            ),
        shell:
            RUN

from fairtrim.study.paper import REFERENCES

PAPER_TEXT = [result(layout.METHODS), result(layout.REFERENCES)]

# What each family of figures reads.
PAPER_FAMILIES = {
    family: [result(layout.METRICS), *tables]
    for family, tables in FAMILIES.items()
    if DRAWN_DATASETS
}
if study["representative"]:
    PAPER_FAMILIES["representative"] = REPRESENTATIVE_TABLES


rule paper_text:
    input:
        result(layout.METRICS),
        STATISTICS.values(),
        plan.tables(study["datasets"]),
        REFERENCES,
    output:
        report(
            expand(result(layout.STATISTIC), table=STATISTICS, format="tex"),
            caption=str(WORKFLOW / "report/captions/latex.rst"),
            category="Paper",
            subcategory="Tables",
        ),
        report(
            PAPER_TEXT,
            caption=str(WORKFLOW / "report/captions/methods.rst"),
            category="Paper",
            subcategory="Methods",
        ),
    log:
        log_file("paper/text"),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory(500 + len(study["datasets"]) * len(study["methods"]) ** 2 / 4, 20),
        runtime=minutes(len(study["datasets"]) / 20),
    params:
        task=task(
            "paper_text",
            lambda w: {key: analysis[key] for key in ("plan", "tolerances")}
            # The datasets as they were written: expanded, they can outgrow a command line.
            | {"study": study | {"datasets": config["datasets"]}},
        ),
    shell:
        RUN


rule paper_figures:
    input:
        lambda w: PAPER_FAMILIES[w.family],
    output:
        report(
            directory(result(layout.PAPER_FIGURES)),
            patterns=["{figure}.pdf"],
            caption=str(WORKFLOW / "report/captions/paper_figures.rst"),
            category="Paper",
            subcategory="Figures, {columns}",
        ),
    log:
        log_file("paper/{columns}/{family}"),
    wildcard_constraints:
        columns="one-column|two-column",
        family=r"\w+",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory(600, per_input_mb=60),
        runtime=minutes(len(DRAWN_DATASETS) * len(study["models"])),
    params:
        task=task(
            "paper_figures",
            lambda w: {"plan": analysis["drawn"]},
            lambda w: [f"fairtrim.study.figures.{w.family}"],
        ),
    shell:
        RUN


rule paper:
    input:
        PAPER_TEXT,
        expand(
            result(layout.PAPER_FIGURES),
            columns=["one-column", "two-column"],
            family=PAPER_FAMILIES,
        ),

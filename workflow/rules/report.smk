import shlex

from fairtrim.study.config import retyped

# The command reaches the report outside its params, where each new flag would rerun it.
if workflow.is_main_process:
    os.environ.update(FAIRTRIM_COMMAND=shlex.join(["snakemake", *sys.argv[1:]]))


# The datasets as they were written: expanded, they can outgrow a command line.
WRITTEN = retyped(dict(config), workflow.config_settings.config or {})["datasets"]


rule report:
    input:
        [result(table) for table in (layout.METRICS, layout.AUDIT, layout.SELECTIONS)],
        result(layout.BOUNDS),
        result(layout.EFFICIENCY),
        plan.tables(study["datasets"]),
        STATISTICS.values(),
        FIGURES,
        PEOPLE,
        REPRESENTATIVE,
        template=[
            path
            for pattern in ("page*", "parts.html", "sections/*.html")
            for path in sorted((WORKFLOW / "report").glob(pattern))
        ],
    output:
        report(
            result(layout.REPORT),
            caption=str(WORKFLOW / "report/captions/report.rst"),
            category="Report",
        ),
    log:
        log_file("report"),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory(500 + len(study["datasets"]) * len(study["methods"]) ** 2 / 4),
        runtime=minutes(len(study["datasets"]) / 20),
    params:
        task=task(
            "report",
            lambda w: {
                "plan": analysis["plan"],
                "drawn": analysis["drawn"],
                "figures": list(map(on_disk, FIGURES)),
                "configuration": study | {"datasets": WRITTEN},
            },
        ),
    shell:
        RUN


report: WORKFLOW / "report/captions/workflow.rst"


ARCHIVED = [
    *map(result, [layout.METRICS, layout.GROUPS, layout.AUDIT, layout.SPLITS, layout.BOUNDS]),
    *map(result, [layout.SELECTIONS, layout.RESOURCES, layout.EFFICIENCY, layout.REPORT]),
    *expand(result(layout.STATISTIC), table=STATISTICS, format=["parquet", "csv", "tex"]),
    *FIGURES,
    *REPRESENTATIVE,
    *PAPER_TEXT,
    *PEOPLE[1:],  # the counts, and not the people
]


# It runs where Snakemake does, to record the versions that are installed there.
rule archive:
    """Pack the configuration, plug-ins, versions, checksums of the data, and results."""
    input:
        ARCHIVED,
    output:
        result(layout.ARCHIVE),
    log:
        log_file("archive"),
    localrule: True
    conda:
        ENVIRONMENT
    params:
        task=task(
            "archive",
            lambda w: {
                "results": list(map(on_disk, ARCHIVED)),
                "configuration": study | {"datasets": WRITTEN},
            },
        ),
    shell:
        RUN

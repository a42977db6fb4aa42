from fairtrim.data import sources
from fairtrim.study.own_task import task_files

DATA_DIR = study["data_dir"]
DOWNLOADS = sources.downloads(study["datasets"], DATA_DIR)

# `local` keeps a module's `prefix:` off the data, which are not the study's own files.
# Looked for now: Snakemake ignores an input function's error when the job's output is there.
try:
    FILES = {name: sources.files(spec, DATA_DIR) for name, spec in study["datasets"].items()}
except ValueError as error:
    raise WorkflowError(str(error)) from None


rule fetch:
    """Download every file that the study needs, for compute nodes that have no network."""
    input:
        [local(download["path"]) for download in DOWNLOADS.values()],
    localrule: True


# Only a missing file can be this rule's output, so Snakemake never deletes one that is there.
rule download:
    output:
        local(str(Path(DATA_DIR, "{file}"))),
    log:
        log_file("download/{file}"),
    wildcard_constraints:
        file=sources.only(DOWNLOADS),
    localrule: True
    conda:
        ENVIRONMENT
    params:
        task=task("download", settings=lambda w: DOWNLOADS[w.file], show_progress=True),
    shell:
        RUN


rule dataset:
    input:
        lambda w: [local(path) for path in FILES[plan.dataset(w)]],
    output:
        result(layout.DATASET),
    log:
        log_file("dataset/{dataset}"),
    conda:
        ENVIRONMENT
    resources:
        # Of a survey's file only a few columns are held, unless the task is the user's own.
        mem_mb=memory(500, lambda w: 4 if plan.source(w).get("task") in sources.TASKS else 30),
        runtime=minutes(per_input_mb=0.05),
    params:
        task=task(
            "dataset",
            settings=lambda w: sources.settings(plan.source(w), DATA_DIR),
            code=lambda w: [sources.module(plan.source(w)), *task_files(plan.source(w))],
            show_progress=True,  # warnings about the data belong on the screen
        ),
    shell:
        RUN

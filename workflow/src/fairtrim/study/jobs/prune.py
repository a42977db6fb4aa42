"""Choose the trees of every split's forest, by one method at one level or budget."""

import gc

from fairtrim.selection.registry import find_method
from fairtrim.selection.result import Selection
from fairtrim.selection.selection_file import selections_table
from fairtrim.study import layout
from fairtrim.study.job import Job
from fairtrim.study.whole_trees import within_budget
from fairtrim.votes.stored import StoredVotes
from fairtrim.votes.votes import Votes


def run(job: Job) -> None:
    settings = job.settings
    with job.timing("startup"):
        method = find_method(settings["method"])
        options = method.check(settings["options"])
        method.import_libraries(options)

    def choose(votes: Votes, seed: int) -> Selection:
        if job.budget is None:
            return method.run(votes, settings["k"], seed, options)
        return within_budget(votes, job.budget, lambda some, k: method.run(some, k, seed, options))

    selections = []
    for split in range(settings["n_splits"]):
        with job.timing("load"):
            stored = StoredVotes(job.path(layout.VOTES, split=split), lambda: job.timing("load"))
            votes = stored.votes("prune")
        with job.timing("work"):
            selections.append(choose(votes, job.seed("prune", split, job.wildcards["method"])))
        # What a method caches on the votes can point back at them, and so outlive their split.
        del stored, votes
        gc.collect()
    job.write(layout.SELECTION, selections_table(selections), row_group_size=1)

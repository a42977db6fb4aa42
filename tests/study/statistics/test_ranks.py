from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from fairtrim.study.statistics.ranks import posthoc, ranks
from tests.study.statistics.studies import missing, one, study, where

pytestmark = pytest.mark.filterwarnings("error")
METHODS = ("random", "rank", "greedy", "cluster")


def ranked(datasets, methods=METHODS, same_table=()):
    results, tables = study(datasets, methods, [90], splits=2, bend=missing(600))
    results = replace(results, plan=replace(results.plan, same_table=dict(same_table)))
    means = where(tables["metrics"], level=90).pivot_table("accuracy", "dataset", "method")
    table = ranks(results.part("forest", "level"))
    return where(table, metric="accuracy", level=90), means[list(methods)].round(12)


@pytest.mark.parametrize(("datasets", "same_table"), [("ab", {}), ("abcd", {"c": "a", "d": "b"})])
def test_two_tables_have_ranks_and_no_test(datasets, same_table):
    rows, _ = ranked(datasets, same_table=same_table)
    assert one(rows, method="rank").mean_rank == 4
    assert rows[["friedman_chi2", "p_friedman", "critical_difference"]].isna().all(axis=None)
    assert posthoc(rows).empty


def test_a_table_that_is_judged_twice_counts_once():
    rows, means = ranked("abcde", same_table={"e": "a"})
    merged = means.rename({"e": "a"}).groupby("dataset").mean().round(12)
    assert (set(rows["n_datasets"]), set(rows["n_tables"])) == ({5}, {4})
    np.testing.assert_allclose(rows["table_rank"], merged.rank(axis=1, ascending=False).mean())
    np.testing.assert_allclose(rows["p_friedman"], stats.friedmanchisquare(*merged.T.values).pvalue)


def test_the_critical_difference_is_that_of_demsars_example():
    rows, means = ranked("abcdefghijklmn")
    # Demšar (2006), section 3.2.2: four methods on 14 datasets, with q = 2.569.
    np.testing.assert_allclose(rows["critical_difference"], 1.25, atol=0.005)
    places, pairs = means.rank(axis=1, ascending=False).mean(), posthoc(rows)
    assert len(pairs) == 12 and 0 < pairs["differs"].sum() < 12
    for pair in pairs.itertuples():
        lead = places[pair.method] - places[pair.versus]
        q = abs(lead) / np.sqrt(4 * 5 / (6 * 14))
        assert pair.rank_difference == pytest.approx(lead)
        assert pair.p_nemenyi == pytest.approx(stats.studentized_range.sf(q * 2**0.5, 4, np.inf))
        assert pair.differs == (q > 2.569)


def test_two_methods_have_no_post_hoc_test():
    rows, _ = ranked("abcd", ("random", "rank"))
    assert rows["p_friedman"].notna().all() and posthoc(rows).empty

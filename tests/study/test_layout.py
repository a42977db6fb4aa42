import random
import re
import string

from fairtrim.study import layout


def test_a_name_comes_back_from_a_path_that_no_shell_or_scheduler_reads():
    rng = random.Random(0)
    letters = [*string.printable, "~41", "é", "林", "≥"]
    for _ in range(500):
        given = {key: "".join(rng.choices(letters, k=8)) for key in ("dataset", "method")}
        _, dataset, method, _ = layout.fill(layout.SCORES, **given, level=10).split("/")
        assert re.fullmatch(r"[\w .+~≥-]+", dataset + method)
        assert layout.names({"dataset": dataset, "method": method}) == given


def test_a_plain_name_is_its_own_folder():
    path = layout.fill(layout.SCORES, dataset="Köln 2.0", method="rank_auc-1/2", level=10)
    assert path == "metrics/Köln 2.0/rank_auc-1~2F2/10.parquet"

import html
import re

from fairtrim.study.report import contents, page, provenance
from tests.study.statistics.studies import WHOLE

COMMAND = "snakemake --config 'name=a <b>'"


def rendered(results, folders=(), left_out=()):
    record = provenance.context(results, {"datasets": results.plan.datasets}, COMMAND)
    sections = contents.sections_of(results, results.plan, None, record)
    kinds = {"compress": "compress", "retrain": "baseline", WHOLE: "baseline"}
    methods = {
        name: {"kind": kinds.get(name, "pruner"), "needs_groups": name == WHOLE}
        for name in results.plan.methods
    }
    lines = {name: f"What {name} does." for name in methods}
    description = {"methods": methods, "left_out": left_out}
    return page.render("study", results, results.plan, sections, folders, description, lines)


def text_of(markup, section):
    """A section's words, as a reader sees them."""
    inner = markup.split(f'<section id="{section}">')[1].split("</section>")[0]
    inner = re.sub("<script.*?</script>", "", inner, flags=re.S)
    return " ".join(html.unescape(re.sub("<[^>]*>", "", inner.replace("<t", " <t"))).split())


def cells(tab, table):
    """The text of each cell of a table in the browser, row by row."""
    return [row.split("\t") for row in tab.locator(f"{table} tbody tr").all_inner_texts()]


def number(text):
    return float(text.replace("−", "-").replace(",", ""))

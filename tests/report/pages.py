import html
import re

from fairtrim.report import explorer, page, sections, verdicts


def rendered(results, folders=()):
    datasets = results.plan.datasets
    contexts = {
        "verdicts": verdicts.context(results),
        "explorer": explorer.context(results),
        "data": sections.data(results),
        **{
            name: getattr(sections, name)(results, datasets)
            for name in ("levels", "groups", "bounds", "tests", "variance", "efficiency")
        },
        "relations": {"title": "Trade-offs"},
        "provenance": sections.provenance(results, {"datasets": datasets}),
    }
    return page.render("study", results, results.plan, contexts, folders)


def text_of(markup, section):
    """A section's words, as a reader sees them."""
    inner = markup.split(f'<section id="{section}">')[1].split("</section>")[0]
    return " ".join(html.unescape(re.sub("<[^>]*>", "", inner.replace("<td", " <td"))).split())

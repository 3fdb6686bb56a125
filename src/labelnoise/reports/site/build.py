"""Renders every file of the site."""

import json
import math
from collections.abc import Iterator, Sequence
from importlib import metadata, resources
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from labelnoise.grouping import group
from labelnoise.hashing import fingerprint
from labelnoise.printing import as_csv, counted
from labelnoise.reports import sheets
from labelnoise.reports.layout import kinds
from labelnoise.reports.loading import Scope, load_results
from labelnoise.reports.measures import ACCURACY, BEST, DETECTION, LAST, SELECTED, Measure
from labelnoise.reports.results import BASELINE, caveats, command, machines, oracle, outcomes
from labelnoise.reports.site import boards, charts, links, plots
from labelnoise.reports.site.folder import publish
from labelnoise.reports.site.panels import Panel, parameters
from labelnoise.reports.tables import build_tables
from labelnoise.store.store import Store

File = tuple[str, str]
"""A path from the root of the site, and the text there."""


def write_site(store: Store, scope: Scope, out: Path) -> None:
    publish(dict(Site(store, scope).files()), out)


class Site:
    def __init__(self, store: Store, scope: Scope) -> None:
        self.results = load_results(store, scope)
        self.run_ids = list(dict.fromkeys(result.run_id for result in self.results if result.outcome))
        self.curves = plots.load_curves(store, self.run_ids)
        self.subjects = {(subject.kind, subject.name): subject for subject in store.subjects()}
        self.tables = build_tables(self.results, [*ACCURACY, *DETECTION])
        self.panels = [Panel(table, self.curves, self._classes(table.dataset)) for table in self.tables]

        method_of = {result.entrant: result.method for result in self.results}
        # The first styles are the clearest: ink for the baseline, and then the methods before their variants.
        entrants = sorted(method_of, key=lambda name: (name != BASELINE, name != method_of[name]))
        validated = any(result.score(SELECTED) is not None for result in self.results)
        self.jinja = Environment(
            loader=PackageLoader(__package__),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        helpers = caveats, command, kinds, machines, oracle, outcomes, parameters
        self.jinja.globals |= {call.__name__: call for call in helpers}
        self.jinja.globals |= {
            "counted": counted,
            "links": links,
            "frame": charts,
            "subjects": self.subjects,
            "method_of": method_of,
            "series": {name: number for number, name in enumerate(entrants)},
            "accuracy": ACCURACY if validated else (LAST, BEST),
            "detection": DETECTION,
            "run_count": len(self.run_ids),
            "grid": scope.grid,
            "version": metadata.version("labelnoise"),
        }

    def _classes(self, dataset: str) -> list[str]:
        subject = self.subjects.get(("dataset", dataset))
        classes = subject.details.get("classes") if subject else None
        return list(map(str, classes)) if isinstance(classes, list) else []

    def files(self) -> Iterator[File]:
        for name in ("site.css", "site.js"):
            yield name, (resources.files(__package__) / "static" / name).read_text(encoding="utf-8")
        yield from self._overview("index.html", ACCURACY, self.panels)
        yield from self._overview("detection.html", DETECTION, [])
        yield self._page("about.html", "about.html")

        datasets = group(self.results, lambda result: result.setting.dataset)
        yield self._page("datasets.html", "catalogue.html", kind="dataset", runs=datasets)
        for name, panels in group(self.panels, lambda panel: panel.table.dataset).items():
            yield self._page(links.dataset_link(name), "dataset.html", name=name, runs=datasets[name], panels=panels)
            for panel in panels:
                for column in panel.table.columns:
                    path = links.cell_link(name, panel.table.setup, column.condition)
                    yield self._page(path, "cell.html", panel=panel, column=column)

        methods = group(self.results, lambda result: result.method)
        yield self._page("methods.html", "catalogue.html", kind="method", runs=methods)
        for name, runs in methods.items():
            panels = [panel for panel in self.panels if panel.entrants(name)]
            yield self._page(links.method_link(name), "method.html", name=name, runs=runs, panels=panels)

        # The byte-order mark tells Excel that the files are UTF-8.
        yield "data/runs.csv", "\ufeff" + sheets.runs_csv(self.results)
        yield "data/cells.csv", "\ufeff" + sheets.cells_csv(self.tables)
        yield "data/curves.csv", "\ufeff" + as_csv(["run_id", "epoch", *plots.CURVES], self._epochs())

    def _page(self, path: str, template: str, **context: object) -> File:
        return path, self.jinja.get_template(template).render(page=path, root="../" * path.count("/"), **context)

    def _overview(self, path: str, measures: Sequence[Measure], panels: list[Panel]) -> Iterator[File]:
        """The page, and a script for each state of its filters: a local page may load scripts but not data."""
        fragment = self.jinja.get_template("boards.html")
        options = boards.filter_options(self.results)
        html: dict[boards.Choice, str] = {}
        for choice, results in boards.by_choice(self.results).items():
            datasets = {result.setting.dataset for result in results}
            plotted = len(datasets) == 1 and choice.rate == boards.ANY
            if sections := boards.sections(results, measures):
                drawn = [panel for panel in panels if plotted and panel.table.dataset in datasets]
                html[choice] = fragment.render(sections=sections, panels=drawn, kind=choice.noise, root="")
        names = {choice: fingerprint(text) for choice, text in html.items()}
        for choice, text in html.items():
            yield f"boards/{names[choice]}.js", f"showBoards({json.dumps(names[choice])}, {json.dumps(text)});\n"
        yield self._page(
            path,
            "overview.html",
            is_detection=measures is DETECTION,
            options=options,
            boards=html.get(boards.Choice()),
            fragments=[[*choice, name] for choice, name in names.items()],
        )

    def _epochs(self) -> Iterator[list[object]]:
        for run_id in self.run_ids:
            for epoch, *values in self.curves[run_id].round(6).tolist():
                yield [run_id, int(epoch), *(None if math.isnan(value) else value for value in values)]

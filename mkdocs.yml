site_name: labelnoise
site_description: A benchmark for text classification with wrong labels
use_directory_urls: false
exclude_docs: |
  *.py
  __pycache__/

theme:
  name: material
  font: false  # the site loads nothing from another host
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: blue grey
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: blue grey
extra_css: [site.css]

# Only Markdown that a git host renders too, with the same anchors.
markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Start: index.md
  - Tutorials:
      - tutorials/new-method.md
      - tutorials/check-labels.md
      - tutorials/catch-regressions.md
  - How to:
      - how-to/own-data.md
      - how-to/grids.md
      - how-to/clusters.md
      - how-to/plugins.md
      - how-to/reports.md
      - how-to/papers.md
      - how-to/review.md
      - how-to/models.md
      - how-to/database.md
      - how-to/golden-sets.md
  - Concepts:
      - concepts/protocol.md
      - concepts/noise.md
      - concepts/auto.md
      - concepts/statistics.md
      - concepts/audit.md
      - concepts/regression-check.md
      - concepts/architecture.md
      - concepts/glossary.md
  - Reference:
      - reference/commands.md
      - reference/settings.md
      - reference/methods.md
      - reference/backbones.md
      - reference/datasets.md
      - reference/python.md
      - reference/formats.md
      - reference/limits.md
  - Findings:
      - findings/methods.md
      - findings/papers.md
      - findings/tools.md

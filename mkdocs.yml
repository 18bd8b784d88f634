site_name: Ensembles
site_url: !ENV SITE_URL
site_description: When an ensemble beats a single model, and what it costs. Measured.

theme:
  name: material
  font: false  # Or every page would call Google Fonts.
  logo: assets/logo.svg
  favicon: assets/logo.svg
  features:
    - content.code.copy
    - navigation.footer
    - navigation.tabs
    - search.highlight
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: custom
      accent: custom
      toggle: {icon: material/weather-night, name: Switch to dark}
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: custom
      accent: custom
      toggle: {icon: material/weather-sunny, name: Switch to light}

extra_css:
  - assets/site.css
  - assets/figures.css  # Added by the hook.

hooks:
  - harness/site/hook.py
  - harness/site/notebooks.py

plugins:
  - search
  - mkdocs-jupyter:
      include: ["notebooks/*.py"]
      execute: true
      kernel_name: python3
      allow_errors: false
      cache: false
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: google
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false

markdown_extensions:
  - admonition
  - attr_list
  - md_in_html
  - footnotes
  - pymdownx.arithmatex: {generic: true}
  - pymdownx.details
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true}

# The hook publishes the results that the pages show, which may not be the recorded ones.
exclude_docs: |
  /results/*/

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Home: index.md
  - Learn:
      - One tree: learn/one-tree.md
      - Why averaging works: learn/averaging.md
      - Bias and variance: learn/bias-variance.md
      - Bagging: learn/bagging.md
      - Random forests: learn/forests.md
      - AdaBoost: learn/adaboost.md
      - Gradient boosting: learn/gradient-boosting.md
      - Stacking and blending: learn/stacking.md
      - Ten houses: learn/ten-houses.md
      - History: learn/history.md
      - Notebooks:
          - Ensembles from one tree: notebooks/from-one-tree.py
          - Diagnose a model: notebooks/diagnose.py
          - A messy table: notebooks/messy-table.py
  - When they hurt:
      - Latency: hurt/latency.md
      - Small data: hurt/small-data.md
      - Interpretability: hurt/interpretability.md
      - Dirty data: hurt/dirty-data.md
      - Compute: hurt/compute.md
      - Drift and extrapolation: hurt/drift.md
  - Decide:
      - Chooser: decide/chooser.md
      - Playbook: decide/playbook.md
      - Rules of thumb, tested: decide/rules.md
      - Your own data: decide/your-own-data.md
  - Results:
      - One model or many: results/index.md
      - What each step buys: results/steps.md
      - What predicts the gain: results/signs.md
      - Common questions: results/questions.md
      - What it costs: results/costs.md
      - Learning curves: results/curves.md
      - Every model: results/models.md
      - Speed: results/speed.md
      - AutoBoost: results/autoboost.md
      - AutoEnsemble: results/autoensemble.md
      - Method: results/method.md
      - Datasets: results/datasets.md
      - Run it yourself: results/running.md
      - On a cluster: results/cluster.md
  - Library:
      - Guide: library/guide.md
      - How values are read: library/reading.md
      - AutoBoost: library/autoboost.md
      - AutoEnsemble: library/autoensemble.md
      - Single models: library/single-models.md
      - Explanations and intervals: library/explaining.md
      - Saving and serving: library/saving.md
      - File format: library/format.md
      - Differences: library/differences.md
      - API: library/api.md
      - Development: library/development.md

site_name: bayesridge
# `make docs` gathers the README, docs/ and examples/ here, so that their links work in both places.
docs_dir: build/manual
site_dir: build/site
strict: true
use_directory_urls: false
validation: { anchors: warn, omitted_files: warn }
theme:
  name: material
  # The site needs no network.
  font: false
  features: [navigation.sections, navigation.footer, search.highlight, content.code.copy]
markdown_extensions:
  - pymdownx.arithmatex: { generic: true }
  - pymdownx.highlight
  - pymdownx.superfences
extra_css: [docs/site.css]
hooks: [.ci/mathml.py]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_options: { warnings: false }
            docstring_section_style: list
            filters: ["!^_"]
            inherited_members: true
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
nav:
  - Start: README.md
  - The three jobs:
      - docs/checking.md
      - docs/wrong-priors.md
      - docs/certificates.md
  - Guides:
      - docs/exact.md
      - docs/scoring.md
      - docs/methods.md
      - docs/everyday.md
      - docs/studies.md
      - docs/extending.md
      - docs/theory.md
      - examples/README.md
  - Reference:
      - docs/api.md
      - docs/command-line.md
      - docs/reliability.md
      - docs/performance.md
      - docs/architecture.md
      - CHANGELOG.md

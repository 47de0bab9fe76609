site_name: mgn
site_dir: build/site
use_directory_urls: false  # so that the site opens from the disk
strict: true
validation: {anchors: warn, omitted_files: warn}
theme: {name: readthedocs, highlightjs: false}  # the highlighter would come from another host
extra_css: [site/style.css]
exclude_docs: /site/*.py
hooks: [docs/site/hooks.py]
plugins:
  - search
  - mkdocstrings:
      enable_inventory: false
      handlers:
        python:
          options:
            heading_level: 2
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            separate_signature: true
            show_signature_annotations: true
            merge_init_into_class: true
            inherited_members: true
            members_order: source
            docstring_section_style: list
            docstring_options: {warnings: false}
            filters: ["!^_"]

nav:
  - Start:
      - index.md
      - tutorial.md
  - Guides:
      - guides/ask.md
      - guides/captions.md
      - guides/pictures.md
      - guides/match.md
      - guides/debug.md
      - guides/evaluate.md
      - guides/train.md
      - guides/reproduce.md
      - guides/app.md
      - guides/scale.md
  - Reference:
      - reference/commands.md
      - reference/python.md
      - reference/api.md
      - reference/formats.md
      - reference/programs.md
      - reference/worlds.md
      - reference/matching.md
      - reference/models.md
      - reference/training.md
      - reference/extending.md
      - reference/papers.md
      - reference/glossary.md
  - Project:
      - results.md
      - architecture.md
      - contributing.md
      - changelog.md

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
  - index.md
  - Start: [tutorial.md, app.md, glossary.md]
  - Ask: [asking.md, search.md, images.md, photographs.md, explain.md, evaluation.md]
  - Match: [matching.md]
  - Programs: [programs.md, debugging.md]
  - Train: [own-scenes.md, training.md, deal.md, regions.md, runs.md, data.md, worlds.md, extending.md]
  - Experiments: [closure.md, caption-truth.md, results.md, models.md, papers.md]
  - Reference: [commands.md, python.md, reference.md, architecture.md, contributing.md]

site_name: uttt-env
site_dir: build/site
use_directory_urls: false # so that the site opens from a folder
strict: true
theme: {name: readthedocs, highlightjs: false}
hooks: [scripts/manual/site.py]
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Start: [index.md, tutorial.md, recipes.md, glossary.md, changelog.md]
  - Environments: [environments.md, gymnasium.md, companions.md, own-game.md]
  - Playing and studying: [policies.md, page.md, terminal.md, studying.md, analysis.md]
  - Training: [training.md, own-code.md, own-algorithm.md, ppo.md, interpretation.md, scaling.md]
  - Measuring: [experiments.md, tournaments.md, class.md, bridge.md]
  - Background: [methods.md, model-card.md, benchmarks.md, architecture.md]
  - Reference:
      - reference/python.md
      - reference/commands.md
      - reference/settings.md
      - formats.md
      - records.md

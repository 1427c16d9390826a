site_name: eigenliquid
strict: true
use_directory_urls: false  # so that site/index.html opens with no server
theme:
  name: readthedocs
  highlightjs: false  # it would be fetched from the network
extra_css: [site.css]
exclude_docs: tools/
hooks: [docs/tools/hooks.py]
markdown_extensions:
  - codehilite: { guess_lang: false }
  - toc: { permalink: true }
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Home: index.md
  - Walkthroughs:
      - From gestures to a pin: walkthroughs/gestures.md
      - A wake word from twenty takes: walkthroughs/wake-word.md
      - Study a liquid in Python: walkthroughs/study.md
      - The core in your design: walkthroughs/own-design.md
  - Data and training:
      - Tables: data.md
      - Recordings: recordings.md
      - Signals: signals.md
      - Listening: listening.md
      - Events: events.md
      - Evaluation: evaluation.md
      - The live view: view.md
      - Other tasks: tasks.md
      - Sweeps: sweeps.md
  - On a chip:
      - Sensors: sensors.md
      - Standalone: standalone.md
      - Power: power.md
      - Boards: boards.md
      - First power-up: first-power-up.md
      - Protocol: protocol.md
  - In your system:
      - Integration: integration.md
      - The C model: c-model.md
      - The Verilog core: verilog.md
      - Registers and C driver: registers.md
      - LiteX: litex.md
      - FuseSoC: fusesoc.md
      - ROM images: rom-images.md
  - How it works, and how well:
      - Results: results.md
      - Wake words: wake-words.md
      - Speed: speed.md
      - Method: method.md
      - Hardware: hardware.md
      - Verification: verification.md
      - The Laplacian study: laplacian-study.md
      - Plasticity: plasticity.md
  - Reference:
      - Commands: commands.md
      - Python API: python.md
      - Glossary: glossary.md
      - Model file: model-file.md
      - Versions and upgrading: upgrading.md
      - Contributing: contributing.md

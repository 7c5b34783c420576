# `auto` takes the preset's value (docs/settings.md); anything else that you write wins over the preset.
# reports/settings.json shows the values in force.

preset: demo  # demo | smoke | thesis | custom

runs: auto            # a list such as [LOG2D-256, RAW2D-64, MULTISCALE, LOGX]
continued_runs: auto  # those of the runs that also go on to training.continued_epochs
seeds: [0]            # every run is trained once per seed

models:               # your own models, and settings for single ones (docs/own-models.md), such as
                      #   SINC2D: {code: sinc.py, settings: {taps: 101}}
                      #   LOGX: {encoder: openai/whisper-tiny}   (docs/encoders.md)

sources:              # your own audio; the demo and smoke presets generate theirs, and thesis downloads DESED
  bank:               # isolated sounds in <split>/{foreground,non_target,background}/<label>/
  train_audio:        # instead of a bank: recordings,
  train_labels:       # and their label table or folder of label files
  test_audio:         # test recordings (default: scenes from the bank's eval split),
  test_labels:        # and their labels
  non_target:         # recordings with no target class (default: the bank's eval/non_target)
  weak_audio:         # for MULTISCALE: clips (default: scenes with their times withheld),
  weak_labels:        # and their table of filename and event_labels
  unlabelled_audio:   # for MULTISCALE: clips (default: scenes with their labels withheld),
  unlabelled_list:    # and optionally a table of those to use

desed:                # for the thesis preset (docs/desed.md)
  scenes: synthesised # from the sound bank, or `official` for the ready-rendered 2021 scenes
  archives: data/desed/archives
  server: https://zenodo.org

scenes:               # 10 s each, synthesised from the bank
  train: auto
  validation: auto
  test: auto
  weak: auto
  unlabelled: auto
  demo_sounds_per_class: auto
  class_draw: auto    # uniform | desed | desed_weighted
  seed: 2021
  background_lufs: -50
  snr_db: [6, 30]
  pitch_semitones: 3  # either way; 0 for none
  reverb: 0.1         # 0 for none

model:                # the thesis's models
  bands: auto         # mel bands or learned filters
  channels: auto
  units: auto         # per GRU direction
  dropout: auto
  wiring: corrected   # corrected | author

training:
  epochs: auto
  continued_epochs: auto
  steps_per_epoch: auto  # a number, or `all` for one pass over the data
  batch_size: auto
  learning_rate: auto
  mixed_precision: true  # bfloat16 where the hardware has it
  threads: 1             # per run

multiscale:
  channels: auto
  dropout: auto       # of the back ends
  epochs: auto        # of stages 0 to 3
  steps_per_epoch: auto
  batch_size: auto
  learning_rate: auto # of stages 0 and 1
  normalise_noise: true

own_models:           # LOGX, RAWX and other models with the augmented recipe
  channels: auto
  epochs: auto
  steps_per_epoch: auto

evaluation:
  conditions: [unfiltered, lowpass, highpass, non_target]
  cutoff_hz: 500
  smoothing_seconds: 0.15  # these two are for the thesis's models;
  threshold: 0.5           # the others tune their own on the validation set
  collar_seconds: 0.2
  offset_share: 0.5
  segment_seconds: 1
  bootstrap_samples: auto
  exact_psds: false   # also PSDS over every threshold; needs the `exact` extra
  long_classes: auto  # a list, or `by_length`

# Run with `pilah run experiment.yaml`. Paths are relative to this file.
# Each section takes the options of `pilah train` or `pilah score`: --test-size is test_size here.

train:
  source: $source
  $reading
  target: $target
  name: $name
  key: $key  # The columns that identify a row.
  model: auto  # Or cart, naive_bayes, c45, rules, ..., or a list of kinds to choose from.
  # settings: {max_depth: 6}
  # ignore: [notes]  # Leave out whatever is not yet known when rows are scored.
  # min_accuracy: 0.8  # Below this, a new version does not go live.

score:
  source: $new  # The rows to score. They need no label.
  $new_reading
  output: $output
  mode: replace  # Or append, or upsert.
  # explain: true  # Add the reason for each prediction.

# At take-off, will this flight arrive late? Run with `pilah run flights.yaml`.
# Paths are relative to this file.

train:
  source: flights.parquet
  target: arrival
  name: flights-demo
  key: flight_id
  ignore: destination  # Long lists of airports are hard to read; miles stands in for it.
  model: cart
  positive: late
  min_accuracy: 0.8  # Always answering on_time gets 75% right.

score:
  source: departures.parquet
  output: flights.duckdb::scores
  keep: [carrier, destination, departure_delay]
  explain: true

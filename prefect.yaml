# Deployments and their schedules. `pilah serve` runs them; on a server of your own:
#   prefect worker start --pool pilah --type process --install-policy never
#   prefect deploy --all
# What is trained and scored is in the experiment's file, which each run reads afresh.

# Runs start in the folder that this file was deployed from, and use the installed Pilah.
build:
  - prefect.deployments.steps.run_shell_script:
      id: here
      script: pwd
      stream_output: false
pull: []

definitions:
  pool: &pool
    name: pilah
    job_variables:
      working_dir: "{{ here.stdout }}"
  # A run that finds the last one still going is cancelled, so that late runs do not pile up.
  one_at_a_time: &one_at_a_time
    limit: 1
    collision_strategy: CANCEL_NEW

deployments:
  - name: nightly-scoring
    description: Score the new rows with the live model.
    entrypoint: pilah.flows.pipeline
    parameters:
      job: {experiment: "data/flights.yaml", only: score}
    schedules:
      - {cron: "30 3 * * *", timezone: "America/New_York"}
    concurrency_limit: *one_at_a_time
    work_pool: *pool

  - name: weekly-retraining
    description: Train again. The new version goes live if it passes the quality gate.
    entrypoint: pilah.flows.pipeline
    parameters:
      job: {experiment: "data/flights.yaml", only: train}
    schedules:
      - {cron: "0 22 * * SUN", timezone: "America/New_York"}
    concurrency_limit: *one_at_a_time
    work_pool: *pool

  - name: experiment
    description: Try other kinds of model and settings from a form. The live model is left alone.
    entrypoint: pilah.flows.train
    parameters:
      job:
        source: "data/flights.parquet"
        target: "arrival"
        key: ["flight_id"]
        name: "flights-demo"
        promote: false
    schedules: []  # Without this line, `prefect deploy` stops to ask for one.
    concurrency_limit: 2
    work_pool: *pool

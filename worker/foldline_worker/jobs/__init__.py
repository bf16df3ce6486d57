"""One module for each kind of job. Each has a `step`, as `foldline_worker.runner.Step` describes it."""

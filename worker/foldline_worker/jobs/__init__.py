"""One module for each kind of job. Each has a `step`, as `runtime.runner.Step` describes it."""

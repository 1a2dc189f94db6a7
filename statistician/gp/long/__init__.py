"""The solver for long series: any times, in time and memory that grow in step with the rows."""

"""The report of `lameduck explain`: a timeline for each workload, or JSON."""

"""The report of `lameduck audit`."""

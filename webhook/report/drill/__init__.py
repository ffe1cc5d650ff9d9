"""What `lameduck drill` prints."""

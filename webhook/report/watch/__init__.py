"""What `lameduck watch` prints, and what it serves as the observer."""

"""The account that `lameduck why` gives of one pod."""

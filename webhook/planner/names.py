"""The labels and annotations that lameduck reads and writes."""

PREFIX = "lameduck.io/"
ENABLED_LABEL = PREFIX + "enabled"
MANAGED_LABEL = PREFIX + "managed"
# Sends a managed pod to the validating webhook. The API server tests a label for much less than
# it takes to read an annotation.
VALIDATE_LABEL = PREFIX + "validate"
STATUS_ANNOTATION = PREFIX + "status"
ACCEPT_ANNOTATION = PREFIX + "accept"

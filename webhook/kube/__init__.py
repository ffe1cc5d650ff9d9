"""Kubernetes objects and the rules that its controllers follow. It does no I/O."""

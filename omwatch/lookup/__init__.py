"""The one way out: stored text reaches a reply only through a `View`."""

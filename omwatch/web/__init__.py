"""The pages of `omwatch browse`: a process of its own, which only has operations performed."""

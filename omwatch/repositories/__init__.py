"""Which projects are read together as one repository. Search, notes, forgetting, exclusions and Lean Context ask here.

`identify.look_at` records what a folder is now in the `ProjectRegistry`, and `grouping` answers from that alone. So
what was known of a folder still holds once it has been moved or deleted, and on another machine.
"""

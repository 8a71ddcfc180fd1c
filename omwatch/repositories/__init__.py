"""Which projects are read together as one repository. Search, notes, forgetting, exclusions and Lean Context ask here.

`sighting.look_at` writes what a folder is now into the `Record`, and `grouping` answers from the record alone. So
what was known of a folder still holds once it has been moved or deleted, and on another machine.
"""

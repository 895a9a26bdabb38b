"""`train --auto`: the search for a better recipe than the defaults."""

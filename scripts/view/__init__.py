"""The page of `eigenliquid view`. The server computes everything, and `static` draws it."""

"""Lets graders compare text in which redaction has hidden some values.

Redaction goes by context, so one value can be clear on one side of a comparison and a pseudonym on
the other. `values` finds it again, `answers` and `shapes` decide what a hidden value leaves
decidable, and `twins` tells the graders in SQL which values are the same.
"""

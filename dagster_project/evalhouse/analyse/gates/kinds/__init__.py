"""The kinds of gate, a module each. Its `rows(checks, seed=...)` judges all rules of that kind.

To add a kind: write its module, pick it in `deciding._kind_of`, give its facts a class in
`causes`, and put them into words in `wording`. `policy` makes the rules from the config.
"""

"""Tells the recipients in `notify` what a build found, each thing once.

`news` reads what there is to tell from the published warehouse, in the words of
`present/messages.py`. `outbox` remembers who has been told what, `delivery` sends one message, and
`telling` is what a build or a command calls.
"""

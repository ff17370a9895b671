"""Topics: clusters of users' requests, which become the cohort `topic`.

`embedding` turns texts into vectors, `clustering` finds centres among them, `assignment` keeps the
centres and each run's number, and `naming` writes the table `topics`. The first two need the extra
`topics`, so they are imported only when the config asks for topics.
"""

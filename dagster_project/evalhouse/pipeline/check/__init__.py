"""`evalhouse check`: rounds of the suite until the gates decide.

Nothing here grades or judges. A *look* is a whole build and the gates' verdict on it, and `pacing`
only chooses when to take the next one.
"""
